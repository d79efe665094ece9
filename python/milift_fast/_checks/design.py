"""Checks of what a result rests on: groups, responders, dominant rows and prices."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._data import Column, Numbers, Rows, Table
from .._inputs import Array
from .._messages import option
from .._stats import MIN_RESPONDERS, dominant_rows
from .columns import copied_rows, repeated_identifier
from .finding import Finding
from .groups import independent_rows, likely_groups
from .leaks import arm_target, leak_evidence, targets_of
from .names import Names
from .sampling import sampled_rows

_MONEY_ROWS = 50_000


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


def refuse_leaked_money(money: Mapping[str, Array], rows: Rows, names: Names | None = None) -> None:
    """Raises if a price was recorded after the campaign.

    `money` holds values and costs by what to call them, with a column for each arm if need be.
    """
    columns = [
        (name, column)
        for name, amounts in money.items()
        if amounts.ndim and len(amounts)
        for column in amounts.reshape(len(amounts), -1).T
        if column.strides[0] and np.ptp(column)
    ]
    if not columns:
        return
    sample = sampled_rows(rows.n_rows, _MONEY_ROWS)
    sample = sample[independent_rows(rows.take(sample))]
    rows = rows.take(sample)
    responded = targets_of(rows, names or Names())[0]._replace(only_true=True)
    for name, amounts in columns:
        column = Numbers(amounts[sample].astype(np.float64))
        for target in (arm_target(rows), responded):
            if evidence := leak_evidence(column, target):
                raise ValueError(
                    f"{name} looks as if it was recorded after the campaign: {evidence}. That "
                    "would make the profits wrong; give a price that was known beforehand for "
                    "every row, contacted or not, such as the average. If it is what was paid "
                    f"afterwards, as a discount is, name it in {option('cost_outcome')}"
                )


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
