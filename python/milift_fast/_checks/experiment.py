"""Runs the checks, for `check`, `report`, `fit` and the commands alike."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._data import Rows, Table, is_estimated, row_draws, table_and_rows
from .._inputs import Array
from .columns import copied_rows, dates_as_text, unusable_column
from .design import (
    arm_findings,
    dominance_findings,
    randomisation_findings,
    uneven_share_findings,
    with_groups_found,
)
from .finding import UNUSABLE, Finding, Findings
from .groups import is_of_the_group, one_row_each
from .leaks import Target, leak_evidence, targets_of
from .names import Names
from .restated import restated

CHECKED_MONEY_ROWS = 200_000
_CHECKED_CELLS = 2**23
_MIN_CHECKED_ROWS = 20_000
_QUICK_ROWS = 10_000
_QUICK_KINDS = "leak", "identifier", "groups", "repeated_rows", "randomisation"
_SAMPLE_SEED = 2**33  # no seed of a split


class Context(NamedTuple):
    """What the checks know beside the rows, which may be a sample of `n_rows`.

    Attributes:
        keep: Columns that no check may blame.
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


def check(
    X: Any,
    y: ArrayLike,
    treatment: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | Literal["estimate"] | None = None,
    groups: ArrayLike | None = None,
    control: Any = None,
    keep: Collection[str] = (),
) -> Findings:
    """Looks for leaks, groups, dominant rows and a broken randomisation, as `milift fit` does.

    Args:
        X: The features that a model would learn from, as a raw table.
        y: Outcomes: 0/1, or amounts.
        treatment: 1 for treated rows, 0 for control rows; or, with `control`, any labels.
        propensity: The chance of treatment, if it differed between rows by design, or
            `"estimate"` if nobody randomised. The features may then predict the arm, and
            their overlap is left to the calls that estimate it.
        groups: A label for the store, household or customer of each row, if rows share one.
        control: The label of the arm that was left alone.
        keep: Columns that are known to be neither leaks, identifiers nor groups.

    Returns:
        What was noticed, which is empty if all is well. Bad input raises instead.
    """
    is_observed = is_estimated(propensity)
    design = sample_weight, None if is_observed else propensity, groups
    table, rows = table_and_rows(X, y, treatment, *design, control=control)
    rows.require_both_arms()
    names = Names.of(y, treatment)
    found = all_findings(table, rows, Context(names, keep, rows.n_rows, is_observed))
    return Findings([*found, *dominance_findings([rows], names)])


def all_findings(table: Table, rows: Rows, context: Context) -> list[Finding]:
    if not isinstance(keep := context.keep, Collection) or isinstance(keep, str):
        raise TypeError(f"keep is {keep!r}; give a list of the names of columns of X")
    if unknown := set(keep) - set(table.names):
        raise ValueError(f"keep has {unknown.pop()!r}, which is no column of X; check the spelling")
    at = sampled_rows(rows.n_rows, checked_rows(len(table.names)))
    found = experiment_findings(table.take(at), rows.take(at), context)
    return [*arm_findings(rows.take(rows.counted()).counts()[:, 1], context.names), *found]


def quick_findings(table: Table, rows: Rows, context: Context) -> list[Finding]:
    """The checks that cost next to nothing beside a fit."""
    at = rows.counted()
    if len(at) > _QUICK_ROWS:
        at = np.sort(np.random.default_rng(0).choice(at, _QUICK_ROWS, replace=False))
    found = experiment_findings(table.take(at), rows.take(at), context._replace(quick=True))
    is_plain = rows.is_binary and rows.weight is None and not rows.chances_vary
    dominant = () if is_plain else dominance_findings([rows], context.names)
    return [*(finding for finding in found if finding.kind in _QUICK_KINDS), *dominant]


def experiment_findings(
    table: Table, rows: Rows, context: Context, others: Table | None = None
) -> list[Finding]:
    """`others` holds the columns that are no features, which may still give the design away."""
    names, keep, n_rows, is_observed, quick, features, ignored = context
    at = rows.counted()
    tables = [own.take(at) for own in (table, others) if own]
    of_groups, rows = with_groups_found(tables, rows.take(at), keep, n_rows)
    table, targets = tables[0], targets_of(rows, names, is_observed=is_observed)
    found = feature_findings(table, targets, context, rows)
    named = {finding.column for finding in found if finding.kind == "leak"}.union(keep, features)
    for name, target in () if quick else restated(table, {"outcome": rows.outcome}):
        if name not in named:
            found.append(
                Finding("leak", name, f"{name!r} restates the {target}. Leave it out", True)
            )
    found = list(dict.fromkeys([*found, *of_groups]))
    if is_observed:
        return found
    # A leak predicts the arm too, and needs no second finding.
    left_out = {finding.column for finding in found if finding.kind in ("leak", *UNUSABLE)}
    usable = table.only([name for name in table.names if name not in left_out])
    for unused in tables[1:]:
        found += uneven_share_findings(unused, rows.any_against_none(), names, n_rows, ignored)
    for arm in range(1, rows.n_arms):
        own, pair = rows.pair(arm)
        some = usable if isinstance(own, slice) else usable.take(own)
        if broken := list(randomisation_findings(some, pair, names, quick=quick)):
            return [*found, *broken]
    return found


def design_findings(
    scores: Table | None, others: Table | None, rows: Rows, context: Context
) -> list[Finding]:
    """For judging scores, beside columns of which nothing is known."""
    at = rows.counted()
    scores, others = (own and own.take(at) for own in (scores, others))
    tables = [own for own in (others, scores) if own]
    found, rows = with_groups_found(tables, rows.take(at), context.keep, context.n_rows)
    if context.is_observed:
        return found
    rows, uneven = rows.any_against_none(), list[Finding]()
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
    found, columns = list[Finding](), {name: table.column(name) for name in table.names}
    groups = None if rows is None else rows.groups
    thinned = slice(None) if rows is None or groups is None else one_row_each(rows)
    for name, column in columns.items():
        found += dates_as_text(name, column)
        if name in context.keep or name in context.features:
            continue
        if unusable := list(unusable_column(name, column, context.n_rows)):
            found += unusable if groups is None else unusable[:1]
            continue
        # A group's own trait is one piece of evidence, however many rows repeat it.
        at = thinned if groups is not None and is_of_the_group(column, groups) else slice(None)
        each = (
            leak_evidence(column.take(at), own._replace(is_true=own.is_true[at])) for own in targets
        )
        if evidence := next(filter(None, each), None):
            message = (
                f"{name!r} looks as if it was recorded after the campaign: {evidence}. Leave it "
                "out, unless it was known beforehand"
            )
            found.append(Finding("leak", name, message, is_serious=True))
    if context.quick:
        return found
    return [*found, *copied_rows([column.take(thinned) for column in columns.values()])]


def checked_rows(n_columns: int) -> int:
    return max(_CHECKED_CELLS // n_columns, _MIN_CHECKED_ROWS)


def is_sampled(numbers: Array, share: float) -> Array:
    """The same rows, whether they come at once or in batches."""
    return np.asarray(row_draws(numbers, _SAMPLE_SEED) < share)


def sampled_rows(n_rows: int, n_wanted: int) -> Array:
    return np.flatnonzero(is_sampled(np.arange(n_rows), n_wanted / n_rows))
