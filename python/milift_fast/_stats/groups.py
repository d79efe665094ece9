"""The error of a difference of means whose rows share groups, after Bell and McCaffrey (2002)."""

from typing import Any

import numpy as np

from .._data import require_two_groups
from .._results import Floats

MIN_GROUPS = 5
# A group's variance grows as its size if its rows are independent, and as the square if they are
# alike. This power held coverage at 93 to 97% over both kinds, for 40 groups of log-normal size.
_POWER = 1.3


class GroupErrors:
    """A group pulls each mean towards itself and so hides part of its own error, which is put back.

    Attributes:
        shares: Each group's share of each mean's weight. The control's mean comes first.
        dof: Student's degrees of freedom.
    """

    def __init__(self, weights: Floats) -> None:  # (groups, means)
        totals = weights.sum(0)
        self.shares = weights / np.where(totals, totals, 1)
        self._factors = 1 / np.sqrt((1 - self.shares).clip(1e-9))
        self.dof = _degrees_of_freedom(self.shares[:, :2] if totals[0] else self.shares[:, 1:2])

    def variance(self, parts: Floats, groups: slice = slice(None)) -> Any:
        """`parts` are sums of signed influences, shaped (..., groups, means)."""
        return np.square((parts * self._factors[groups]).sum(-1)).sum(-1)

    def require_two(self) -> "GroupErrors":
        require_two_groups(np.count_nonzero(self.shares[:, :2], axis=0))
        return self

    def notes(self) -> tuple[str, ...]:
        squares = np.square(self.shares[:, :2]).sum(0)
        return tuple(
            f"the {arm} arm has too few groups ({1 / total:.0f}, once their sizes are counted) for "
            f"intervals and p-values to be trusted; they need about {MIN_GROUPS}"
            for arm, total in zip(("control", "treated"), squares, strict=True)
            if total and round(1 / total) < MIN_GROUPS
        )


def _degrees_of_freedom(shares: Floats) -> float:
    """Satterthwaite's, less one for each mean."""
    variances = (shares**_POWER).sum(1)
    n_groups = variances.sum() ** 2 / np.square(variances).sum()
    return max(float(n_groups) - shares.shape[1], 1.0)
