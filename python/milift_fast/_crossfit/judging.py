"""The arguments that every uplift model's `fit` and `score` share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .. import _inputs
from .._checks import OBSERVED, Context, Finding, Names, quick_findings, refuse_restated
from .._data import Rows, Table, is_estimated, per_arm, table_and_rows
from .._inputs import Array
from .nuisances import Nuisances
from .overlap import overlap_findings


def estimated_chances(X: Any, table: Table, rows: Rows, seed: int) -> tuple[Array, list[Finding]]:
    """Each row's cross-fitted propensity, and the fit's findings, of which it warns."""
    rows.require_both_arms()
    refuse_restated(table, rows)
    chances = Nuisances(X, table, rows, seed=seed).chances()
    propensity = per_arm(chances[:, 1:]).copy()
    rows = replace(rows, propensity=propensity)
    context = Context(Names(), (), rows.n_rows, True)
    findings = [*quick_findings(table, rows, context), *overlap_findings(table, rows, chances)]
    for finding in findings:
        _inputs.warn(finding.message)
    return propensity, [*findings, OBSERVED]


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
