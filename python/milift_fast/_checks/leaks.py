"""Finds columns that were probably recorded after the campaign.

Such a column may predict little overall, but one of its values settles the outcome or the arm.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data import Column, Labels, Rows
from .._inputs import Array
from .names import Names

_MIN_ROWS = 20
_MIN_SHARE_OF_SIDE = 0.01
_MIN_SURPRISE = 20.0  # chance gives so pure a group once in e^20 tries


class Target(NamedTuple):
    """Something that no column known beforehand should settle, and words for its two sides."""

    is_true: Array
    if_false: str
    if_true: str


def targets_of(rows: Rows, names: Names, *, is_observed: bool = False) -> list[Target]:
    """Who responded and, if all rows had one propensity, who was treated."""
    have = f"have {names.outcome!r}"
    responded = Target(rows.outcome != 0, f"{have} 0", f"{have} other than 0")
    treated = Target(rows.arm != 0, "are in the control arm", "are treated")
    return [responded] if is_observed or rows.chances_vary else [responded, treated]


def leak_evidence(column: Column, target: Target) -> str | None:
    """Words for any large set of rows that share both a value and a side of the target."""
    share = target.is_true.mean()
    if share in (0, 1):
        return None
    values = column.comparable()
    is_filled = column.is_filled()
    groupings: list[tuple[Array, Callable[[float], str]]] = [
        (values, partial(_described, column)),
        (is_filled, lambda filled: "is filled in" if filled else "is empty"),
    ]
    if not isinstance(column, Labels):  # amounts differ, but may all mean the same
        is_non_zero = is_filled & (values != 0)
        groupings.append(
            (is_non_zero, lambda non_zero: "is not 0" if non_zero else "is 0 or empty")
        )
    for groups, described in groupings:
        distinct, sizes, n_true = _common_groups(groups, target.is_true)
        share_of_side = np.where(n_true > 0, share, 1 - share)
        is_large = sizes >= _MIN_SHARE_OF_SIDE * share_of_side * len(groups)
        is_pure = (n_true == 0) | (n_true == sizes)
        surprise = np.where(is_large & is_pure, -sizes * np.log(share_of_side), 0)
        if surprise.max(initial=0) >= _MIN_SURPRISE:
            worst = int(surprise.argmax())
            rows = f"all {sizes[worst]:,} rows where it {described(distinct[worst])}"
            return f"{rows} {target.if_true if n_true[worst] else target.if_false}"
    return None


def _common_groups(groups: Array, is_true: Array) -> tuple[Array, Array, Array]:
    """The values that enough rows share, those rows' number, and how many of them are true."""
    if groups.dtype == bool:  # which needs no sort
        n_inside = np.count_nonzero(groups)
        n_true_inside = np.count_nonzero(groups & is_true)
        sizes = np.array([len(groups) - n_inside, n_inside])
        n_true = np.array([np.count_nonzero(is_true) - n_true_inside, n_true_inside])
        common = np.flatnonzero(sizes >= _MIN_ROWS)
        return common, sizes[common], n_true[common]
    ordered = np.sort(groups)
    reach = _MIN_ROWS - 1
    common = np.unique(ordered[reach:][ordered[reach:] == ordered[:-reach]])
    sizes = _occurrences(common, ordered)
    if not len(common):
        return common, sizes, sizes
    return common, sizes, _occurrences(common, np.sort(groups[is_true]))


def _occurrences(values: Array, ordered: Array) -> Array:
    return np.asarray(ordered.searchsorted(values, "right") - ordered.searchsorted(values))


def _described(column: Column, value: float) -> str:
    if isinstance(column, Labels):
        return f"is {column.labels[int(value) - 1][:40]!r}" if value else "is empty"
    if value == -np.inf:
        return "is empty"
    return f"is {np.datetime64(int(value), 's')}" if column.kind == "dates" else f"is {value:g}"
