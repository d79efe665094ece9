"""The size of a test that has not been run yet, by the normal approximation."""

import math
from dataclasses import dataclass
from statistics import NormalDist


@dataclass(frozen=True, kw_only=True)
class PlannedTest:
    """All arms' outcomes have the control's `spread`, unless that is `None`, as for a rate.

    Attributes:
        shares: Of the arms, from the control on.
        inflation: The factor on the variance, for groups and a baseline.
    """

    mean: float
    spread: float | None
    shares: tuple[float, ...]
    power: float
    level: float
    inflation: float = 1.0

    def rows_for(self, difference: float) -> float:
        """In all arms, so that the smallest treated one has the power. Arms share out the level."""
        normal = NormalDist()
        tail = (1 - self.level) / (len(self.shares) - 1) / 2
        errors = normal.inv_cdf(1 - tail) + normal.inv_cdf(self.power)
        variance = self._variance(0) / self.shares[0]
        variance += self._variance(difference) / min(self.shares[1:])
        return errors**2 * variance * self.inflation / difference**2

    def smallest_rise(self, n_rows: float) -> float:
        """That these rows can show; infinite if a rate would have to pass 1."""
        if self.spread is not None:
            return math.sqrt(self.rows_for(1) / n_rows)
        low, high = 0.0, 1 - self.mean
        if self.rows_for(high) > n_rows:
            return math.inf
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (middle, high) if self.rows_for(middle) > n_rows else (low, middle)
        return high

    def _variance(self, difference: float) -> float:
        rate = self.mean + difference
        return rate * (1 - rate) if self.spread is None else self.spread**2


def design_effect(mean_size: float, variation: float, correlation: float) -> float:
    """Of groups, given their sizes' coefficient of variation and the intraclass correlation."""
    return 1 + ((1 + variation**2) * mean_size - 1) * correlation
