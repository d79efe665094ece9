"""Sums from which any list's profit and its variance follow. They add up over batches of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ... import _core
from ..._data import MOST_GROUPS, Rows
from ..._inputs import Array
from ..._results import Floats
from ..._stats import GroupErrors, Support, arm_weight, per_copy, variance_of_sums
from .group_sums import GroupSums
from .offers import Money

# A row's columns. The first two enter its own arm's mean, and the others a mean over all rows.
ARM_WEIGHT = 0  # its weight, over its propensity
REVENUE = 1  # that, times its net outcome and its value
WEIGHT = 2
COSTS = slice(3, None)  # its weight, times each of its costs
IN_ARM = slice(0, 2)
IN_ALL = slice(2, None)

_VALUES = slice(2, 4)  # of the extremes
_CHUNK_ROWS = 2**13
_GROUPED_CHUNK_ROWS = 2**19


@dataclass(frozen=True)
class Tally:
    """Sums by cell and arm, a cell being rows that every list of interest treats alike.

    Attributes:
        sums: Of the rows' columns, shaped (cells, arms, columns).
        products: Of the columns' outer products, shaped (cells, arms, columns, columns).
        counts: Rows, weights and squared weights, each without a response and with one, shaped
            (cells, arms, 3, 2).
        extremes: Each arm's highest revenue, -revenue, value and -value, and then 1 if it has an
            outcome other than 0 and 1.
        labels: Of the arms, from the control on.
    """

    sums: Floats
    products: Floats
    counts: Floats
    extremes: Floats
    labels: Sequence[Any]
    groups: GroupSums | None = None
    worth: Floats | None = None  # as in `Money`

    @classmethod
    def of(cls, rows: Rows, money: Money, cells: Array, n_cells: int) -> "Tally":
        """`cells` numbers each row's cell."""
        n_slots = n_cells * rows.n_arms
        slot_type = np.min_scalar_type(n_slots)  # a narrow type sorts by radix
        slots = cells.astype(slot_type) * rows.n_arms + rows.arm.astype(slot_type)
        order = np.argsort(slots, kind="stable")
        if rows.weight is not None:
            order = order[rows.weight[order] > 0]

        n_columns = COSTS.start + money.cost_by_arm.shape[1]
        sums = np.zeros((n_slots, n_columns))
        products = np.zeros((n_slots, n_columns, n_columns))
        counts = np.zeros((n_slots, 3, 2))
        extremes = np.full((rows.n_arms, 5), -np.inf)
        for start in range(0, len(order), _CHUNK_ROWS):
            chunk = order[start : start + _CHUNK_ROWS]
            some, its_money, its_slots = rows.take(chunk), money.take(chunk), slots[chunk]
            firsts = np.flatnonzero(np.r_[True, its_slots[1:] != its_slots[:-1]])
            present = its_slots[firsts]
            columns = _columns(some, its_money)
            sums[present] += np.add.reduceat(columns, firsts, -1).T
            for place, column in enumerate(columns * per_copy(some)):
                products[present, place] += np.add.reduceat(column * columns, firsts, -1).T
            counts[present] += np.add.reduceat(_counts(some, columns[ARM_WEIGHT]), firsts, -1).T
            highest = np.maximum.reduceat(_extremes(some, its_money), firsts, -1).T
            np.maximum.at(extremes, present % rows.n_arms, highest)

        def by_cell(by_slot: Floats) -> Floats:
            return by_slot.reshape(n_cells, rows.n_arms, *by_slot.shape[1:])

        labels = rows.labels or range(rows.n_arms)
        groups = _group_sums(rows, money, slots)
        return cls(
            by_cell(sums), by_cell(products), by_cell(counts), extremes, labels, groups, money.worth
        )

    def __add__(self, other: "Tally") -> "Tally":
        grouped = [groups for groups in (self.groups, other.groups) if groups]
        return Tally(
            self.sums + other.sums,
            self.products + other.products,
            self.counts + other.counts,
            np.maximum(self.extremes, other.extremes),
            self.labels,
            GroupSums.merged(*grouped) if grouped else None,
            self.worth,
        )

    def take(self, is_kept: Array) -> "Tally":
        """Returns the tally of the cells in this mask."""
        return replace(
            self,
            sums=self.sums[is_kept],
            products=self.products[is_kept],
            counts=self.counts[is_kept],
            groups=self._groups_in(np.where(is_kept, is_kept.cumsum() - 1, -1)),
        )

    def pooled(self, run: int) -> "Tally":
        """Returns the tally in which each run of this many cells is one."""

        def pool(by_cell: Floats) -> Floats:
            return np.asarray(by_cell.reshape(-1, run, *by_cell.shape[1:]).sum(1))

        return replace(
            self,
            sums=pool(self.sums),
            products=pool(self.products),
            counts=pool(self.counts),
            groups=self._groups_in(np.arange(len(self.sums)) // run),
        )

    @property
    def n_arms(self) -> int:
        return len(self.labels)

    @property
    def customers(self) -> Floats:
        """Each cell's weight."""
        return np.asarray(self.sums[..., WEIGHT].sum(1))

    @property
    def n_customers(self) -> float:
        return float(self.customers.sum())

    @property
    def spends(self) -> Floats:
        """What each offer would cost in each cell, shaped (cells, costs)."""
        return np.asarray(self.sums[..., COSTS].sum(1))

    @property
    def arm_scales(self) -> Floats:
        """The factors that turn each arm's sums into means."""
        totals = self.sums[..., ARM_WEIGHT].sum(0)
        return np.asarray(1 / np.where(totals, totals, 1))

    def has_amounts(self, treated: Sequence[int]) -> bool:
        """Returns whether the control or these arms have an outcome other than 0 and 1."""
        return bool(self.extremes[[0, *treated], -1].max() > 0)

    def typical_response(self, treated: Sequence[int]) -> float:
        """Returns a responder's revenue: the largest value, or the amounts' root mean square."""
        if not self.has_amounts(treated):
            return float(self.extremes[:, _VALUES].max())
        squared_weights = self.counts[:, :, 2, 1].sum()
        return float(np.sqrt(self.products[..., REVENUE, REVENUE].sum() / squared_weights))

    def support(self, treated: Sequence[int]) -> Support:
        """Returns the rows and the skew of revenue, in the control and the mean of these arms."""
        arms = [0, *treated]
        by_arm = self.counts.sum(0)
        of_treated = by_arm[list(treated)].sum(0)
        of_treated[2] *= len(treated)  # which divides their effective rows
        counts = np.hstack([by_arm[0], of_treated])
        highest, less_lowest, top_value, less_low_value, _ = self.extremes[arms].max(0)
        weight, revenue = self.sums[:, arms, IN_ARM].sum((0, 1))
        if not weight or (top_value == -less_low_value and not self.has_amounts(treated)):
            return Support.of_sums(counts, binary=True)
        mean = revenue / weight
        products = self.products[:, arms, IN_ARM, IN_ARM].sum((0, 1))
        squares = variance_of_sums(np.array([-mean, 1]), products)
        spread = (squares / products[ARM_WEIGHT, ARM_WEIGHT]) ** 0.5
        reach = max(highest - mean, less_lowest + mean) / spread if spread else 0.0
        return Support.of_sums(counts, binary=False, reach=reach)

    def group_errors(self, treated: Sequence[int]) -> GroupErrors | None:
        return self.groups and GroupErrors(self._group_weights, treated)

    def by_group(self, factors: Floats) -> Floats:
        """Returns each group's sums of `factors * columns`: in each arm's mean, then over all rows.

        `factors` are shaped as `sums`, and the result (groups, arms + 1).
        """
        assert self.groups
        slot, group, sums = self.groups
        terms = sums * factors.reshape(-1, sums.shape[1])[slot]
        n_groups = self.groups.n_groups
        places = group * self.n_arms + slot % self.n_arms
        in_arms = np.bincount(places, terms[:, IN_ARM].sum(1), n_groups * self.n_arms)
        in_all = np.bincount(group, terms[:, IN_ALL].sum(1), n_groups)
        return np.column_stack([in_arms.reshape(n_groups, -1), in_all])

    @cached_property
    def _group_weights(self) -> Floats:
        factors = np.zeros(self.sums.shape)
        factors[..., [ARM_WEIGHT, WEIGHT]] = 1
        return self.by_group(factors)

    def _groups_in(self, new_cells: Array) -> GroupSums | None:
        new_slots = new_cells[:, None] * self.n_arms + np.arange(self.n_arms)
        return self.groups and self.groups.moved(new_slots.ravel())


def _columns(rows: Rows, money: Money) -> Floats:  # (columns, n)
    weight = rows.weights()
    in_arm = arm_weight(rows)
    revenue = money.value * rows.net().outcome
    return np.vstack([in_arm, in_arm * revenue, weight, weight * money.cost_by_arm.T])


def _counts(rows: Rows, weight: Floats) -> Floats:  # (2, 3, n)
    terms = np.stack([np.ones(rows.n_rows), weight, weight**2 * per_copy(rows)])
    of_responders = terms * (rows.outcome != 0)
    return np.stack([terms - of_responders, of_responders])


def _extremes(rows: Rows, money: Money) -> Floats:  # (5, n)
    revenue = money.value * rows.net().outcome
    is_amount = (rows.outcome != 0) & (rows.outcome != 1)
    return np.stack([revenue, -revenue, money.value, -money.value, is_amount])


def _group_sums(rows: Rows, money: Money, slots: Array) -> GroupSums | None:
    if rows.groups is None or not rows.n_rows:
        return None
    groups = _core.buckets(rows.groups, MOST_GROUPS)
    so_far: list[GroupSums] = []
    for start in range(0, rows.n_rows, _GROUPED_CHUNK_ROWS):
        chunk = slice(start, start + _GROUPED_CHUNK_ROWS)
        columns = _columns(rows.take(chunk), money.take(chunk)).T
        entries = GroupSums(slots[chunk].astype(np.int64), groups[chunk], columns)
        so_far = [GroupSums.merged(*so_far, entries)]
    return so_far[0]
