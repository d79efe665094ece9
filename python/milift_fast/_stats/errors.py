"""The one variance, for weights, groups and skew.

A row's influence is what it adds to an estimate's error, with its weight and its arm's sign.
The core, a tally and `RowErrors` each sum influences in their own way, and all end here.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs import require_share
from .._results import Estimate, Floats
from .groups import GroupErrors
from .intervals import band, estimate
from .support import Support


@dataclass(frozen=True)
class Errors:
    """Turns sums of influences into standard errors and intervals, for one set of rows.

    Attributes:
        groups: `None` for independent rows.
        notes: Why the intervals may not be trusted.
        response: What one responder is worth, for a figure that is not 0 when nobody responds.
    """

    support: Support
    groups: GroupErrors | None
    notes: tuple[str, ...]
    response: float = 0.0

    @classmethod
    def of(cls, support: Support, groups: GroupErrors | None) -> "Errors":
        """Returns the errors, with notes on too few responders or groups."""
        return cls(support, groups, support.notes() + (groups.notes() if groups else ()))

    @property
    def dof(self) -> float:
        """Student's degrees of freedom, which are infinite for independent rows."""
        return self.groups.dof if self.groups else math.inf

    def se(self, by_arm: Floats, *, rest: Any = 0.0, grouped: Any = None) -> Any:
        """Returns the standard error. Leading axes, such as a curve's points, are kept.

        Args:
            by_arm: The control's and the treated rows' sums of squared influences, shaped (..., 2).
            rest: What else independent rows add to the variance, such as their costs.
            grouped: With groups, `groups.variance` of the same influences.
        """
        variance = grouped if self.groups else by_arm[..., 0] + by_arm[..., 1] + rest
        return np.sqrt(np.maximum(variance, 0) + self.support.skew_surplus(by_arm))

    def estimate(self, value: float, se: float, level: float) -> Estimate:
        require_share("level", level)
        return estimate(value, se, level, self.notes, self.dof)

    def estimate_of_sums(
        self, value: float, by_arm: Floats, level: float, *, rest: float = 0.0, grouped: Any = None
    ) -> Estimate:
        """Returns one figure, with its cautious error too. The sums are those of `se`."""
        se = float(self.se(by_arm, rest=rest, grouped=grouped))
        result = self.estimate(value, se, level)
        if not (self.notes or self.groups):
            return result
        return replace(result, _cautious_se=self._cautious_se(value, se, by_arm))

    def _cautious_se(self, value: float, se: float, by_arm: Floats) -> float:
        """Returns an error that holds where the usual one is too small by luck.

        An arm with few responders hides its variance, so it is given the other arm's, as in a
        score test. So it is with groups, of which a few may hold all of an arm's responders.
        """
        counted = self.support.skew_surplus(by_arm)
        surplus = self.support.pooling_surplus(by_arm) - counted
        if self.groups and (of_rows := by_arm.sum() + counted):
            surplus *= max(se**2 / of_rows, 1)  # the design effect
        if self.notes and (sizes := [size for size in self.support.arm_sizes if size]):
            surplus += value**2 / sum(sizes)  # with no effect, the gap between arms is noise too
            surplus += (self.response / min(sizes)) ** 2  # one more responder
        return math.sqrt(se**2 + surplus)

    def band(self, values: Floats, se: Floats, level: float) -> tuple[Floats, Floats]:
        return band(values, se, level, self.dof)


def variance_of_sums(factors: Floats, products: Floats) -> Any:
    """Returns the sum of squared influences, where a row's influence is `factors @ columns`.

    `products` sums the rows' outer products of those columns. Leading axes are kept.
    """
    return np.einsum("...i,...ij,...j->...", factors, products, factors).clip(0)
