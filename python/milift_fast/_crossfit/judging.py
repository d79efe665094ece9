"""The arguments that every uplift model's `fit` and `score` share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._checks import Finding
from .._data import Rows, Table, is_estimated, per_arm, table_and_rows
from .nuisances import Nuisances
from .overlap import overlap_findings, require_overlap

# A model can learn from the rows that do overlap, and its finding stops a list.
_MOST_WITHOUT_OVERLAP = 0.75


def with_estimated_propensity(
    X: Any, table: Table, rows: Rows, seed: int
) -> tuple[Rows, list[Finding]]:
    """The rows with their cross-fitted propensities, and any finding of poor overlap."""
    chances = Nuisances(X, table, rows, seed=seed).chances(must_overlap=False)
    require_overlap(table, rows, chances, _MOST_WITHOUT_OVERLAP)
    rows = replace(rows, propensity=per_arm(chances[:, 1:]).copy())
    return rows, list(overlap_findings(table, rows, chances))


def judged_rows(
    X: Any,
    y: Any,
    treatment: Any,
    *,
    sample_weight: Any,
    propensity: Any,
    groups: Any,
    labels: Sequence[Any] | None,
) -> tuple[Table, Rows]:
    """The rows to judge a model on, whose arms have these labels.

    With an estimated propensity, a weighted difference of their arms is the AIPW estimate.
    """
    is_observed = is_estimated(propensity)
    control, *arms = labels or [None]
    table, rows = table_and_rows(
        X,
        y,
        treatment,
        sample_weight=sample_weight,
        propensity=None if is_observed else propensity,
        groups=groups,
        control=control,
        arms=arms,
    )
    if labels:
        rows.require_both_arms()
    if is_observed:
        rows = Nuisances(X, table, rows).predictions().adjusted(rows)
    return table, rows
