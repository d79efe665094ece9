"""Sums from which a list's profit and its variance follow. They add up over batches of rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._data import Rows
from .._inference import MIN_AMOUNTS, MIN_RESPONDERS, estimate, variance_of_sums
from .._inputs import Array
from .._results import Estimate, Floats
from .results import Amount, Profit

_CHUNK_ROWS = 2**12


class Money(NamedTuple):
    """For each row: what one unit of its outcome is worth, and what contacting it costs."""

    value: Floats
    cost: Floats

    @classmethod
    def of(cls, value: ArrayLike | None, cost: ArrayLike | None, n_rows: int) -> "Money":
        amounts = _values.money("value", value, n_rows), _values.costs(cost, n_rows)
        return cls._make(np.broadcast_to(amount, n_rows) for amount in amounts)

    def take(self, rows: Array) -> "Money":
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

    A row has six columns: its weight among treated, control and all rows, and then those times
    its revenue, minus its revenue and minus its cost. A list earns the treated mean of its revenue,
    less the control mean, less its cost.
    """

    sums: Floats  # (cells, 6)
    products: Floats  # (cells, 6, 6)
    responders: Floats  # (cells, arms, 2): their weights, and the squares of those
    n_amounts: Floats  # rows whose outcome is neither 0 nor 1

    @classmethod
    def empty(cls, n_cells: int) -> "Tally":
        return cls(*(np.zeros((n_cells, *shape)) for shape in [(6,), (6, 6), (2, 2), ()]))

    @classmethod
    def of(cls, rows: Rows, money: Money, cells: Array, n_cells: int) -> "Tally":
        """`cells` numbers each row's cell."""
        tally = cls.empty(n_cells)
        order = np.argsort(cells.astype(np.min_scalar_type(n_cells)), kind="stable")
        for start in range(0, len(order), _CHUNK_ROWS):
            chunk = order[start : start + _CHUNK_ROWS]
            present, firsts = np.unique(cells[chunk].astype(int), return_index=True)
            terms = _terms(rows.take(chunk), money.take(chunk))
            for total, term in zip(vars(tally).values(), terms, strict=True):
                total[present] += np.moveaxis(np.add.reduceat(term, firsts, -1), -1, 0)
        return tally

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(np.add, vars(self).values(), vars(other).values()))

    def take(self, cells: Array) -> "Tally":
        return Tally(*(sums[cells] for sums in vars(self).values()))

    def pooled(self, n_cells: int) -> "Tally":
        """Each run of this many cells as one."""
        fields = vars(self).values()
        return Tally(*(sums.reshape(-1, n_cells, *sums.shape[1:]).sum(1) for sums in fields))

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
            variance = variance_of_sums(influence * self.scale, self.products).sum()
            return estimate(float(value), float(variance) ** 0.5, level, notes)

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
        notes, needed = [], MIN_AMOUNTS if self.n_amounts.any() else MIN_RESPONDERS
        arms = ["treated", "control"] if self.sums[:, 1].any() else ["mailed"]
        for name, (weight, squares) in zip(arms, self.responders[counted].sum(0), strict=False):
            count = weight**2 / squares if squares else 0
            if round(count) < needed:
                notes.append(
                    f"the {name} rows that this rests on hold too few responders ({count:.0f}) for "
                    f"intervals and p-values to be trusted; they need about {needed}"
                )
        return tuple(notes)


def _terms(rows: Rows, money: Money) -> tuple[Floats, ...]:
    """What each row, on the last axis, adds to each field of a tally."""
    control, treated = rows.arm_weights()
    weight, revenue = rows.weights(), money.value * rows.outcome
    weights = np.stack([treated, control, weight])
    columns = np.vstack([weights, weights * [revenue, -revenue, -money.cost]])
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
