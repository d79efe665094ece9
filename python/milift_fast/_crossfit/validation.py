"""Judges a way of fitting on every row of a small experiment."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from .. import _inputs
from .._data import Rows, cross_fitting_folds, is_estimated
from .._encoding import labelled_table_and_rows
from .._inference import rescaled
from .._inputs import Array
from .._metrics import evaluation_of
from .._results import Estimate, Evaluation, Floats
from .models import blamed, drawn_seed, require_finite
from .nuisances import Nuisances

_PROBED_ROWS = 2_000


class OutOfFold(NamedTuple):
    """Each row's uplift, from a model that was fitted on the other folds.

    Attributes:
        noise: The share of the ranking that comes from noise, by how far the folds' models
            disagree.
    """

    uplift: Floats
    fold: Array
    noise: float

    @classmethod
    def of(
        cls, fit: Callable[[Array], Callable[[Array], Any]], fold: Array, who: str
    ) -> "OutOfFold":
        """`fit` takes the numbers of some rows, and returns what predicts for others."""
        uplift, n_folds, probes = np.empty(len(fold)), int(fold.max()) + 1, []
        probed = np.unique(np.linspace(0, len(fold) - 1, _PROBED_ROWS).astype(int))
        for number in range(n_folds):
            with blamed(who, number):
                predict = fit(np.flatnonzero(fold != number))
                at = np.flatnonzero(fold == number)
                uplift[at] = _inputs.column("its uplift", predict(at))
                require_finite(uplift[at], at)
                probes.append(rankdata(np.ravel(predict(probed)), nan_policy="omit"))
        spread, disagreement = np.nanvar(probes, 1).mean(), np.nanmean(np.var(probes, 0))
        return cls(uplift, fold, float(n_folds * disagreement / spread) if spread else 0.0)

    @property
    def ranks(self) -> Floats:
        """Within folds, since a fold's level is learnt from the others, and runs against it."""
        ranks = np.empty(len(self.fold))
        for at in (self.fold == number for number in np.unique(self.fold)):
            ranks[at] = (rankdata(self.uplift[at]) - 0.5) / at.sum()
        return ranks

    def inflation(self, gain: Estimate) -> float:
        """Each fold trains the others' models, which up to doubles the variance of a gain.

        Models agree by luck just when a gain is lucky, so noise counts twice, and a gain of few
        standard errors is taken as noisy in any case.
        """
        weakness = (gain.se / gain.value) ** 2 if gain.value else 1
        return 1 + min(2 * max(self.noise, weakness), 1)

    def widened(self, result: Evaluation) -> Evaluation:
        auuc, gain = result.auuc, result.over_random
        inflation = self.inflation(gain)
        added = (inflation - 1) * (gain.se / auuc.se) ** 2 if auuc.se else 0
        return replace(
            result,
            auuc=rescaled(auuc, (1 + added) ** 0.5),
            over_random=rescaled(gain, inflation**0.5),
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CrossEvaluation(Evaluation):
    """An `Evaluation` of out-of-fold predictions. `mf.report` takes one in place of scores.

    Attributes:
        uplift: Each row's, from the model that did not see its fold.
        fold: Each row's, from 0.
    """

    __module__ = "milift_fast"

    uplift: Floats
    fold: Array
    _noise: float = field(default=0.0)

    @property
    def _out_of_fold(self) -> OutOfFold:
        return OutOfFold(self.uplift, self.fold, self._noise)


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
    random_state: int | None = 0,
) -> CrossEvaluation:
    """Judges a model on every row, by fitting a copy of it without each fold in turn.

    Args:
        model: Anything with `fit(X, y, treatment)` and a `predict(X)` that gives uplift. Its `fit`
            also gets `sample_weight`, `propensity` and `groups`, if it has those arguments.
        propensity: As in `evaluate`, or `"estimate"` if nobody randomised.
        groups: They stay whole in the folds. The other options are those of `evaluate`.
        random_state: Seeds the folds.

    Returns:
        The figures for a model fitted on all folds but one, with each row's `uplift` and `fold`.
    """
    _inputs.require_share("level", level)
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise TypeError(f"model is {model!r}; pass an object with fit(X, y, treatment) and predict")
    is_observed, seed = is_estimated(propensity), drawn_seed(random_state)
    design = sample_weight, None if is_observed else propensity, groups
    control = getattr(model, "control", None)
    table, rows, _ = labelled_table_and_rows(
        X, y, treatment, *design, baseline=baseline, control=control
    )
    if rows.n_arms > 2:
        raise ValueError("treatment has several treated arms; cross-evaluate one at a time")
    rows.require_both_arms()
    rows.require_two_groups()
    fold = cross_fitting_folds(rows, _inputs.whole_number("n_folds", n_folds, 2), seed)
    if is_observed:
        rows = Nuisances(X, table, rows, n_folds, seed).predictions().adjusted(rows)
    labels = rows.arm if control is None else np.asarray(treatment)

    def fit(at: Array) -> Callable[[Array], Any]:
        own, copy = rows.take(at), clone(model, safe=False)
        copy.fit(_safe_indexing(X, at), own.outcome, labels[at], **_design_for(copy, own))
        return lambda new: copy.predict(_safe_indexing(X, new))

    found = OutOfFold.of(fit, fold, f"model {type(model).__name__}")
    result = found.widened(evaluation_of((found.ranks, rows.numbered()), level)[0])
    return CrossEvaluation(**vars(result), uplift=found.uplift, fold=fold, _noise=found.noise)


def _design_for(model: Any, rows: Rows) -> dict[str, Any]:
    given = {"sample_weight": rows.weight, "propensity": rows.propensity, "groups": rows.groups}
    taken = inspect.signature(model.fit).parameters
    return {name: column for name, column in given.items() if column is not None and name in taken}
