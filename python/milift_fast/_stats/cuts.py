"""Points along a ranking whose rows are summed in blocks."""

import numpy as np

from .._inputs import Array
from .._results import Floats


class Cuts:
    """Each point takes whole blocks of rows, best first, and part of one."""

    def __init__(self, steps: Floats, fractions: Floats) -> None:
        """`steps` is how far along the axis each block goes, and `fractions` are of the whole."""
        reached, self.n_blocks = np.r_[0, steps.cumsum()], len(steps)
        self.axis = fractions * reached[-1]
        self.block = (reached.searchsorted(self.axis, "right") - 1).clip(max=len(steps) - 1)
        width, into = np.diff(reached)[self.block], self.axis - reached[self.block]
        self.part = np.divide(into, width, out=np.ones(len(width)), where=width > 0).clip(0, 1)

    def totals(self, by_block: Array, power: int = 1) -> Floats:
        """At each point, the sum over its rows, a shared row counting by its part to this power."""
        part = (self.part**power).reshape(-1, *[1] * (by_block.ndim - 1))
        before = np.concatenate([0 * by_block[:1], by_block.cumsum(0)])
        return np.asarray(before[self.block] + part * by_block[self.block])

    def share_of_blocks(self, point: int) -> Floats:
        """How much of each block a point contacts."""
        shares = np.zeros(self.n_blocks)
        shares[: self.block[point]], shares[self.block[point]] = 1, self.part[point]
        return shares


def local_slopes(axis: Floats, heights: Floats, at: Floats, reach: float = 0.05) -> Floats:
    """A cut-off moves with the sample, and each row that crosses it brings the marginal outcome.

    `reach` is the share of the whole axis that is looked at on each side of a point.
    """
    low, high = (at - reach * axis[-1]).clip(0), (at + reach * axis[-1]).clip(max=axis[-1])
    slope = (np.interp(high, axis, heights) - np.interp(low, axis, heights)) / (high - low)
    return np.where((at > 0) & (at < axis[-1]), slope, 0)  # the ends have no cut-off
