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

# Between the highest and the lowest treated share among a column's values.
_MIN_GAP = 0.1
_SERIOUS_GAP = 0.2
_IF_BY_DESIGN = (
    "If the chance of treatment differed by design, give it in --propensity or propensity=; if "
    "nobody randomised, use --observational or propensity='estimate'"
)


def with_groups_found(
    tables: Sequence[Table], rows: Rows, keep: Collection[str], n_rows: int
) -> tuple[list[Finding], Rows]:
    """Any finding of groups or repeats, and the rows with the groups that it found.

    `rows` may be a sample of `n_rows`. Groups that lie within those given are passed over.
    """
    columns: dict[str, Column] = {}
    for table in tables:
        columns |= {name: table.column(name) for name in table.names if name not in keep}
    independent = independent_rows(rows)
    thinned = {name: column.take(independent) for name, column in columns.items()}
    finding = likely_groups(thinned, rows.take(independent), rows.n_rows / n_rows)
    if finding is None:
        if rows.groups is None:
            for name, column in columns.items():
                if repeats := repeated_identifier(name, column):
                    return [repeats], rows
        return [], rows
    values, codes = np.unique(columns[str(finding.column)].comparable(), return_inverse=True)
    if (values != values.round()).any():  # no label, so it may only show that whole rows repeat
        finding = next(copied_rows(list(thinned.values())), finding)
    return [finding], replace(rows, groups=codes)


def _independent_part(table: Table, rows: Rows) -> tuple[Table, Rows]:
    independent = independent_rows(rows)
    return table.take(independent), rows.take(independent)


def randomisation_findings(
    table: Table, rows: Rows, names: Names, *, quick: bool, what: str = "features"
) -> Iterator[Finding]:
    """A finding if `table`, all of which was known before the campaign, predicts the arm."""
    if rows.chances_vary or not table.names:
        return
    table, rows = _independent_part(table, rows)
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
    """At most one finding, for a column by which the treated share differs.

    These columns may have been recorded after the campaign, and so differ with good reason.
    """
    if rows.chances_vary or not table.names:
        return
    table, rows = _independent_part(table, rows)
    found = []
    for imbalance in imbalances(table, rows):
        name = imbalance.name
        lowest, highest = imbalance.lowest_share, imbalance.highest_share
        if highest - lowest <= _MIN_GAP:
            continue
        column = table.column(name)
        if any(leak_evidence(column, target) for target in targets_of(rows, names)):
            continue
        # A file that was sorted by arm and then numbered is sound.
        if any(unusable_column(name, column, n_rows)):
            continue
        message = (
            f"the treated share runs from {lowest:.0%} to {highest:.0%} with {name!r}, so "
            f"effects may be biased. {_IF_BY_DESIGN}. If the column was recorded after the "
            "campaign, all is well"
        )
        if name not in ignored:
            message += "; name it in --ignore"
        is_serious = name not in ignored and highest - lowest > _SERIOUS_GAP
        found.append(Finding("uneven_shares", name, message, is_serious))
    if found:
        yield max(found, key=lambda finding: finding.is_serious)


def arm_findings(n_responders: Sequence[int] | Array, names: Names) -> Iterator[Finding]:
    """Findings of too few responders. `n_responders` is by arm, from the control's on."""
    treated = "the treated" if len(n_responders) == 2 else "one treated"
    for count, arm in ((min(n_responders[1:]), treated), (n_responders[0], "the control")):
        if count < 3 * MIN_RESPONDERS:
            message = (
                f"only {count} rows of {arm} arm have {names.outcome!r} other than 0, so "
                "there is little to learn from; use more rows, or a commoner outcome"
            )
            yield Finding("few_responders", names.outcome, message)


def dominance_findings(batches: Iterable[Rows], names: Names) -> Iterator[Finding]:
    """A finding if a few rows carry the result. Pass all the rows, with outcomes as recorded."""
    if dominant := dominant_rows(rows.any_against_none() for rows in batches):
        message = dominant.described(repr(names.outcome), names.weighting)
        column = None if dominant.is_by_weight else names.outcome
        yield Finding("dominant_rows", column, message, dominant.changes_the_answer)


def dominant_value_findings(batches: Iterable[tuple[Rows, Array]]) -> Iterator[Finding]:
    """`dominance_findings` for revenue. Each batch has its rows' value of a unit of outcome."""
    revenues = (
        replace(rows, outcome=rows.outcome * value, offset=None).any_against_none()
        for rows, value in batches
    )
    if (dominant := dominant_rows(revenues)) and not dominant.is_by_weight:
        message = dominant.described("the outcome times its value", "", "correct it, or clip it")
        yield Finding("dominant_rows", "value", message, dominant.changes_the_answer)


def money_findings(money: Mapping[str, Array], rows: Rows, names: Names) -> Iterator[Finding]:
    """Findings of leaks in `money`, which holds the values and costs that differ between rows."""
    independent = independent_rows(rows)
    rows = rows.take(independent)
    for name, amounts in money.items():
        column = Numbers(amounts[independent].astype(np.float64))
        for target in targets_of(rows, names):
            if evidence := leak_evidence(column, target):
                message = (
                    f"the {name} looks as if it was recorded after the campaign: {evidence}. If "
                    "so, the profits are wrong; use what was known of each customer beforehand"
                )
                yield Finding("leaked_money", name, message)


def baseline_findings(rows: Rows) -> Iterator[Finding]:
    """A finding if the CUPED baseline differs between the arms."""
    if message := rows.baseline_fault():
        yield Finding("baseline", "baseline", message, is_serious=True)


def missing_outcome_findings(
    name: str, missing: Sequence[int], sizes: Sequence[int]
) -> Iterator[Finding]:
    """A finding of differential attrition. Both counts are by arm, from the control's on."""
    share = sum(missing) / sum(sizes)
    shares = np.divide(missing, sizes)
    errors = np.sqrt(share * (1 - share) * (1 / np.array(sizes[1:]) + 1 / sizes[0]))
    if (np.abs(shares[1:] - shares[0]) > 3.3 * errors).any():
        message = (
            f"{name!r} is missing for {shares.min():.1%} of one arm and {shares.max():.1%} of "
            "another, so the rows that are left are no longer alike; find the missing outcomes, "
            "or fill them in"
        )
        yield Finding("missing_outcomes", name, message, is_serious=True)
