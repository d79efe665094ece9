"""Runs the checks, for `check`, `report`, `fit` and the commands alike."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs
from .._data import Rows, row_draws
from .._encoding import Numbers, Table, table_and_rows
from .._inference import MIN_RESPONDERS
from .._inputs import Array
from .columns import copied_rows, dates_as_text, unusable_column
from .finding import UNUSABLE, Finding, Findings
from .leaks import Target, leak_evidence
from .randomisation import predictability_of_arm
from .restated import restated

CHECKED_MONEY_ROWS = 200_000
_CHECKED_CELLS = 2**23
_MIN_CHECKED_ROWS = 20_000
_QUICK_ROWS = 10_000
_QUICK_KINDS = "leak", "identifier", "repeated_rows", "randomisation"
_SAMPLE_SEED = 2**33  # no seed of a split


class Names(NamedTuple):
    """What messages call the outcome and the treatment."""

    outcome: str = "y"
    treatment: str = "treatment"

    @classmethod
    def of(cls, y: Any, treatment: Any) -> "Names":
        """The names of series, where they have one."""
        found = (getattr(column, "name", None) for column in (y, treatment))
        pairs = zip(found, cls(), strict=True)
        return cls._make(name if name and isinstance(name, str) else plain for name, plain in pairs)


def check(
    X: Any,
    y: ArrayLike,
    treatment: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    keep: Collection[str] = (),
) -> Findings:
    """Looks for leaks, identifiers, repeated rows and a broken randomisation, as `milift fit` does.

    Args:
        X: The features that a model would learn from, as a raw table.
        y: Outcomes: 0/1, or amounts.
        treatment: 1 for treated rows, 0 for control rows.
        propensity: The chance of treatment, if it differed between rows by design. The features
            may then predict the arm.
        keep: Columns that are known to be neither leaks nor identifiers.

    Returns:
        What was noticed, which is empty if all is well. Bad input raises instead.
    """
    table, rows = table_and_rows(X, y, treatment, sample_weight, propensity)
    rows.require_both_arms()
    names = Names.of(y, treatment)
    return Findings(all_findings(table, rows, names, keep))


def all_findings(table: Table, rows: Rows, names: Names, keep: Collection[str]) -> list[Finding]:
    if not isinstance(keep, Collection) or isinstance(keep, str):
        raise TypeError(f"keep is {keep!r}; give a list of the names of columns of X")
    if unknown := set(keep) - set(table.names):
        raise ValueError(f"keep has {unknown.pop()!r}, which is no column of X; check the spelling")
    at = np.flatnonzero(
        is_sampled(np.arange(rows.n_rows), checked_rows(len(table.names)) / rows.n_rows)
    )
    found = experiment_findings(table.take(at), rows.take(at), names, keep, rows.n_rows)
    return [*arm_findings(rows.take(rows.counted()).counts()[:, 1], names), *found]


def experiment_findings(
    table: Table, rows: Rows, names: Names, keep: Collection[str], n_rows: int
) -> list[Finding]:
    """Of the sample that `is_sampled` has drawn from `n_rows`."""
    at = rows.counted()
    return _findings(table.take(at), rows.take(at), names, keep, n_rows, quick=False)


def warn_of_findings(table: Table, rows: Rows, n_rows: int) -> None:
    """The checks that cost next to nothing beside a fit."""
    at = rows.counted()
    if len(at) > _QUICK_ROWS:
        at = np.sort(np.random.default_rng(0).choice(at, _QUICK_ROWS, replace=False))
    for finding in _findings(table.take(at), rows.take(at), Names(), (), n_rows, quick=True):
        if finding.kind in _QUICK_KINDS:
            _inputs.warn(finding.message)


def checked_rows(n_columns: int) -> int:
    return max(_CHECKED_CELLS // n_columns, _MIN_CHECKED_ROWS)


def is_sampled(numbers: Array, share: float) -> Array:
    """The same rows, whether they come at once or in batches."""
    return np.asarray(row_draws(numbers, _SAMPLE_SEED) < share)


def arm_findings(n_responders: Sequence[int] | Array, names: Names) -> Iterator[Finding]:
    for arm, name in ((1, "treated"), (0, "control")):
        if n_responders[arm] < 3 * MIN_RESPONDERS:
            message = (
                f"only {n_responders[arm]} rows of the {name} arm have {names.outcome!r} other "
                "than 0, so there is little to learn from; use more rows, or a commoner outcome"
            )
            yield Finding("few_responders", names.outcome, message)


def money_findings(money: Mapping[str, Array], rows: Rows, names: Names) -> Iterator[Finding]:
    """`money` holds the values and costs that differ between rows."""
    for name, amounts in money.items():
        for target in _targets(rows, names):
            if evidence := leak_evidence(Numbers(amounts.astype(np.float64)), target):
                message = (
                    f"the {name} looks as if it was recorded after the campaign: {evidence}. If "
                    "so, the profits are wrong; use what was known of each customer beforehand"
                )
                yield Finding("leaked_money", name, message)


def feature_findings(
    table: Table,
    targets: Sequence[Target],
    keep: Collection[str],
    n_rows: int,
    quick: bool = False,
    arm: Array | None = None,
) -> list[Finding]:
    """`table` may be a sample of `n_rows`."""
    found, columns = list[Finding](), {name: table.column(name) for name in table.names}
    for name, column in columns.items():
        found += dates_as_text(name, column)
        if name in keep:
            continue
        if unusable := list(unusable_column(name, column, n_rows, arm)):
            found += unusable
        elif evidence := next(
            filter(None, (leak_evidence(column, target) for target in targets)), None
        ):
            message = (
                f"{name!r} looks as if it was recorded after the campaign: {evidence}. Leave it "
                "out, unless it was known beforehand"
            )
            found.append(Finding("leak", name, message, is_serious=True))
    return found if quick else [*found, *copied_rows(list(columns.values()))]


def _findings(
    table: Table, rows: Rows, names: Names, keep: Collection[str], n_rows: int, *, quick: bool
) -> list[Finding]:
    found = feature_findings(table, _targets(rows, names), keep, n_rows, quick, rows.arm)
    named = {finding.column for finding in found if finding.kind == "leak"}.union(keep)
    for name, target in () if quick else restated(table, {"outcome": rows.outcome}):
        if name not in named:
            message = f"{name!r} restates the {target}. Leave it out"
            found.append(Finding("leak", name, message, is_serious=True))
    # A leak predicts the arm too, and needs no second finding.
    left_out = {finding.column for finding in found if finding.kind in ("leak", *UNUSABLE)}
    usable = table.only([name for name in table.names if name not in left_out])
    if _chances_vary(rows) or not usable.names:
        return found
    if auc := predictability_of_arm(usable, rows, quick=quick):
        message = (
            f"the features predict who was treated, in {names.treatment!r} (AUC {auc:.2f}, where "
            "chance gives 0.50), so the randomisation looks broken and effects may be biased. If "
            "the chance of treatment differed by design, give it in --propensity or propensity="
        )
        found.append(Finding("randomisation", names.treatment, message, is_serious=True))
    return found


def _targets(rows: Rows, names: Names) -> list[Target]:
    has = f"have {names.outcome!r}"
    responded = Target(rows.outcome != 0, f"{has} 0", f"{has} other than 0")
    treated = Target(rows.arm == 1, "are in the control arm", "are treated")
    return [responded] if _chances_vary(rows) else [responded, treated]


def _chances_vary(rows: Rows) -> bool:
    """If so, the features may predict the arm by design."""
    return rows.propensity is not None and bool(np.ptp(rows.propensity))
