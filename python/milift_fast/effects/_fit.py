"""The two ways to doubly robust scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._checks import Finding, Names, dominance_findings, screened
from .._crossfit import Nuisances, Predictions, drawn_seed, known_chances, overlap_findings
from .._data import (
    Rows,
    by_arm,
    in_arm_order,
    is_estimated,
    labelled_rows,
    require_random_arms,
    table_and_rows,
)
from .._inputs import Array
from ._effects import Effects

_MIN_ROWS_PER_ARM = 2


def cross_fit(
    X: Any,
    y: ArrayLike,
    treatment: ArrayLike,
    *,
    propensity: ArrayLike | Literal["estimate"] | None = None,
    outcome_model: Any = None,
    propensity_model: Any = None,
    control: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    keep: Collection[str] = (),
    n_folds: int = 5,
    random_state: int | None = 0,
) -> Effects:
    """Scores each row with models that were fitted on the other folds.

    Args:
        X: Features from before the treatment, as a raw table.
        y: Outcomes: 0/1, or amounts.
        treatment: 1 for treated rows, 0 for control rows; or, with `control`, any labels.
        propensity: `None` for a test with fixed shares; each row's chance of each treated arm; or
            `"estimate"` if nobody randomised. That assumes that `X` holds all that affected both
            the treatment and the outcome. It is also done if the features predict the arm.
        outcome_model: A scikit-learn model, fitted once for each arm; by default, boosted trees,
            or from 50,000 rows the default uplift model. A pipeline gets `X` as it is, and other
            models its numbers, with flags for its labels.
        propensity_model: A classifier, likewise. It implies `propensity="estimate"`.
        control: The label of the arm that was left alone.
        groups: A label for the store, household or customer of each row, if rows share one.
        keep: Columns that are known to be neither leaks, identifiers nor groups.
        random_state: Seeds the folds, and any model that has no seed.
    """
    is_observed = is_estimated(propensity) or propensity_model is not None
    if is_observed and not (propensity is None or is_estimated(propensity)):
        raise ValueError("propensity and propensity_model are both given; pass one of them")
    known = None if is_observed else propensity
    table, rows = table_and_rows(X, y, treatment, sample_weight, known, groups, control=control)
    rows.require_both_arms(_MIN_ROWS_PER_ARM)
    table, rows, findings, is_observed = screened(
        table, rows, Names.of(y, treatment), keep=keep, is_observed=is_observed
    )
    effects = cross_fitted(
        Nuisances(X, table, rows, n_folds, drawn_seed(random_state)),
        rows,
        is_observed,
        findings=findings,
        outcome_model=outcome_model,
        propensity_model=propensity_model,
        indexed={"X": X, "y": y, "treatment": treatment},
    )
    for finding in effects.findings:
        _inputs.warn(finding.message)
    return effects


def cross_fitted(
    nuisances: Nuisances,
    rows: Rows,
    is_observed: bool,
    findings: Sequence[Finding] = (),
    outcome_model: Any = None,
    propensity_model: Any = None,
    indexed: Mapping[str, Any] | None = None,
) -> Effects:
    """Returns `cross_fit` of checked rows, and warns of nothing."""
    table = nuisances.table
    if is_observed:
        chances = nuisances.chances(propensity_model)
        findings = [*findings, *overlap_findings(table, rows, chances)]
    else:
        chances = known_chances(rows)
    return Effects(
        replace(rows, offset=None),
        Predictions(chances, nuisances.outcomes(outcome_model)),
        table,
        nuisances.fold,
        is_observed,
        findings,
        indexed=indexed,
    )


def from_means(rows: Rows, segments: Array | None = None) -> Effects:
    """Returns the scores of a randomised test, with each segment's means as its outcome model.

    A segment's effect is then the difference of its means, after any baseline (CUPED).
    """
    segments = np.zeros(rows.n_rows, int) if segments is None else segments
    weights = rows.arm_weights()
    net = rows.net().outcome
    totals = np.column_stack([np.bincount(segments, arm) for arm in weights])
    sums = np.column_stack([np.bincount(segments, arm * net) for arm in weights])
    outcomes = (sums / np.where(totals, totals, 1))[segments]
    if rows.offset is not None:
        outcomes += rows.offset[:, None]
    chances = known_chances(rows)
    if rows.propensity is None:
        has_every_arm = totals.all(1, keepdims=True)
        shares = totals / np.where(has_every_arm, totals.sum(1, keepdims=True), 1)
        chances = np.where(has_every_arm, shares, chances[0])[segments]
    return Effects(replace(rows, offset=None), Predictions(chances, outcomes))


def from_predictions(
    y: ArrayLike,
    treatment: ArrayLike,
    p_treated: ArrayLike,
    p_control: ArrayLike,
    *,
    propensity: ArrayLike | None = None,
    control: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Effects:
    """Scores each row with expected outcomes from a model that has not seen it.

    `p_treated` and `propensity` have a column for each treated arm, if there are several. The
    other arguments are those of `cross_fit`. Nothing is clipped.
    """
    rows = labelled_rows(
        y,
        treatment,
        control,
        sample_weight,
        propensity,
        groups=groups,
        beside={"p_treated": p_treated, "p_control": p_control},
        outcome_name="y",
    )
    rows.require_both_arms(_MIN_ROWS_PER_ARM)
    rows.require_two_groups()
    treated = by_arm(
        "p_treated", in_arm_order(p_treated, rows.arms, "p_treated"), rows.n_rows, rows.n_arms - 1
    )
    outcomes = np.column_stack([_values.numbers("p_control", p_control, rows.n_rows), treated])
    require_random_arms("the mean prediction", outcomes.mean(1), rows)
    predictions = Predictions(known_chances(rows), outcomes)
    findings = list(dominance_findings([predictions.adjusted(rows)], Names.of(y, treatment)))
    return Effects(rows, predictions, findings=findings, indexed={"y": y, "treatment": treatment})
