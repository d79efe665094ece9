"""Finds columns that were probably recorded after the campaign.

Such a column nearly restates the outcome or the arm; or it predicts little overall, but one of its
values all but settles one of them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data import MIN_ROWS_TO_SHOW, Column, Labels, Numbers, Rows
from .._inputs import Array
from .names import Names

_MIN_SHARE_OF_SIDE = 0.01
_MIN_SURPRISE = 20.0  # chance gives so pure a group once in e^20 tries
# The exceptions that a settled group may have, as a share of those in as many ordinary rows. Many
# customers all but never respond, so the commoner outcome must be settled more firmly.
_ARM_EXCEPTIONS = 0.1
_RARER_OUTCOME_EXCEPTIONS = 0.05
_COMMONER_OUTCOME_EXCEPTIONS = 0.01
_MIN_SEPARATION = 0.8  # Youden's J, which a normal predictor reaches at an AUC of 0.965
_MIN_ROWS_PER_SIDE = 50
_COMPARED_ROWS = 2_000
_MIN_SHARE_COPIED = 0.9
_MODERATE_PROPENSITY = 0.15


class Target(NamedTuple):
    """Something that no column known beforehand should settle, and words for its two sides.

    Attributes:
        is_arm: Whether it is the treatment, which by design nothing predicts.
        amounts: The outcomes, if they are not all 0 and 1.
        only_true: Whether a value may rule the target out, as a price of 0 may a purchase.
    """

    is_true: Array
    if_false: str
    if_true: str
    is_arm: bool = False
    amounts: Array | None = None
    only_true: bool = False

    def take(self, rows: Array | slice) -> "Target":
        amounts = None if self.amounts is None else self.amounts[rows]
        return self._replace(is_true=self.is_true[rows], amounts=amounts)


def targets_of(rows: Rows, names: Names, *, is_observed: bool = False) -> list[Target]:
    """Who responded and, unless the design all but settled it for some rows, who was treated."""
    have = f"have {names.outcome!r}"
    amounts = None if rows.is_binary else rows.outcome
    responded = Target(rows.outcome != 0, f"{have} 0", f"{have} other than 0", amounts=amounts)
    return (
        [responded] if is_observed or has_extreme_chances(rows) else [responded, arm_target(rows)]
    )


def has_extreme_chances(rows: Rows) -> bool:
    """Whether the design itself comes near to settling some rows' arm."""
    if not rows.chances_vary:
        return False
    propensity = np.asarray(rows.any_against_none().propensity)
    is_extreme = np.abs(propensity - 0.5) > 0.5 - _MODERATE_PROPENSITY
    return bool(is_extreme.any() and np.ptp(propensity) > _MODERATE_PROPENSITY)


def arm_target(rows: Rows) -> Target:
    """Rows that nobody treats show who was eligible. What came later shows in treated rows."""
    return Target(
        rows.arm != 0, "are in the control arm", "are treated", is_arm=True, only_true=True
    )


def leak_evidence(column: Column, target: Target) -> str | None:
    """Words for how the column settles the target, or nearly does."""
    if evidence := _copied_amounts(column, target):
        return evidence
    if target.is_true.all() or not target.is_true.any():
        return None
    return _settled_group(column, target) or _separation(column, target)


def _copied_amounts(column: Column, target: Target) -> str | None:
    if target.amounts is None or not isinstance(column, Numbers):
        return None
    responders = np.flatnonzero(target.amounts)
    responders = responders[:: len(responders) // _COMPARED_ROWS + 1]
    amounts = target.amounts[responders]
    if len(np.unique(amounts)) < _MIN_ROWS_PER_SIDE:
        return None
    ratios = np.nan_to_num(column.values[responders] / amounts, posinf=0, neginf=0)
    ratio = np.median(ratios)
    share = np.isclose(ratios, ratio, rtol=1e-3, atol=0).mean()
    if not ratio or share < _MIN_SHARE_COPIED:
        return None
    return f"it is a fixed multiple of the outcome in {share:.0%} of the rows that have one"


def _settled_group(column: Column, target: Target) -> str | None:
    """Words for a large set of rows that share a value, and all but share a side of the target."""
    n_rows = column.n_rows
    true_share = target.is_true.mean()
    for groups, described in _groupings(column):
        distinct, sizes, n_true = _common_groups(groups, target.is_true)
        sides = [(true_share, n_true, target.if_true)]
        if not target.only_true:
            sides.append((1 - true_share, sizes - n_true, target.if_false))
        for share, n_on_side, words in sides:
            n_exceptions = sizes - n_on_side
            most_exceptions = _tolerance(target, share) * (1 - share) * sizes
            is_nearly_pure = n_exceptions + 2 * np.sqrt(n_exceptions) + 1 <= most_exceptions
            is_large = sizes >= _MIN_SHARE_OF_SIDE * share * n_rows
            is_settled = is_large & (is_nearly_pure | (n_exceptions == 0))
            surprise = np.where(is_settled, _surprise(n_on_side, sizes, share), 0)
            if surprise.max(initial=0) >= _MIN_SURPRISE:
                worst = int(surprise.argmax())
                how_many = f"{n_on_side[worst]:,} of the" if n_exceptions[worst] else "all"
                where = described(distinct[worst])
                return f"{how_many} {sizes[worst]:,} rows where it {where} {words}"
    return None


def _groupings(column: Column) -> Iterator[tuple[Array, Callable[[float], str]]]:
    """Ways to group the rows, each with words for a group."""
    values = column.comparable()
    is_filled = column.is_filled()
    yield values, partial(_described, column)
    yield is_filled, lambda filled: "is filled in" if filled else "is empty"
    if not isinstance(column, Labels):  # amounts differ, but may all mean the same
        is_non_zero = is_filled & (values != 0)
        yield is_non_zero, lambda non_zero: "is not 0" if non_zero else "is 0 or empty"


def _tolerance(target: Target, share_of_side: float) -> float:
    if target.is_arm:
        return _ARM_EXCEPTIONS
    return _RARER_OUTCOME_EXCEPTIONS if share_of_side <= 0.5 else _COMMONER_OUTCOME_EXCEPTIONS


def _surprise(n_on_side: Array, sizes: Array, share: float) -> Array:
    """Chernoff's bound on minus the log of the chance of so many rows on one side."""
    n_others = sizes - n_on_side
    on_side = n_on_side * np.log(np.maximum(n_on_side, 1) / (sizes * share))
    return np.asarray(on_side + n_others * np.log(np.maximum(n_others, 1) / (sizes * (1 - share))))


def _separation(column: Column, target: Target) -> str | None:
    """Words for a cut, or a set of values, that tells nearly all of one side from the other."""
    values = column.comparable()
    of_true, of_false = (
        np.sort(side[:: len(side) // _COMPARED_ROWS + 1])
        for side in (values[target.is_true], values[~target.is_true])
    )
    n_rarer = min(len(of_true), len(of_false))
    if n_rarer < _MIN_ROWS_PER_SIDE:
        return None
    distinct = np.union1d(of_true, of_false)
    below = [side.searchsorted(distinct, "right") / len(side) for side in (of_true, of_false)]
    gaps = below[0] - below[1]
    if len(distinct) <= n_rarer / 20:
        separation = np.diff(gaps, prepend=0).clip(0).sum()
    elif isinstance(column, Labels) or target.is_arm:  # a cut of age is a rule, and not a leak
        return None
    else:
        separation = np.abs(gaps).max()
    if separation < _MIN_SEPARATION:
        return None
    return (
        f"it tells the rows that {target.if_true} from the others, about "
        f"{(1 + separation) / 2:.0%} of the time"
    )


def _common_groups(groups: Array, is_true: Array) -> tuple[Array, Array, Array]:
    """The values that enough rows share, those rows' number, and how many of them are true."""
    if groups.dtype == bool:  # which needs no sort
        n_inside = np.count_nonzero(groups)
        n_true_inside = np.count_nonzero(groups & is_true)
        sizes = np.array([len(groups) - n_inside, n_inside])
        n_true = np.array([np.count_nonzero(is_true) - n_true_inside, n_true_inside])
        common = np.flatnonzero(sizes >= MIN_ROWS_TO_SHOW)
        return common, sizes[common], n_true[common]
    ordered = np.sort(groups)
    reach = MIN_ROWS_TO_SHOW - 1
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
