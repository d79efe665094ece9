"""The cluster-robust (CR2) variance of a difference of means, after Bell and McCaffrey (2002)."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._data import MOST_GROUPS, require_two_groups
from .._results import Floats

MIN_GROUPS = 5
# A group's variance grows as its size if its rows are independent, and as the square if they are
# alike. This power held coverage at 93 to 97% over both kinds, for 40 groups of log-normal size.
_POWER = 1.3


def leverage_factor(share: Any) -> Any:
    """Returns the factor on the influence of a group that holds this share of a mean's weight.

    A group pulls the mean towards itself, and so hides part of its own error.
    """
    return 1 / np.sqrt(np.maximum(1 - share, 1e-9))


class GroupErrors:
    """The groups behind an estimate that adds and subtracts weighted means.

    Args:
        weights: Each group's weight in each mean, shaped (groups, means). The control is first.
        treated: The means that are compared with the first. The one with the fewest groups sets
            the degrees of freedom and the notes.

    Attributes:
        shares: Each group's share of each mean's weight.
        factors: The leverage correction for each of those.
    """

    def __init__(self, weights: Floats, treated: Sequence[int] = (1,)) -> None:
        totals = weights.sum(0)
        self.shares = weights / np.where(totals, totals, 1)
        self.factors = leverage_factor(self.shares)
        self._concentration = np.square(self.shares).sum(0)  # one over a mean's effective groups
        self._compared = {"control": 0} if totals[0] else {}
        if treated := [mean for mean in treated if totals[mean]]:
            self._compared["treated"] = max(treated, key=lambda mean: self._concentration[mean])

    def variance(self, sums: Floats, groups: slice = slice(None)) -> Any:
        """Returns the variance, from sums of influences shaped (..., groups, means).

        With `groups`, the sums are of those groups alone, and the result is their part.
        """
        return np.square((sums * self.factors[groups]).sum(-1)).sum(-1)

    @cached_property
    def dof(self) -> float:
        """Satterthwaite's degrees of freedom, less one for each compared mean."""
        variances = (self.shares[:, list(self._compared.values())] ** _POWER).sum(1)
        n_groups = variances.sum() ** 2 / np.square(variances).sum()
        return max(float(n_groups) - len(self._compared), 1.0)

    @property
    def n_groups(self) -> int:
        """How many there are; 0 if so many that some may have been pooled."""
        count = int(np.count_nonzero(self.shares.any(1)))
        return count if count < MOST_GROUPS // 8 else 0

    @property
    def n_effective(self) -> float:
        """One over the groups' mean leverage, for influences that come already squared."""
        return 1 / float(self._concentration[list(self._compared.values())].mean())

    def require_two(self) -> Self:
        require_two_groups(np.count_nonzero(self.shares[:, :2], axis=0))
        return self

    def notes(self) -> tuple[str, ...]:
        counts = {arm: 1 / self._concentration[mean] for arm, mean in self._compared.items()}
        return tuple(
            f"the {arm} arm has too few groups ({count:.0f}, once their sizes are counted) for "
            f"intervals and p-values to be trusted; they need about {MIN_GROUPS}"
            for arm, count in counts.items()
            if round(count) < MIN_GROUPS
        )
