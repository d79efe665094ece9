"""`mf.check` and `mf.report`: the same tasks, on arrays that are in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._checks import (
    Context,
    Finding,
    Findings,
    Names,
    people_in,
    require_columns,
    with_people_as_groups,
)
from .._data import (
    ALL_ROWS,
    Batch,
    Field,
    Numbers,
    Rows,
    Table,
    by_arm,
    in_arm_order,
    is_estimated,
    labelled_rows,
    table_and_rows,
)
from .._inputs import Array, WeightKind
from .._metrics import Limit
from .._report import Report
from .._results import Evaluation, Importance
from .checking import (
    CHECKED,
    NOT_CHECKED,
    check_prices,
    findings_of_arms,
    findings_of_design,
    findings_of_features,
    findings_of_influence,
)
from .evaluate import MOST_SCORES
from .features import without_unusable
from .judging import Judging
from .memory import Memory
from .notes import Notes
from .nuisances import adjusted_for_confounding
from .prices import Prices
from .reading import capped
from .trial import Trial


class _Arrays:
    """Plays the part of a `Source`, with one batch. `features` are the table's fields."""

    def __init__(self, rows: Rows, table: Table | None) -> None:
        names = table.names if table else []
        self._rows = rows
        self._table = table
        self._numbers: dict[Field, Numbers] = {}
        self.features = [Field(name) for name in names]

    def field(self, name: str, values: Array) -> Field:
        field = Field(name)
        self._numbers[field] = Numbers(values)
        return field

    def price(self, name: str, amounts: Array) -> float | Field:
        return self.field(name, amounts) if amounts.ndim else float(amounts)

    def trial(self, names: Names, lower_is_better: bool = False) -> Trial:
        rows = self._rows
        return Trial(
            title="the arguments",
            read=self._read,
            names=names,
            labels=rows.labels,
            lower_is_better=lower_is_better,
            is_binary=rows.is_binary,
            is_weighted=rows.weight is not None or rows.propensity is not None,
            counts=rows.take(rows.counted()).counts(),
            n_whole=rows.n_rows,
            n_rows=rows.n_rows,
        )

    def _read(self, _fields: Sequence[Field]) -> Iterator[tuple[Rows, Batch]]:
        yield self._rows, Batch(range(self._rows.n_rows), self._load)

    def _load(self, field: Field, selected: Array | None) -> Any:
        places = ALL_ROWS if selected is None else selected
        if field in self._numbers:
            return self._numbers[field].take(places)
        assert self._table
        return self._table.column(field.name, places)


def check(
    X: Any,
    y: ArrayLike,
    treatment: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | Literal["estimate"] | None = None,
    groups: ArrayLike | None = None,
    control: Any = None,
    keep: Collection[str] = (),
) -> Findings:
    """`Experiment.check` on arrays: leaks, groups, dominant rows and a broken randomisation.

    Args:
        X: The features that a model would learn from, as a raw table.
        y: Outcomes: 0/1, or amounts.
        treatment: 1 for treated rows, 0 for control rows; or, with `control`, any labels.
        propensity: The chance of treatment, if it differed between rows by design, or
            `"estimate"` if nobody randomised. The features may then predict the arm, and
            their overlap is left to the calls that estimate it.
        groups: A label for the store, household or customer of each row, if rows share one.
        control: The label of the arm that was left alone.
        keep: Columns that are known to be neither leaks, identifiers nor groups.

    Returns:
        What was noticed, which is empty if all is well. Bad input raises instead.
    """
    is_observed = is_estimated(propensity)
    table, rows = table_and_rows(
        X,
        y,
        treatment,
        sample_weight=sample_weight,
        propensity=None if is_observed else propensity,
        groups=groups,
        control=control,
    )
    rows.require_both_arms()
    rows, grouped = _grouped_by_people(rows, table, keep)
    arrays = _Arrays(rows, table)
    trial = arrays.trial(Names.of(y, treatment))
    context = Context(trial.names, keep, rows.n_rows, is_observed)
    of_features, _ = findings_of_features(trial, arrays.features, [], context)
    return Findings(
        [*findings_of_arms(trial), *of_features, *grouped, *findings_of_influence(trial)]
    )


def report(
    y_true: ArrayLike,
    uplift: ArrayLike | Mapping[str, ArrayLike] | Evaluation,
    treatment: ArrayLike,
    *,
    X: Any = None,
    value: ArrayLike | None = None,
    cost: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    control: Any = None,
    currency: str = "",
    budget: float | None = None,
    max_contacts: int | None = None,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | Literal["estimate"] | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    cap: float | None = None,
    lower_is_better: bool = False,
    outcome_name: str | None = None,
    keep: Collection[str] = (),
    importance: Importance | None = None,
) -> Report:
    """`Experiment.evaluate` on arrays: judges scores on rows that they were not fitted on.

    Args:
        y_true: Outcomes as they were recorded: 0/1, or amounts.
        uplift: Scores, of which higher means contact sooner; a dict of up to ten, by name; or
            what `cross_evaluate` returned for these rows.
        treatment: 1 for treated rows, 0 for control rows; or, with `control`, any labels. Scores
            then have a column for each treated arm.
        X: These rows' features, to say who is on the list, and to run `check`. `keep` is as there.
        currency: A sign or a code to write beside amounts of money, such as `"$"`.
        value: With `cost`, adds the profit of the list that `policy.allocate` makes, for which
            scores must be predicted effects. `budget` or `max_contacts` limits it on these rows.
        propensity: As in `evaluate`; or, if nobody randomised, `"estimate"`, which needs `X`.
        cap: Count no amount for more than this, up or down.
        lower_is_better: For an outcome such as churn. Scores and `value` are then for the outcome
            avoided, so both stay positive.
        outcome_name: What to call the outcome; by default, the name of its series.
        importance: A model's `permutation_importance`, to draw on the page. The other options
            are those of `evaluate`.

    Returns:
        The figures, with their `verdict` and `findings`.
    """
    out_of_fold = getattr(uplift, "out_of_fold", None)
    design = {"sample_weight": sample_weight, "propensity": propensity, "groups": groups}
    for name in getattr(uplift, "design_arguments", ()):
        if (design | {"baseline": baseline})[name] is None:
            raise ValueError(f"cross_evaluate was given {name}; pass the same one here")
    arguments = _score_arguments(out_of_fold.uplift if out_of_fold else uplift)
    if not isinstance(importance, Importance | None):
        raise TypeError("importance is no Importance; pass model.permutation_importance(...)")
    if (is_observed := is_estimated(propensity)) and (X is None or baseline is not None):
        raise ValueError(
            "propensity='estimate' needs X, and no baseline; make a baseline a column of X"
        )
    rows = labelled_rows(
        y_true,
        treatment,
        control,
        sample_weight=sample_weight,
        propensity=None if is_observed else propensity,
        weight_kind=weight_kind,
        groups=groups,
        beside=dict(arguments.values())
        | {"X": X, "value": value, "baseline": baseline}
        | _values.by_row("cost", cost),
    ).numbered()
    rows.require_both_arms(2 if rows.n_arms > 2 else 1)
    rows.require_two_groups()
    table = None if X is None else Table(X)
    if table and table.n_rows != rows.n_rows:
        raise ValueError(
            f"X has {table.n_rows} rows but y_true has {rows.n_rows}; pass the same rows"
        )

    notes = Notes()
    rows, grouped = _grouped_by_people(rows, table, keep)
    notes.found(grouped)
    arrays = _Arrays(_capped(rows, cap, notes), table)
    names = Names.of(y_true, treatment)
    trial = arrays.trial(names._replace(outcome=outcome_name or names.outcome), lower_is_better)
    if baseline is not None:
        before = _values.numbers("baseline", baseline, rows.n_rows)
        trial = replace(trial, baseline=arrays.field("baseline", before))
    scores = {
        name: _score_fields(arrays, rows, name, *argument) for name, argument in arguments.items()
    }
    prices = _prices(arrays, rows, value, cost, Limit.of(budget, max_contacts), currency)
    check_prices(trial, prices, keep=())
    context = Context(trial.names, keep, rows.n_rows, is_observed)
    if table:
        notes.found(findings_of_arms(trial))
        notes.found(findings_of_features(trial, arrays.features, [], context)[0])
    known = [field for of_arms in scores.values() for field in of_arms]
    if not any(finding.is_serious for finding in notes.findings):
        notes.found(findings_of_design(trial, known, [], context))
    observed = None
    if is_observed:
        trial, observed = adjusted_for_confounding(
            trial, arrays.features, seed=0, memory=Memory(), notes=notes
        )
    notes.found(findings_of_influence(trial, prices))
    judging = Judging(
        trial=trial,
        prices=prices,
        scores={} if out_of_fold else scores,
        out_of_fold=out_of_fold,
        described=without_unusable(arrays.features, notes.findings),
        observed=observed,
        importance=importance,
    )
    scope = f"Scored on {rows.n_rows:,} rows{', each out of its fold' if out_of_fold else ''}."
    return judging.report(scope, CHECKED if table else NOT_CHECKED, notes)


def _grouped_by_people(
    rows: Rows, table: Table | None, keep: Collection[str]
) -> tuple[Rows, list[Finding]]:
    require_columns(keep, table)
    if not table or rows.groups is not None:
        return rows, []
    rows, findings = with_people_as_groups(rows, table, people_in(table, keep))
    return rows.numbered(), findings


def _score_arguments(uplift: Any) -> dict[str, tuple[str, Any]]:
    """By the scores' name, what errors call them, and their values."""
    if not isinstance(uplift, Mapping):
        return {"model": ("uplift", uplift)}
    if not 0 < len(uplift) <= MOST_SCORES:
        raise ValueError(f"uplift has {len(uplift)} scores; give from 1 to {MOST_SCORES}")
    return {str(name): (f"uplift[{str(name)!r}]", values) for name, values in uplift.items()}


def _score_fields(
    arrays: _Arrays, rows: Rows, name: str, argument: str, values: Any
) -> list[Field]:
    if rows.n_arms > 2:
        ordered = in_arm_order(values, rows.arms, argument)
        matrix = by_arm(argument, ordered, rows.n_rows, rows.n_arms - 1)
        pairs = zip(rows.arms, matrix.T, strict=True)
        return [arrays.field(f"{name}_{label}", column) for label, column in pairs]
    scores = _inputs.score_column(argument, values)
    _values.require_rows(argument, scores, rows.n_rows)
    _values.require(argument, scores, np.isfinite(scores), "give every row a finite score")
    return [arrays.field(name, scores)]


def _capped(rows: Rows, cap: float | None, notes: Notes) -> Rows:
    if cap is None:
        return rows
    if not _inputs.non_negative("cap", cap):
        raise ValueError("cap is 0; give the most that one amount may count for")
    notes.note(capped(int((np.abs(rows.outcome) > cap).sum()), cap))
    return replace(rows, outcome=rows.outcome.astype(float).clip(-cap, cap))


def _prices(
    arrays: _Arrays, rows: Rows, value: Any, cost: Any, limit: Limit, currency: str
) -> Prices | None:
    if value is None and cost is None and limit.total is None:
        return None
    if value is None or cost is None:
        raise TypeError("profit needs both value and cost; pass both, or neither and no limit")
    costs = _values.cost_of_each_arm(cost, rows.n_rows, rows.arms)
    return Prices(
        value=arrays.price("value", _values.money("value", value, rows.n_rows)),
        costs=[arrays.price("cost", of_arm) for of_arm in costs],
        limit=limit,
        currency=currency,
        title="the arguments",
    )
