"""Runs the checks on some rows, for the tasks and the estimators alike."""

from collections.abc import Sequence

import numpy as np

from .._data import Column, Rows, Table, holds_contact_details, identifies_people
from .._inputs import Array
from .arms import assignment_findings, randomisation_findings, uneven_share_findings
from .columns import copied_rows, unusable_column, unusable_finding
from .context import Context
from .design import dominance_findings, with_groups_found
from .finding import UNUSABLE, Finding
from .groups import is_constant_within, labels_each_group, one_row_each
from .leaks import Target, leak_evidence, targets_of
from .restated import restated
from .sampling import checked_rows, sampled_rows

_QUICK_KINDS = "assignment", "leak", "identifier", "groups", "repeated_rows", "randomisation"


def quick_findings(table: Table, rows: Rows, context: Context) -> list[Finding]:
    """The findings of the checks that cost next to nothing beside a fit."""
    sample = rows.counted()
    if len(sample) > (n_checked := checked_rows(len(table.names))):
        sample = sample[sampled_rows(len(sample), n_checked)]
        context = context._replace(whole=lambda _: [(table, rows)])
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
    tables = [table, others] if others else [table]
    if assigned := [each for part in tables for each in assignment_findings(part, rows, context)]:
        # No advice may be to leave the randomised column out.
        columns = _columns_of(assigned, "assignment")
        return [*(finding for finding in found if finding.column not in columns), *assigned]
    if context.is_observed:
        return found

    # A leak predicts the arm too, and needs no second finding.
    left_out = _columns_of(found, "leak", *UNUSABLE)
    usable = table.only([name for name in table.names if name not in left_out])
    if others:
        found += uneven_share_findings(others, rows, context)
    return [*found, *randomisation_findings(usable, rows, context)]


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
    if others and (assigned := assignment_findings(others, rows, context)):
        return [*found, *assigned]
    if context.is_observed:
        return found
    uneven: list[Finding] = []
    if others:
        unknown = others.only([name for name in others.names if name not in context.keep])
        uneven += uneven_share_findings(unknown, rows, context)
        # Nobody need be told again of a column that they left out.
        uneven = [each for each in uneven if each.is_serious or each.column not in context.ignored]
    if scores and not any(finding.is_serious for finding in uneven):
        found += randomisation_findings(scores, rows, context._replace(quick=True), "scores")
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
        is_kept = name in context.keep and not holds_contact_details(column)
        if is_kept or (name in context.features and not identifies_people(name, column)):
            continue
        if unusable := list(unusable_column(name, column, context.n_rows)):
            found += unusable if groups is None else unusable[:1]  # groups explain the repeats
            continue
        if groups is not None and labels_each_group(column, groups):
            found.append(unusable_finding("identifier", name))
            continue
        # A group's trait is one piece of evidence, however many rows repeat it.
        is_trait = groups is not None and is_constant_within(column.comparable(), groups)
        if leak := _leak(name, column, targets, thinned if is_trait else slice(None)):
            found.append(leak)
    if not context.quick:
        firsts = slice(None) if groups is None else np.unique(groups, return_index=True)[1]
        found += copied_rows([column.take(firsts) for column in columns.values()])
    return found


def _leak(
    name: str, column: Column, targets: Sequence[Target], rows: Array | slice
) -> Finding | None:
    column = column.take(rows)
    for target in targets:
        if evidence := leak_evidence(column, target.take(rows)):
            remedy = "Leave it out, unless it was known beforehand"
            if target.is_arm:
                remedy = (
                    "If it is the column that was randomised, make it the treatment; if it was "
                    "recorded later, leave it out; and if nobody randomised, say so with "
                    "--observational or propensity='estimate'"
                )
            message = (
                f"{name!r} looks as if it was recorded after the campaign: {evidence}. {remedy}"
            )
            return Finding("leak", name, message, is_serious=True)
    return None


def _columns_of(findings: Sequence[Finding], *kinds: str) -> set[str | None]:
    return {finding.column for finding in findings if finding.kind in kinds}
