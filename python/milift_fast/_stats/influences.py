"""The one variance, for estimates that have each row's influence at hand."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._data import Rows, n_buckets, numbered
from .._inputs import Array, is_binary
from .._results import Estimate, Floats
from .errors import Errors
from .groups import GroupErrors
from .support import Support, arm_weight, per_copy

_N_SIDES = 3


class RowErrors:
    """Sums rows' influences on a comparison of one treated arm with the control.

    Args:
        rows: Every one has a weight above 0.
        cautions: Notes to put before those on too few responders or groups.

    Attributes:
        side: For each row, 0 in the control, 1 in the treated arm, and 2 in any other arm.
        group: Each row's, numbered from 0 and pooled as in the core; `None` without groups.
        leverage_factors: The correction of each row's influence, for its group and side.
    """

    def __init__(self, rows: Rows, arm: int, cautions: tuple[str, ...] = ()) -> None:
        self.side = 2 * (rows.arm != 0) - (rows.arm == arm)
        self._per_copy = per_copy(rows)
        self.group: Array | None = None
        self.leverage_factors: Floats = np.broadcast_to(1.0, rows.n_rows)
        weight = arm_weight(rows)
        groups = None
        if rows.groups is not None:
            ids = numbered(rows.groups)
            self.group = _core.buckets(ids, n_buckets(ids))
            # Other arms' rows enter only through a mean over all rows.
            in_means = weight * (self.side == 0), weight * (self.side == 1), rows.weights()
            groups = GroupErrors(np.column_stack([np.bincount(self.group, w) for w in in_means]))
            self.leverage_factors = groups.factors[self.group, self.side]
        errors = Errors.of(self._support(rows, weight), groups)
        self.errors = replace(errors, notes=cautions + errors.notes)

    def estimate(
        self, value: float, influences: Floats, level: float, corrected: Floats | None = None
    ) -> Estimate:
        """Returns the value with its interval.

        `corrected` are the influences times their leverage factors, if those are not this
        object's, as in a difference of two segments.
        """
        squares = self.products(influences, influences)[0]
        grouped = None
        if self.group is not None:
            corrected = influences * self.leverage_factors if corrected is None else corrected
            grouped = np.square(np.bincount(self.group, corrected)).sum()
        return self.errors.estimate_of_sums(
            value, squares[:2], level, rest=squares[2], grouped=grouped
        )

    def covariance(self, first: Floats, second: Floats) -> float:
        """Returns the covariance of two estimates from their influences, with no skew surplus."""
        if self.group is None:
            return float(self.products(first, second).sum())
        sums = [np.bincount(self.group, one * self.leverage_factors) for one in (first, second)]
        return float(np.einsum("i,i", sums[0], sums[1]))

    def products(self, first: Floats, second: Floats, block: Array | int = 0) -> Floats:
        """Returns the sums of `first * second` over independent rows, shaped (blocks, sides)."""
        size = (int(np.max(block)) + 1) * _N_SIDES
        sums = np.bincount(block * _N_SIDES + self.side, first * second * self._per_copy, size)
        return np.asarray(sums, np.float64).reshape(-1, _N_SIDES)

    def _support(self, rows: Rows, weight: Floats) -> Support:
        compared = slice(None) if rows.n_arms == 2 else self.side < 2
        squares = (weight**2 * self._per_copy)[compared]
        weight, outcome = weight[compared], rows.outcome[compared]
        tags = 2 * self.side[compared] + (outcome != 0)
        sums = np.array([np.bincount(tags, term, 4) for term in (None, weight, squares)], float)
        if is_binary(outcome):
            return Support.of_sums(sums, binary=True)
        net = rows.net().outcome[compared]
        deviations = net - np.average(net, weights=weight)
        spread = np.average(deviations**2, weights=squares) ** 0.5
        reach = np.abs(deviations).max() / spread if spread else 0.0
        return Support.of_sums(sums, binary=False, reach=float(reach))


def variance(
    influences: Floats, groups: Array | None = None, weights: Floats | None = None
) -> float:
    """Returns the variance of one mean over all rows, from their weighted, centred influences.

    `weights` set each group's leverage; by default, its number of rows does.
    """
    if groups is None:
        return float(np.square(influences).sum())
    group = np.unique(groups, return_inverse=True)[1]
    sizes, sums = (np.bincount(group, term).astype(np.float64) for term in (weights, influences))
    return float(GroupErrors(sizes[:, None], treated=()).variance(sums[:, None]))
