"""Finds a column by whose values the arms were assigned, such as a store or a customer."""

from collections.abc import Mapping

import numpy as np

from .._data import Column, Labels, Rows
from .._inputs import Array
from .columns import GROUP_NAME, IDENTIFIER_NAME
from .finding import Finding

_MIN_VALUES_PER_ARM = 3
_MIN_SURPRISE = 20.0
_MIN_SHARE_OF_REPEATS = 0.02  # fewer hardly move an interval
_MOST_MIXING, _MOST_STRAYS = 0.1, 0.4  # of what chance would give


def likely_groups(columns: Mapping[str, Column], rows: Rows, sampled: float) -> Finding | None:
    """Names the best such column. `sampled` is these rows' share."""
    found = [
        name
        for name, column in columns.items()
        if looks_like_groups(name, column, rows, sampled) and not _is_within(column, rows.groups)
    ]
    if not found:
        return None
    name = max(found, key=lambda name: (_is_named_so(name), _holds_codes(columns[name])))
    message = (
        f"rows that share a value of {name!r} share their arm too, so they look like groups that "
        "were assigned whole, or one customer's repeats. Taken as independent, they make a result "
        "look better and surer than it is; name the column in --group or groups="
    )
    return Finding("groups", name, message, is_serious=True)


def looks_like_groups(name: str, column: Column, rows: Rows, sampled: float = 1.0) -> bool:
    values, is_filled = column.comparable(), column.is_filled()
    ordered = np.sort(values[is_filled])
    least = max(_MIN_SURPRISE, _MIN_SHARE_OF_REPEATS * min(sampled, 1) * rows.n_rows)
    if (n_repeats := np.count_nonzero(ordered[1:] == ordered[:-1])) < least:
        return False
    is_treated = rows.arm != 0
    if (share := is_treated.mean()) in (0, 1):
        return False
    codes = np.unique(values[is_filled], return_inverse=True)[1]
    sizes, treated = np.bincount(codes), np.bincount(codes, is_treated[is_filled])
    sizes, treated = sizes[sizes > 1], treated[sizes > 1]
    chance = share if rows.propensity is None or rows.n_arms > 2 else rows.propensity
    by_chance = np.mean(chance * (1 - chance))
    mixing = (treated * (sizes - treated) / (sizes - 1)).sum() / sizes.sum()
    if mixing > _MOST_MIXING * by_chance or -n_repeats * np.log(1 - 2 * by_chance) < _MIN_SURPRISE:
        return False
    side = treated > sizes / 2
    for own, in_arm in ((sizes[side], is_treated), (sizes[~side], ~is_treated)):
        # A column that only one arm fills in, such as the offer's kind, is a leak.
        if len(own) < _MIN_VALUES_PER_ARM or own.max() > 0.6 * in_arm.sum():
            return False
    # Arms that follow a threshold of age were assigned by a rule.
    is_rule = not isinstance(column, Labels) and np.count_nonzero(np.diff(side)) <= 2
    return _is_named_so(name) or not is_rule


def one_row_each(rows: Rows) -> Array:
    """The first row of each group in each of its arms."""
    assert rows.groups is not None
    codes = np.unique(rows.groups, return_inverse=True)[1]
    return np.sort(np.unique(codes * rows.n_arms + rows.arm.astype(int), return_index=True)[1])


def independent_rows(rows: Rows) -> Array:
    """Rows whose arms were drawn apart: one for each group, if all but a few strays follow it."""
    if rows.groups is not None and rows.n_rows:
        codes, arm = np.unique(rows.groups, return_inverse=True)[1], rows.arm.astype(int)
        sizes = np.bincount(codes * rows.n_arms + arm, minlength=(codes.max() + 1) * rows.n_arms)
        sizes = sizes.reshape(-1, rows.n_arms)
        follows = np.flatnonzero(arm == sizes.argmax(1)[codes])
        by_chance = (rows.n_rows - len(sizes)) * (1 - sizes.sum(0).max() / rows.n_rows)
        if rows.n_rows - len(follows) <= _MOST_STRAYS * by_chance:
            return np.sort(follows[np.unique(codes[follows], return_index=True)[1]])
    return np.arange(rows.n_rows)


def is_of_the_group(column: Column, groups: Array) -> bool:
    """Whether the column has one value in each group."""
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    values = column.comparable()
    return bool((values == values[firsts][codes]).all())


def _is_within(column: Column, groups: Array | None) -> bool:
    """Whether each of the column's values lies in one group."""
    return groups is not None and is_of_the_group(Labels(groups, []), column.comparable())


def _is_named_so(name: str) -> bool:
    return bool(IDENTIFIER_NAME.search(name) or GROUP_NAME.search(name))


def _holds_codes(column: Column) -> tuple[bool, int]:
    values = column.values_present()
    return bool((values == values.round()).all()), len(np.unique(values))
