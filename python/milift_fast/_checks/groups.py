"""Finds a column by whose values the arms were assigned, such as a store or a customer."""

from collections.abc import Mapping

import numpy as np

from .._data import Column, Labels, Rows
from .._inputs import Array
from .columns import GROUP_NAME, IDENTIFIER_NAME
from .finding import Finding

_MIN_VALUES_PER_ARM = 3
_MIN_LABELLED_GROUPS = 20
_MIN_SURPRISE = 20.0  # chance keeps so many repeats in one arm once in e^20 tries
_MIN_SHARE_OF_REPEATS = 0.02  # fewer hardly move an interval
# As shares of what randomising each row would give:
_MAX_MIXING = 0.1  # the variance of the arm within groups
_MAX_STRAYS = 0.4  # the rows outside their group's commonest arm


def likely_groups(
    columns: Mapping[str, Column], rows: Rows, sampled_share: float
) -> Finding | None:
    """A finding for the column that looks most like groups, unless it lies within those given."""
    candidates = [
        name
        for name, column in columns.items()
        if looks_like_groups(name, column, rows, sampled_share)
        and not _is_nested_in(column, rows.groups)
    ]
    if not candidates:
        return None
    name = max(candidates, key=lambda name: _preference(name, columns[name]))
    message = (
        f"rows that share a value of {name!r} share their arm too, so they look like groups that "
        "were assigned whole, or one customer's repeats. Taken as independent, they make a result "
        "look better and surer than it is; name the column in --group or groups="
    )
    return Finding("groups", name, message, is_serious=True)


def looks_like_groups(name: str, column: Column, rows: Rows, sampled_share: float = 1.0) -> bool:
    """Whether rows that share a value share their arm too, far beyond chance."""
    is_filled = column.is_filled()
    values = column.comparable()[is_filled]
    ordered = np.sort(values)
    n_repeats = np.count_nonzero(ordered[1:] == ordered[:-1])
    if n_repeats < max(_MIN_SURPRISE, _MIN_SHARE_OF_REPEATS * min(sampled_share, 1) * rows.n_rows):
        return False
    is_treated = rows.arm != 0
    treated_share = is_treated.mean()
    if treated_share in (0, 1):
        return False

    codes = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(codes)
    n_treated = np.bincount(codes, is_treated[is_filled])[sizes > 1]
    sizes = sizes[sizes > 1]
    propensity = treated_share if rows.propensity is None or rows.n_arms > 2 else rows.propensity
    mixing_by_chance = np.mean(propensity * (1 - propensity))
    mixing = (n_treated * (sizes - n_treated) / (sizes - 1)).sum() / sizes.sum()
    if mixing > _MAX_MIXING * mixing_by_chance:
        return False
    if -n_repeats * np.log(1 - 2 * mixing_by_chance) < _MIN_SURPRISE:
        return False

    is_treated_group = n_treated > sizes / 2
    for is_in_arm, n_arm_rows in (
        (is_treated_group, is_treated.sum()),
        (~is_treated_group, (~is_treated).sum()),
    ):
        # A column that only one arm fills in, such as the offer's kind, is a leak.
        if is_in_arm.sum() < _MIN_VALUES_PER_ARM or sizes[is_in_arm].max() > 0.6 * n_arm_rows:
            return False
    # Arms that follow a threshold of age were assigned by a rule.
    is_rule = not isinstance(column, Labels) and np.count_nonzero(np.diff(is_treated_group)) <= 2
    return _is_named_as_group(name) or not is_rule


def one_row_each(rows: Rows) -> Array:
    """The number of the first row of each group in each of its arms."""
    assert rows.groups is not None
    codes = np.unique(rows.groups, return_inverse=True)[1]
    return np.sort(np.unique(codes * rows.n_arms + rows.arm.astype(int), return_index=True)[1])


def independent_rows(rows: Rows) -> Array:
    """The numbers of rows whose arms were drawn independently.

    That is one row of each group, if all but a few strays share their group's arm, or else all.
    """
    if rows.groups is None or not rows.n_rows:
        return np.arange(rows.n_rows)
    codes = np.unique(rows.groups, return_inverse=True)[1]
    n_groups = codes.max() + 1
    arm = rows.arm.astype(int)
    sizes = np.bincount(codes * rows.n_arms + arm, minlength=n_groups * rows.n_arms)
    sizes = sizes.reshape(n_groups, rows.n_arms)
    followers = np.flatnonzero(arm == sizes.argmax(1)[codes])
    strays_by_chance = (rows.n_rows - n_groups) * (1 - sizes.sum(0).max() / rows.n_rows)
    if rows.n_rows - len(followers) > _MAX_STRAYS * strays_by_chance:
        return np.arange(rows.n_rows)
    return np.sort(followers[np.unique(codes[followers], return_index=True)[1]])


def is_constant_within(values: Array, groups: Array) -> bool:
    """Whether each group has a single value."""
    _, first_rows, codes = np.unique(groups, return_index=True, return_inverse=True)
    return bool((values == values[first_rows][codes]).all())


def labels_each_group(column: Column, groups: Array) -> bool:
    """Whether nearly every group has a label of its own, however many rows share that."""
    if not isinstance(column, Labels):
        return False
    n_labels = len(np.unique(column.values_present()))
    if n_labels < max(0.9 * len(np.unique(groups[column.is_filled()])), _MIN_LABELLED_GROUPS):
        return False
    return is_constant_within(column.comparable(), groups)


def _is_nested_in(column: Column, groups: Array | None) -> bool:
    """Whether each of the column's values lies in one group."""
    return groups is not None and is_constant_within(groups, column.comparable())


def _is_named_as_group(name: str) -> bool:
    return bool(IDENTIFIER_NAME.search(name) or GROUP_NAME.search(name))


def _preference(name: str, column: Column) -> tuple[bool, bool, int]:
    """A key that prefers a telling name, then whole numbers or text, then more values."""
    values = column.values_present()
    holds_codes = bool((values == values.round()).all())
    return _is_named_as_group(name), holds_codes, len(np.unique(values))
