"""Checks of how the arms were assigned, and of what a result rests on. They need no features."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._data import Column, Numbers, Rows, Table
from .._inputs import Array
from .._stats import MIN_RESPONDERS, dominant_rows
from .columns import copied_rows, repeated_identifier, unusable_column
from .finding import Finding
from .groups import independent_rows, likely_groups
from .leaks import leak_evidence, targets_of
from .names import Names
from .randomisation import imbalances, predictability_of_arm, telling_columns

_SERIOUS_GAP, _LEAST_GAP = 0.2, 0.1  # between treated shares
_IF_BY_DESIGN = (
    "If the chance of treatment differed by design, give it in --propensity or propensity=; if "
    "nobody randomised, use --observational or propensity='estimate'"
)


def with_groups_found(
    tables: Sequence[Table], rows: Rows, keep: Collection[str], n_rows: int
) -> tuple[list[Finding], Rows]:
    """The rows with the groups that a column shows, if those are coarser than any given."""
    at, columns = independent_rows(rows), dict[str, Column]()
    for table in tables:
        columns |= {name: table.column(name) for name in table.names if name not in keep}
    some = {name: column.take(at) for name, column in columns.items()}
    if not (likely := likely_groups(some, rows.take(at), rows.n_rows / n_rows)):
        each = (repeated_identifier(*named) for named in columns.items() if rows.groups is None)
        return list(filter(None, each))[:1], rows
    values, codes = np.unique(columns[str(likely.column)].comparable(), return_inverse=True)
    if (values != values.round()).any():  # no label, so it may only show that whole rows repeat
        likely = next(copied_rows(list(some.values())), likely)
    return [likely], replace(rows, groups=codes)


def randomisation_findings(
    table: Table, rows: Rows, names: Names, *, quick: bool, what: str = "features"
) -> Iterator[Finding]:
    """`table` holds only what was known before the campaign."""
    if rows.chances_vary or not table.names:
        return
    table, rows = table.take(at := independent_rows(rows)), rows.take(at)
    if auc := predictability_of_arm(table, rows, quick=quick):
        message = (
            f"the {what} predict who was treated, in {names.treatment!r} (AUC {auc:.2f} from "
            f"{telling_columns(table, rows)}, where chance gives 0.50), so the randomisation looks "
            f"broken and effects may be biased. {_IF_BY_DESIGN}"
        )
        yield Finding("randomisation", names.treatment, message, is_serious=True)


def uneven_share_findings(
    table: Table, rows: Rows, names: Names, n_rows: int, ignored: Collection[str] = ()
) -> Iterator[Finding]:
    """Of columns that may have been recorded after the campaign, and so differ with good reason."""
    if rows.chances_vary:
        return
    table, rows = table.take(at := independent_rows(rows)), rows.take(at)
    found = []
    for name, _, lowest, highest in imbalances(table, rows):
        column, is_ignored = table.column(name), name in ignored
        is_leak = any(leak_evidence(column, target) for target in targets_of(rows, names))
        # A file that was sorted by arm and then numbered is sound.
        is_row_number = any(unusable_column(name, column, n_rows))
        if highest - lowest > _LEAST_GAP and not is_leak and not is_row_number:
            message = (
                f"the treated share runs from {lowest:.0%} to {highest:.0%} with {name!r}, so "
                f"effects may be biased. {_IF_BY_DESIGN}. If the column was recorded after the "
                f"campaign, all is well{'' if is_ignored else '; name it in --ignore'}"
            )
            is_serious = not is_ignored and highest - lowest > _SERIOUS_GAP
            found.append(Finding("uneven_shares", name, message, is_serious))
    if found:
        yield max(found, key=lambda finding: finding.is_serious)


def arm_findings(n_responders: Sequence[int] | Array, names: Names) -> Iterator[Finding]:
    for count, name in ((min(n_responders[1:]), "treated"), (n_responders[0], "control")):
        if count < 3 * MIN_RESPONDERS:
            which = "the" if len(n_responders) == 2 or name == "control" else "one"
            message = (
                f"only {count} rows of {which} {name} arm have {names.outcome!r} other than 0, so "
                "there is little to learn from; use more rows, or a commoner outcome"
            )
            yield Finding("few_responders", names.outcome, message)


def dominance_findings(batches: Iterable[Rows], names: Names) -> Iterator[Finding]:
    """Of all the rows, and not a sample, with their outcomes as recorded."""
    if dominant := dominant_rows(rows.any_against_none() for rows in batches):
        message = dominant.described(repr(names.outcome), names.weighting)
        column = None if dominant.is_by_weight else names.outcome
        yield Finding("dominant_rows", column, message, dominant.changes_the_answer)


def dominant_value_findings(batches: Iterable[tuple[Rows, Array]]) -> Iterator[Finding]:
    """The same for revenue, given each row's value of a unit of its outcome."""
    revenues = (
        replace(rows, outcome=rows.outcome * value, offset=None).any_against_none()
        for rows, value in batches
    )
    if (dominant := dominant_rows(revenues)) and not dominant.is_by_weight:
        message = dominant.described("the outcome times its value", "", "correct it, or clip it")
        yield Finding("dominant_rows", "value", message, dominant.changes_the_answer)


def money_findings(money: Mapping[str, Array], rows: Rows, names: Names) -> Iterator[Finding]:
    """`money` holds the values and costs that differ between rows."""
    rows = rows.take(at := independent_rows(rows))
    for name, amounts in money.items():
        for target in targets_of(rows, names):
            if evidence := leak_evidence(Numbers(amounts[at].astype(np.float64)), target):
                message = (
                    f"the {name} looks as if it was recorded after the campaign: {evidence}. If "
                    "so, the profits are wrong; use what was known of each customer beforehand"
                )
                yield Finding("leaked_money", name, message)


def baseline_findings(rows: Rows) -> Iterator[Finding]:
    if message := rows.baseline_fault():
        yield Finding("baseline", "baseline", message, is_serious=True)


def missing_outcome_findings(
    name: str, missing: Sequence[int], sizes: Sequence[int]
) -> Iterator[Finding]:
    """Each is by arm, from the control's on."""
    share, shares = sum(missing) / sum(sizes), np.divide(missing, sizes)
    errors = np.sqrt(share * (1 - share) * (1 / np.array(sizes[1:]) + 1 / sizes[0]))
    if (np.abs(shares[1:] - shares[0]) > 3.3 * errors).any():
        message = (
            f"{name!r} is missing for {shares.min():.1%} of one arm and {shares.max():.1%} of "
            "another, "
            "so the rows that are left are no longer alike; find the missing outcomes, or fill "
            "them in"
        )
        yield Finding("missing_outcomes", name, message, is_serious=True)
