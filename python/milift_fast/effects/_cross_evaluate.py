"""Judges a way of fitting on every row of a small experiment."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs
from .._checks import Names, screened
from .._crossfit import (
    Nuisances,
    OutOfFold,
    drawn_seed,
    fit_in_its_order,
    foreign_effects,
    learnt_encoder,
    library_of,
    named_control,
    require_uplift_model,
    with_unit_weights,
)
from .._data import Rows, cross_fitting_folds, is_estimated, table_and_rows
from .._inputs import Array
from .._metrics import evaluation_of, scored_pairs
from .._models import Inputs, evaluated
from .._results import Evaluation, Floats
from ._fit import cross_fitted

_Fit = Callable[[Array], Callable[[Array], Any]]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CrossEvaluation(Evaluation):
    """An `Evaluation` of out-of-fold predictions. `mf.report` takes one in place of scores.

    Attributes:
        uplift: Each row's, from the model that did not see its fold.
        fold: Each row's, from 0.
        by_arm: An `Evaluation` for each treated arm's label. If there are several, the main figures
            are for any of them against none, ranked by the mean uplift.
    """

    __module__ = "milift_fast"

    uplift: Floats
    fold: Array
    by_arm: dict[Any, Evaluation]
    _noise: float = field(default=0.0)
    _design: tuple[str, ...] = ()  # the arguments that a report must be given too

    def to_dict(self) -> dict[str, Any]:
        """Every field, unrounded, as plain Python values that JSON can hold."""
        return super().to_dict() | {"by_arm": {str(k): v.to_dict() for k, v in self.by_arm.items()}}

    def table_cells(self) -> list[list[str]]:
        each = self.by_arm.items() if len(self.by_arm) > 1 else ()
        gains = [[f"gain in {arm!r}", *one.over_random.table_cells()[1]] for arm, one in each]
        return [*super().table_cells(), *gains]

    @property
    def out_of_fold(self) -> OutOfFold:
        """The predictions with their folds, as a report ranks them."""
        return OutOfFold(self.uplift, self.fold, self._noise)

    @property
    def design_arguments(self) -> tuple[str, ...]:
        """The names of the design's arguments that were given, which a report needs too."""
        return self._design


def cross_evaluate(
    model: Any,
    X: Any,
    y: ArrayLike,
    treatment: ArrayLike,
    *,
    n_folds: int = 5,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | Literal["estimate"] | None = None,
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    keep: Collection[str] = (),
    random_state: int | None = 0,
) -> CrossEvaluation:
    """Judges a model on every row, by fitting a copy of it without each fold in turn.

    Args:
        model: Anything with `fit(X, y, treatment)` and a `predict(X)` that gives uplift. Its `fit`
            also gets `sample_weight`, `propensity` and `groups`, if it has those arguments. Its
            `control`, if it has one, says how to read the treatment. Or a model of causalml,
            whose `control_name` does, of EconML or of scikit-uplift.
        propensity: As in `evaluate`, or `"estimate"` if nobody randomised.
        groups: They stay whole in the folds. The other options are those of `evaluate`.
        keep: Columns that are known to be neither leaks, identifiers nor groups.
        random_state: Seeds the folds.

    Returns:
        The figures for a model fitted on all folds but one, with each row's `uplift` and `fold`.
    """
    _inputs.require_share("level", level)
    require_uplift_model("model", model)
    is_observed = is_estimated(propensity)
    seed = drawn_seed(random_state)
    control = _control_of(model, treatment)
    known = None if is_observed else propensity
    table, rows = table_and_rows(
        X, y, treatment, sample_weight, known, groups, baseline=baseline, control=control
    )
    rows.require_both_arms()
    table, rows, findings, is_observed = screened(
        table, rows, Names.of(y, treatment), keep=keep, is_observed=is_observed
    )
    rows.require_two_groups()
    fold = cross_fitting_folds(rows, _inputs.whole_number("n_folds", n_folds, 2), seed)
    notes = tuple(finding.message for finding in findings if finding.is_serious)
    if is_observed:
        effects = cross_fitted(
            Nuisances(X, table, rows, n_folds, seed), rows, is_observed, findings
        )
        rows = effects.adjusted_rows
        notes = effects.arm(effects.arms[0]).ate().notes
    who = f"model {type(model).__name__}"
    if library_of(model):
        fit = _library_fit(model, Inputs(table, learnt_encoder(table, rows), X), rows, seed)
    else:
        labels = rows.arm if control is None else np.asarray(treatment)
        fit = _plain_fit(model, X, with_unit_weights(rows), labels, keep)
    predicted = OutOfFold.of(fit, fold, who, rows.n_arms - 1)
    rows = rows.numbered()
    rankings = scored_pairs(predicted.ranks, rows)
    if rows.n_arms > 2:
        mean_ranks = predicted._replace(uplift=predicted.uplift.mean(1)).ranks
        rankings.append((mean_ranks, rows.any_against_none()))
    results = [predicted.widened(evaluation_of(ranking, level)[0]) for ranking in rankings]
    whole = replace(results[-1], notes=tuple(dict.fromkeys([*results[-1].notes, *notes])))
    arguments = {
        "sample_weight": sample_weight,
        "propensity": propensity,
        "groups": groups,
        "baseline": baseline,
    }
    return CrossEvaluation(
        **vars(whole),
        uplift=predicted.uplift,
        fold=fold,
        by_arm=dict(zip(rows.arms, results, strict=False)),
        _noise=predicted.noise,
        _design=tuple(name for name, given in arguments.items() if given is not None),
    )


def _control_of(model: Any, treatment: ArrayLike) -> Any:
    """`None` if the treatment is to be read as 0 and 1."""
    control = named_control(model)
    if control is None:
        return getattr(model, "control", None)
    labels = set(_inputs.to_numpy("treatment", treatment).ravel().tolist())
    return None if labels <= {0, 1} and control != 1 else control


def _library_fit(model: Any, inputs: Inputs, rows: Rows, seed: int) -> _Fit:
    def fit(training: Array) -> Callable[[Array], Any]:
        training = training[rows.weights()[training] > 0]
        seen = replace(inputs, rows=training)
        effects = foreign_effects("its predict", model, seen, rows.take(training), seed)
        return lambda new: evaluated(effects, replace(inputs, rows=new))

    return fit


def _plain_fit(model: Any, X: Any, rows: Rows, labels: Array, keep: Collection[str]) -> _Fit:
    """For a model that reads the table and the labels as they were given."""
    from scipy.sparse import issparse
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing

    X = X.tocsr() if issparse(X) else X

    def fit(training: Array) -> Callable[[Array], Any]:
        copy = clone(model, safe=False)
        seen = rows.take(training)
        design = {
            "sample_weight": seen.weight,
            "propensity": seen.propensity,
            "groups": seen.groups,
            "keep": keep or None,
        }
        fit_in_its_order(copy, _safe_indexing(X, training), seen.outcome, labels[training], design)
        return lambda new: copy.predict(_safe_indexing(X, new))

    return fit
