"""What every estimator does with its arguments before it learns from them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data import Column, Rows, Table, holds_contact_details, identifies_people
from .._inputs import Array
from .._messages import option
from .accepting import refuse_leaks
from .context import Context
from .experiment import quick_findings
from .finding import Finding
from .names import Names
from .restated import refuse_restated
from .sampling import sampled_rows

_ROWS_TO_TELL_PEOPLE = 2_000
_MIN_SHARE_OF_REPEATS = 0.005  # fewer hardly move an interval
_MOST_SHARE_OF_ONE = 0.1  # past which a value is a placeholder, and no person


class Screened(NamedTuple):
    """The features without any that identify people, and the rows with those people as groups.

    Attributes:
        is_observed: Whether the propensity is to be estimated, as was asked or is found necessary.
    """

    table: Table
    rows: Rows
    findings: list[Finding]
    is_observed: bool


def screened(
    table: Table,
    rows: Rows,
    names: Names,
    *,
    keep: Collection[str] = (),
    is_observed: bool = False,
    n_rows: int | None = None,
) -> Screened:
    """Raises at a leak. With `n_rows`, these rows are a sample of so many on disk."""
    require_columns(keep, table)
    refuse_restated(table, rows)
    people = people_in(table, keep)
    findings = [left_out(name) for name in people]
    if rows.groups is None and n_rows is None:
        rows, grouped = with_people_as_groups(rows, table, people)
        findings += grouped
    if people:
        if len(people) == len(table.names):
            raise ValueError(f"X holds only {people[0]!r}, an identifier; add some features")
        table = table.only([name for name in table.names if name not in people])
    findings += quick_findings(
        table, rows, Context(names, keep, n_rows or rows.n_rows, is_observed)
    )
    refuse_leaks(findings)
    if is_confounded(findings, rows):
        if n_rows is not None:
            broken = next(finding for finding in findings if finding.kind == "randomisation")
            raise ValueError(f"{broken.message}. Rows from disk need their propensities given")
        return Screened(table, rows, as_adjusted(findings), is_observed=True)
    return Screened(table, rows, findings, is_observed)


def require_columns(keep: Collection[str], table: Table | None) -> None:
    if not isinstance(keep, Collection) or isinstance(keep, str):
        raise TypeError(f"keep is {keep!r}; give a list of the names of columns of X")
    if table and (unknown := set(keep) - set(table.names)):
        raise ValueError(f"keep has {unknown.pop()!r}, which is no column of X; check the spelling")


def people_in(table: Table, keep: Collection[str]) -> list[str]:
    """The named columns that identify people. `keep` overrides a name, but not contact details."""
    if not table.has_names:
        return []
    sample = sampled_rows(table.n_rows, _ROWS_TO_TELL_PEOPLE)
    columns = ((name, table.column(name, sample)) for name in table.names)
    return [
        name
        for name, column in columns
        if (holds_contact_details(column) if name in keep else identifies_people(name, column))
    ]


def left_out(name: str) -> Finding:
    return Finding("identifier", name, f"{name!r} identifies people, so it is no feature")


def with_people_as_groups(
    rows: Rows, table: Table, people: Sequence[str]
) -> tuple[Rows, list[Finding]]:
    """The rows, grouped by the column of `people` that repeats most, if any does."""
    name = most_repeated({name: table.column(name) for name in people})
    if name is None:
        return rows, []
    return replace(rows, groups=_codes(table.column(name))), [as_group(name)]


def most_repeated(columns: dict[str, Column], sampled_share: float = 1.0) -> str | None:
    """The column of people in which the most rows repeat one, if that many could matter."""
    repeats = {}
    for name, column in columns.items():
        sizes = np.bincount(_codes(column))
        n_repeats = column.n_rows - np.count_nonzero(sizes)
        matters = n_repeats > _MIN_SHARE_OF_REPEATS * sampled_share * column.n_rows
        if matters and sizes.max() <= _MOST_SHARE_OF_ONE * column.n_rows:
            repeats[name] = n_repeats
    return max(repeats, key=repeats.__getitem__, default=None)


def as_group(name: str) -> Finding:
    message = (
        f"rows that share a value of {name!r} count as one customer's, in every split and "
        f"interval; {option('keep')} overrides this"
    )
    return Finding("grouped", name, message)


def is_confounded(findings: Sequence[Finding], rows: Rows) -> bool:
    """Whether the features predict the arm, and an estimated propensity is the remedy."""
    kinds = {finding.kind for finding in findings}
    return "randomisation" in kinds and not rows.chances_vary and "groups" not in kinds


def as_adjusted(findings: Sequence[Finding]) -> list[Finding]:
    """The findings, once the propensity is estimated."""

    def adjusted(finding: Finding) -> Finding:
        message = (
            f"the features predict who was treated, in {finding.column!r}, so each row's "
            "propensity is estimated from them. That assumes that they all came before the "
            "campaign, and hold all that affected both who was treated and the outcome. If you "
            "know the chances, give them in --propensity or propensity="
        )
        return Finding("estimated_propensity", finding.column, message)

    return [adjusted(each) if each.kind == "randomisation" else each for each in findings]


def _codes(column: Column) -> Array:
    """A number for each value, and one of its own for each row that has none."""
    codes = np.unique(column.comparable(), return_inverse=True)[1]
    return np.where(column.is_filled(), codes, column.n_rows + np.arange(column.n_rows))
