"""The arguments that every uplift model's `fit` and `score` share."""

import traceback
from dataclasses import replace
from typing import Any

from .. import _inputs
from .._checks import OBSERVED, Context, Finding, Names, quick_findings, refuse_restated
from .._data import NO_TREATMENT, Rows, Table, is_estimated, per_arm, table_and_rows
from .._inputs import Array
from .nuisances import Nuisances
from .overlap import overlap_findings


def estimated_chances(X: Any, table: Table, rows: Rows, seed: int) -> tuple[Array, list[Finding]]:
    """Each row's propensity, and the fit's findings, of which it warns."""
    rows.require_both_arms()
    refuse_restated(table, rows)
    chances = Nuisances(X, table, rows, seed=seed).chances()
    rows, context = (
        replace(rows, propensity=per_arm(chances[:, 1:]).copy()),
        Context(Names(), (), rows.n_rows, True),
    )
    found = [*quick_findings(table, rows, context), *overlap_findings(table, rows, chances)]
    for finding in found:
        _inputs.warn(finding.message)
    return per_arm(chances[:, 1:]).copy(), [*found, OBSERVED]


def judged_rows(
    X: Any, y: Any, treatment: Any, weight: Any, propensity: Any, groups: Any, labels: Any
) -> tuple[Table, Rows]:
    """`labels` are those of the model's arms."""
    is_observed, (control, *arms) = is_estimated(propensity), labels or [None]
    design = weight, None if is_observed else propensity, groups
    table, rows = table_and_rows(X, y, treatment, *design, control=control, arms=arms)
    if labels:
        rows.require_both_arms()
    return table, Nuisances(X, table, rows).predictions().adjusted(rows) if is_observed else rows


def unrouted(treatment: Any) -> Any:
    """What `score` must return in a scikit-learn search that gave it no treatment, or `None`.

    A search turns an exception into NaN and picks its first candidate. Text makes it stop, and show
    that text.
    """
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    is_lost = treatment is None and "sklearn.model_selection._validation" in callers
    return f"no score, since {NO_TREATMENT}" if is_lost else None
