"""Refuses features that give away the arm or the outcome, and so make estimates meaningless."""

from collections.abc import Iterator

import numpy as np

from .._data import Rows, Table
from .._inputs import Array
from .groups import is_constant_within, looks_like_groups, one_row_each

_HEAD = slice(2_000)
_MAX_VALUES = 16
# In fewer rows, a harmless column can match a target by chance.
_MIN_ROWS_PER_VALUE = 10
_MIN_ROWS_PER_SIDE = 3


def refuse_restated(table: Table, given: Rows | dict[str, Array]) -> None:
    """Raises if a column restates the rows' arm or outcome, or one of the named targets."""
    if isinstance(given, Rows):
        targets = {"treatment": given.arm, "outcome": given.outcome}
    else:
        targets = given
    for name, target in restated(table, targets):
        if not (isinstance(given, Rows) and _is_explained_by_groups(name, table, given)):
            raise ValueError(
                f"column {name!r} of X restates the {target}; drop it, since features must be "
                "known before the campaign"
            )


def restated(table: Table, targets: dict[str, Array]) -> Iterator[tuple[str, str]]:
    """The names of a column and of the target that it restates."""
    sides = {name: _sides(target) for name, target in targets.items()}
    for name in table.names:
        # The first rows clear nearly every column, which saves reading it whole.
        head = table.column(name, _HEAD).comparable()
        for target_name, target in targets.items():
            side = sides[target_name]
            if not (_equal(head, target[_HEAD]) or _decides(head, side[_HEAD], 0)):
                continue
            if _restates(table.column(name).comparable(), target, side):
                yield name, target_name


def _restates(values: Array, target: Array, side: Array) -> bool:
    n_rarer = min(side.sum(), (~side).sum())
    if len(values) < 2 * _MIN_ROWS_PER_VALUE or not n_rarer:
        return False
    if _equal(values, target):
        return True
    return bool(n_rarer >= _MIN_ROWS_PER_SIDE) and _decides(values, side, _MIN_ROWS_PER_VALUE)


def _is_explained_by_groups(name: str, table: Table, rows: Rows) -> bool:
    """Whether the column is a group or its trait: any trait of a few stores settles their arms."""
    column = table.column(name)
    values = column.comparable()
    if rows.groups is None or not is_constant_within(values, rows.groups):
        return looks_like_groups(name, column, rows)
    # Two values that part the arms exactly are the arm itself, however few the groups.
    n_units = len(one_row_each(rows))
    return len(np.unique(values)) > max(rows.n_arms, n_units // _MIN_ROWS_PER_VALUE)


def _sides(target: Array) -> Array:
    """Whether each row was treated, or responded."""
    return np.asarray(target != (target.min() if target.all() else 0))


def _equal(values: Array, target: Array) -> bool:
    return np.allclose(values, target, rtol=1e-6, atol=0)


def _decides(values: Array, side: Array, min_rows_per_value: int) -> bool:
    """Whether a row's side follows from its value, or from its having a value other than 0."""
    distinct, groups = np.unique(values, return_inverse=True)
    if len(distinct) > _MAX_VALUES or len(values) < min_rows_per_value * len(distinct):
        groups = (values != 0) & (values != -np.inf)
    return not np.intersect1d(groups[side], groups[~side]).size
