"""What `propensity="estimate"` means to the estimator."""

from dataclasses import replace
from typing import Any

from .. import _inputs
from .._checks import OBSERVED, Context, Finding, Names, quick_findings, refuse_restated
from .._crossfit import Nuisances, overlap_findings
from .._data import Rows, is_estimated
from .._encoding import Table, table_and_rows
from .._inputs import Array


def estimated_chances(X: Any, table: Table, rows: Rows, seed: int) -> tuple[Array, list[Finding]]:
    """Each row's propensity, and the fit's findings, of which it warns."""
    rows.require_both_arms()
    refuse_restated(table, rows)
    chances = Nuisances(X, table, rows, seed=seed).chances()
    rows, context = (
        replace(rows, propensity=chances[:, 1].copy()),
        Context(Names(), (), rows.n_rows, True),
    )
    found = [*quick_findings(table, rows, context), *overlap_findings(table, rows, chances)]
    for finding in found:
        _inputs.warn(finding.message)
    return chances[:, 1].copy(), [*found, OBSERVED]


def judged_rows(
    X: Any, y: Any, treatment: Any, weight: Any, propensity: Any, groups: Any
) -> tuple[Table, Rows]:
    if not is_estimated(propensity):
        return table_and_rows(X, y, treatment, weight, propensity, groups)
    table, rows = table_and_rows(X, y, treatment, weight, None, groups)
    return table, Nuisances(X, table, rows).predictions().adjusted(rows)
