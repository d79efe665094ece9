"""Points along a ranking whose rows are summed in blocks."""

from typing import Any

import numpy as np

from .._inputs import Array
from .._results import Floats


class Cuts:
    """Each point takes whole blocks of rows, best first, and part of one.

    Args:
        steps: How far along the axis each block goes.
        fractions: Where the points lie, as shares of the whole axis.

    Attributes:
        axis: Where the points lie, in the unit of `steps`.
        block: The block that each point cuts.
        part: The share of that block that it takes.
    """

    def __init__(self, steps: Floats, fractions: Floats) -> None:
        reached = np.r_[0, steps.cumsum()]
        self.n_blocks = len(steps)
        self.axis = fractions * reached[-1]
        self.block = (reached.searchsorted(self.axis, "right") - 1).clip(max=len(steps) - 1)
        width = np.diff(reached)[self.block]
        taken = self.axis - reached[self.block]
        self.part = np.divide(taken, width, out=np.ones(len(width)), where=width > 0).clip(0, 1)

    def totals(self, by_block: Array, power: int = 1) -> Floats:
        """Returns the sum over each point's rows. A shared row counts by its part to this power."""
        part = (self.part**power).reshape(-1, *[1] * (by_block.ndim - 1))
        before = np.concatenate([0 * by_block[:1], by_block.cumsum(0)])
        return np.asarray(before[self.block] + part * by_block[self.block])

    def squares(self, products: Floats, if_taken: Floats, always: Floats) -> Floats:
        """Returns each point's sum of squared influences, shaped (points, ...).

        A row's influence is `(taken * if_taken + always) @ columns`, where `taken` is the share of
        it that the point takes.

        Args:
            products: Sums of the outer products of the rows' columns: (blocks, ..., c, c).
            if_taken: Shaped (points, ..., c), as is `always`.
        """

        def form(left: Floats, middle: Floats, right: Floats) -> Any:
            return np.einsum("...i,...ij,...j->...", left, middle, right)

        squares = (
            form(if_taken, self.totals(products, power=2), if_taken)
            + 2 * form(if_taken, self.totals(products), always)
            + form(always, products.sum(0), always)
        )
        return np.asarray(squares.clip(0))

    def share_of_blocks(self, point: int) -> Floats:
        """Returns how much of each block a point takes."""
        shares = np.zeros(self.n_blocks)
        shares[: self.block[point]] = 1
        shares[self.block[point]] = self.part[point]
        return shares


def local_slopes(axis: Floats, heights: Floats, points: Floats, reach: float = 0.05) -> Floats:
    """Returns a curve's slope around each point, over `reach` of the axis on each side.

    A cut-off moves with the sample, and each row that crosses it brings the marginal outcome.
    """
    low = (points - reach * axis[-1]).clip(0)
    high = (points + reach * axis[-1]).clip(max=axis[-1])
    slope = (np.interp(high, axis, heights) - np.interp(low, axis, heights)) / (high - low)
    return np.where((points > 0) & (points < axis[-1]), slope, 0)  # the ends have no cut-off
