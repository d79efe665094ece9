"""Runs the checks on some rows, for the tasks and the estimators alike."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from .._data import Column, Rows, Table
from .._inputs import Array
from .columns import copied_rows, dates_as_text, unusable_column
from .design import (
    dominance_findings,
    randomisation_findings,
    uneven_share_findings,
    with_groups_found,
)
from .finding import UNUSABLE, Finding
from .groups import is_constant_within, one_row_each
from .leaks import Target, leak_evidence, targets_of
from .names import Names
from .restated import restated

_QUICK_ROWS = 10_000
_QUICK_KINDS = "leak", "identifier", "groups", "repeated_rows", "randomisation"


class Context(NamedTuple):
    """What the checks know beside the rows, which may be a sample of `n_rows`.

    Attributes:
        keep: Columns that no check may blame.
        is_observed: Whether nobody randomised, so that the features may predict the arm.
        quick: Whether to skip the checks that cost much beside a fit.
        features: Columns that were named as such, and so are no leaks, but may be groups.
        ignored: Columns that may have been recorded after the campaign.
    """

    names: Names
    keep: Collection[str]
    n_rows: int
    is_observed: bool = False
    quick: bool = False
    features: Collection[str] = ()
    ignored: Collection[str] = ()


def quick_findings(table: Table, rows: Rows, context: Context) -> list[Finding]:
    """The findings of the checks that cost next to nothing beside a fit."""
    sample = rows.counted()
    if len(sample) > _QUICK_ROWS:
        sample = np.sort(np.random.default_rng(0).choice(sample, _QUICK_ROWS, replace=False))
    found = experiment_findings(table.take(sample), rows.take(sample), context._replace(quick=True))
    found = [finding for finding in found if finding.kind in _QUICK_KINDS]
    # No row can dominate if all outcomes are 0/1 and all rows count alike.
    if not rows.is_binary or rows.weight is not None or rows.chances_vary:
        found += dominance_findings([rows], context.names)
    return found


def experiment_findings(
    table: Table, rows: Rows, context: Context, others: Table | None = None
) -> list[Finding]:
    """The findings of the features, the groups and the randomisation, on exactly these rows.

    `others` holds the columns that are no features, which may still give the design away.
    """
    counted = rows.counted()
    table = table.take(counted)
    others = others.take(counted) if others else None
    group_findings, rows = with_groups_found(
        [table, others] if others else [table], rows.take(counted), context.keep, context.n_rows
    )
    targets = targets_of(rows, context.names, is_observed=context.is_observed)
    found = feature_findings(table, targets, context, rows)
    if not context.quick:
        exempt = {*_columns_of(found, "leak"), *context.keep, *context.features}
        for name, target in restated(table, {"outcome": rows.outcome}):
            if name not in exempt:
                message = f"{name!r} restates the {target}. Leave it out"
                found.append(Finding("leak", name, message, is_serious=True))
    found = list(dict.fromkeys([*found, *group_findings]))
    if context.is_observed:
        return found

    # A leak predicts the arm too, and needs no second finding.
    left_out = _columns_of(found, "leak", *UNUSABLE)
    usable = table.only([name for name in table.names if name not in left_out])
    if others:
        found += uneven_share_findings(
            others, rows.any_against_none(), context.names, context.n_rows, context.ignored
        )
    for arm in range(1, rows.n_arms):
        in_pair, pair = rows.pair(arm)
        features = usable if isinstance(in_pair, slice) else usable.take(in_pair)
        broken = list(randomisation_findings(features, pair, context.names, quick=context.quick))
        if broken:
            return [*found, *broken]
    return found


def design_findings(
    scores: Table | None, others: Table | None, rows: Rows, context: Context
) -> list[Finding]:
    """The findings of the groups and the randomisation, for judging scores with no features.

    Nothing is known of the columns in `others`, which may have been recorded after the campaign.
    """
    counted = rows.counted()
    scores = scores.take(counted) if scores else None
    others = others.take(counted) if others else None
    tables = [table for table in (others, scores) if table]
    found, rows = with_groups_found(tables, rows.take(counted), context.keep, context.n_rows)
    if context.is_observed:
        return found
    rows = rows.any_against_none()
    uneven: list[Finding] = []
    if others:
        exempt = {*context.keep, *context.features, *context.ignored}
        unknown = others.only([name for name in others.names if name not in exempt])
        uneven += uneven_share_findings(unknown, rows, context.names, context.n_rows)
    if scores and not any(finding.is_serious for finding in uneven):
        found += randomisation_findings(scores, rows, context.names, quick=True, what="scores")
    return [*found, *uneven]


def feature_findings(
    table: Table, targets: Sequence[Target], context: Context, rows: Rows | None = None
) -> list[Finding]:
    """The findings of unusable columns, leaks and copied rows. `rows` gives any groups."""
    groups = None if rows is None else rows.groups
    thinned = slice(None) if rows is None or groups is None else one_row_each(rows)
    columns = {name: table.column(name) for name in table.names}
    found: list[Finding] = []
    for name, column in columns.items():
        found += dates_as_text(name, column)
        if name in context.keep or name in context.features:
            continue
        if unusable := list(unusable_column(name, column, context.n_rows)):
            found += unusable if groups is None else unusable[:1]  # groups explain the repeats
            continue
        # A group's trait is one piece of evidence, however many rows repeat it.
        is_trait = groups is not None and is_constant_within(column.comparable(), groups)
        if leak := _leak(name, column, targets, thinned if is_trait else slice(None)):
            found.append(leak)
    if not context.quick:
        found += copied_rows([column.take(thinned) for column in columns.values()])
    return found


def _leak(
    name: str, column: Column, targets: Sequence[Target], rows: Array | slice
) -> Finding | None:
    column = column.take(rows)
    for target in targets:
        if evidence := leak_evidence(column, target._replace(is_true=target.is_true[rows])):
            message = (
                f"{name!r} looks as if it was recorded after the campaign: {evidence}. Leave it "
                "out, unless it was known beforehand"
            )
            return Finding("leak", name, message, is_serious=True)
    return None


def _columns_of(findings: Sequence[Finding], *kinds: str) -> set[str | None]:
    return {finding.column for finding in findings if finding.kind in kinds}
