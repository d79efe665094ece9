"""The one variance, for weights, groups and skew.

A row's influence is what it adds to an estimate's error, with its weight and its arm's sign.
The core, a tally and `RowErrors` each sum influences in their own way, and all end here.
"""

import math
from dataclasses import dataclass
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
    """

    support: Support
    groups: GroupErrors | None
    notes: tuple[str, ...]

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

    def band(self, values: Floats, se: Floats, level: float) -> tuple[Floats, Floats]:
        return band(values, se, level, self.dof)


def variance_of_sums(factors: Floats, products: Floats) -> Any:
    """Returns the sum of squared influences, where a row's influence is `factors @ columns`.

    `products` sums the rows' outer products of those columns. Leading axes are kept.
    """
    return np.einsum("...i,...ij,...j->...", factors, products, factors).clip(0)
