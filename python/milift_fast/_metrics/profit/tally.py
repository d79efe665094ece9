"""Sums from which a list's profit and its variance follow. They add up over batches of rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ... import _core, _inputs, _values
from ..._data import MOST_GROUPS, Rows, per_arm
from ..._inputs import Array
from ..._results import Estimate, Floats
from ..._stats import (
    MIN_AMOUNTS,
    MIN_RESPONDERS,
    GroupErrors,
    estimate,
    skew_surplus,
    variance_of_sums,
)
from .group_sums import GroupSums
from .results import Amount, Profit

_CHUNK_ROWS = 2**12
_GROUPED_CHUNK_ROWS = 2**19

# Which of a tally's six columns belong to the control's mean, and to the treated arm's.
ARM_COLUMNS = np.tile(np.eye(3)[:2], 2)


class Money(NamedTuple):
    """For each row: what one unit of its outcome is worth, and what contacting it costs."""

    value: Floats
    cost: Floats  # with a column for each treated arm, if there are several

    @classmethod
    def of(cls, value: Any, cost: Any, n_rows: int, arms: Sequence[Any] = (1,)) -> "Money":
        worth = np.broadcast_to(_values.money("value", value, n_rows), n_rows)
        return cls(worth, per_arm(_values.costs_by_arm(cost, n_rows, arms)))

    def take(self, rows: Array | slice) -> "Money":
        return Money(self.value[rows], self.cost[rows])


def mailing_rows(amount: Floats, weight: Floats, frequency_weights: bool = False) -> Rows:
    """A mailing is an experiment in which every row was treated."""
    arm = np.ones(len(amount), np.int8)
    return Rows(amount, arm, weight, frequency_weights=frequency_weights)


def profit_of(
    contact: Array, rows: Rows, money: Money, level: float, *, is_difference: bool = False
) -> Profit:
    """`contact` may hold a few fractions, or -1 for rows of a list that is subtracted."""
    shares = np.unique(contact)
    tally = Tally.of(rows, money, shares.searchsorted(contact), len(shares))
    return tally.profit(shares.astype(float), level, is_difference=is_difference)


@dataclass(frozen=True)
class Tally:
    """Sums by cell, a cell being rows that every list of interest treats alike.

    A row has six columns: its weight among control, treated and all rows, and then those times
    minus its revenue, its revenue and minus its cost. A list earns the treated mean of its revenue,
    less the control mean, less its cost.
    """

    sums: Floats  # (cells, 6)
    products: Floats  # (cells, 6, 6)
    responders: Floats  # (cells, arms, 2): their weights, and the squares of those
    n_amounts: Floats  # rows whose outcome is neither 0 nor 1
    extremes: Floats  # the highest revenue and value, and the same of their negatives
    groups: GroupSums | None = None

    @classmethod
    def empty(cls, n_cells: int) -> "Tally":
        by_cell = (np.zeros((n_cells, *shape)) for shape in [(6,), (6, 6), (2, 2), ()])
        return cls._of_cells(by_cell, np.full((2, 2), -np.inf), None)

    @classmethod
    def of(cls, rows: Rows, money: Money, cells: Array, n_cells: int) -> "Tally":
        """`cells` numbers each row's cell."""
        tally = cls.empty(n_cells)
        order = np.argsort(cells.astype(np.min_scalar_type(n_cells)), kind="stable")
        for start in range(0, len(order), _CHUNK_ROWS):
            chunk = order[start : start + _CHUNK_ROWS]
            present, firsts = np.unique(cells[chunk].astype(int), return_index=True)
            terms = _terms(rows.take(chunk), money.take(chunk))
            for total, term in zip(tally._by_cell, terms, strict=True):
                total[present] += np.moveaxis(np.add.reduceat(term, firsts, -1), -1, 0)
        for at, amounts in enumerate((money.value * rows.net().outcome, money.value)):
            tally.extremes[at] = amounts.max(initial=-np.inf), -amounts.min(initial=np.inf)
        return replace(tally, groups=_group_sums(rows, money, cells))

    @classmethod
    def _of_cells(cls, by_cell: Any, extremes: Floats, groups: GroupSums | None) -> "Tally":
        sums, products, responders, n_amounts = by_cell
        return cls(sums, products, responders, n_amounts, extremes, groups)

    @property
    def _by_cell(self) -> tuple[Floats, ...]:
        return self.sums, self.products, self.responders, self.n_amounts

    def __add__(self, other: "Tally") -> "Tally":
        grouped = [groups for groups in (self.groups, other.groups) if groups]
        return self._of_cells(
            map(np.add, self._by_cell, other._by_cell),
            np.maximum(self.extremes, other.extremes),
            GroupSums.merged(*grouped) if grouped else None,
        )

    def take(self, cells: Array) -> "Tally":
        """`cells` is a mask."""
        groups = self.groups and self.groups.take(cells)
        return self._of_cells((sums[cells] for sums in self._by_cell), self.extremes, groups)

    def pooled(self, n_cells: int) -> "Tally":
        """Each run of this many cells as one."""
        pooled = (sums.reshape(-1, n_cells, *sums.shape[1:]).sum(1) for sums in self._by_cell)
        groups = self.groups and self.groups._replace(cell=self.groups.cell // n_cells)
        return self._of_cells(pooled, self.extremes, groups)

    @cached_property
    def group_errors(self) -> GroupErrors | None:
        return self.groups and GroupErrors(self.groups.by_group()[:, :3])

    @property
    def dof(self) -> float:
        return self.group_errors.dof if self.group_errors else math.inf

    def surplus(self, variances: Floats, n_treated: int = 1) -> Any:
        """What skewed revenue adds to a variance, given each arm's part of it."""
        weights, products = self.sums[:, :2].sum(0), self.products.sum(0)
        if not weights.all() or not (self.n_amounts.any() or self.extremes[1].sum()):
            return 0.0
        mean = (self.sums[:, 4] - self.sums[:, 3]).sum() / weights.sum()
        squares = variance_of_sums(np.array([-mean, -mean, 0, -1, 1, 0]), products)
        spread = (squares / products[:2, :2].sum()) ** 0.5
        reach = (self.extremes[0] - [mean, -mean]).max() / spread if spread else 0.0
        return skew_surplus(variances, weights**2 / products.diagonal()[:2] / [1, n_treated], reach)

    @property
    def n_customers(self) -> float:
        return float(self.sums[:, 2].sum())

    @property
    def scale(self) -> Floats:
        """The factors that turn the columns' sums into means."""
        totals = self.sums[:, :3].sum(0)
        return np.tile(1 / np.where(totals, totals, 1), 2)

    def profit(self, contact: Floats, level: float, *, is_difference: bool = False) -> Profit:
        """`contact` is the share of each cell on the list; negative for a subtracted list."""
        _inputs.require_share("level", level)
        totals, notes = contact @ self.sums * self.scale, self.notes(contact != 0)
        share, means = float(totals[2]), totals[3:]
        # A row's influence, as factors on its columns.
        influence = np.hstack([np.tile(-means, (len(contact), 1)), np.outer(contact, np.ones(3))])

        def measured(value: float, influence: Floats) -> Estimate:
            factors = influence * self.scale
            if self.groups and self.group_errors:
                parts = self.groups.by_group(factors).reshape(-1, 2, 3).sum(1)
                variance = self.group_errors.variance(parts)
            else:
                variance = variance_of_sums(factors, self.products).sum()
            by_arm = variance_of_sums(factors * ARM_COLUMNS[:, None], self.products).sum(1)
            return estimate(value, (variance + self.surplus(by_arm)) ** 0.5, level, notes, self.dof)

        whole = Profit(**vars(measured(means.sum(), influence)), n_customers=self.n_customers)
        if is_difference:
            return whole
        per_contact = None
        if share:
            ratio = means.sum() / share
            influence[:, 2] -= ratio * (contact - share)
            per_contact = Amount(**vars(measured(ratio, influence / share)), unit="per contact")
        return replace(whole, n_contacts=float(contact @ self.sums[:, 2]), per_contact=per_contact)

    def notes(self, counted: Array) -> tuple[str, ...]:
        """Says if the cells that a profit rests on hold too few responders."""
        if not self.sums[counted, 2].any():
            return ()
        arms = {"treated": 1, "control": 0} if self.sums[:, 0].any() else {"mailed": 1}
        notes = (note for name, arm in arms.items() for note in self.thin(name, counted, arm))
        return (*notes, *(self.group_errors.notes() if self.group_errors else ()))

    def thin(self, name: str, counted: Array, arm: int, share: float = 1) -> Iterator[str]:
        """`share` is of the usual least number."""
        needed = round(share * (MIN_AMOUNTS if self.n_amounts.any() else MIN_RESPONDERS))
        weight, squares = self.responders[counted, arm].sum(0)
        if round(count := weight**2 / squares if squares else 0) < needed:
            yield (
                f"the {name} rows that this rests on hold too few responders ({count:.0f}) for "
                f"intervals and p-values to be trusted; they need about {needed}"
            )


def _columns(rows: Rows, money: Money) -> Floats:  # (6, n)
    weights, revenue = (
        np.vstack([rows.arm_weights(), rows.weights()]),
        money.value * rows.net().outcome,
    )
    return np.vstack([weights, weights * [-revenue, revenue, -money.cost]])


def _group_sums(rows: Rows, money: Money, cells: Array) -> GroupSums | None:
    if rows.groups is None or not rows.n_rows:
        return None
    groups, sums = _core.buckets(rows.groups, MOST_GROUPS), list[GroupSums]()
    for start in range(0, rows.n_rows, _GROUPED_CHUNK_ROWS):
        at = slice(start, start + _GROUPED_CHUNK_ROWS)
        columns = _columns(rows.take(at), money.take(at)).T
        sums = [GroupSums.merged(*sums, GroupSums(cells[at].astype(np.int64), groups[at], columns))]
    return sums[0]


def _terms(rows: Rows, money: Money) -> tuple[Floats, ...]:
    """What each row, on the last axis, adds to each field of a tally."""
    columns = _columns(rows, money)
    weights, weight = columns[:3], columns[2]
    # The factor on a row's squared influence: `w` independent copies vary `w` times less.
    per_copy = np.ones(rows.n_rows)
    if rows.frequency_weights:
        np.divide(1, weight, out=per_copy, where=weight > 0)
    responders = weights[:2] * (rows.outcome != 0)
    return (
        columns,
        (columns * per_copy)[:, None] * columns,
        np.stack([responders, responders**2 * per_copy], 1),
        1.0 * ((rows.outcome != 0) & (rows.outcome != 1)),
    )
