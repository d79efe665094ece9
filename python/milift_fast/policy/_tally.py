"""Sums from which a list's profit and its variance follow. They add up over batches of rows."""

from dataclasses import dataclass, replace

import numpy as np

from .. import _inputs
from .._inputs import Array
from .._metrics._source import MIN_AMOUNTS, MIN_RESPONDERS
from .._results import Estimate, Floats
from ._results import Amount, Profit


@dataclass(frozen=True)
class Tally:
    """Sums by cell, a cell being rows that every list of interest treats alike.

    A row has six columns: its weight among treated, control and all rows, and then those times
    its revenue, minus its revenue and minus its cost.
    """

    sums: Floats  # (cells, 6)
    products: Floats  # (cells, 6, 6)
    responders: Floats  # (cells, arms, 2): their weights, and the squares of those
    n_amounts: Floats  # rows whose outcome is neither 0 nor 1

    @classmethod
    def empty(cls, n_cells: int) -> "Tally":
        return cls(*(np.zeros((n_cells, *shape)) for shape in [(6,), (6, 6), (2, 2), ()]))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(np.add, vars(self).values(), vars(other).values()))

    def take(self, cells: Array) -> "Tally":
        return Tally(*(own[cells] for own in vars(self).values()))

    def pooled(self, n_cells: int) -> "Tally":
        """Each run of this many cells as one."""
        fields = vars(self).values()
        return Tally(*(own.reshape(-1, n_cells, *own.shape[1:]).sum(1) for own in fields))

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

        def estimate(value: float, influence: Floats) -> Estimate:
            factors = influence * self.scale
            variance = np.einsum("ci,cij,cj->", factors, self.products, factors)
            return Estimate._of(float(value), max(float(variance), 0) ** 0.5, level, notes)

        whole = Profit(**vars(estimate(means.sum(), influence)), n_customers=self.n_customers)
        if is_difference:
            return whole
        per_contact = None
        if share:
            ratio = means.sum() / share
            influence[:, 2] -= ratio * (contact - share)
            per_contact = Amount(**vars(estimate(ratio, influence / share)), unit="per contact")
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
