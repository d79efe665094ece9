"""How many rows an interval needs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._data import Rows
from .._results import Floats
from .skew import skew_surplus

# Skewed amounts need more rows than 0/1 outcomes before their mean is nearly normal.
MIN_RESPONDERS = 30
MIN_AMOUNTS = 100


class Support(NamedTuple):
    """What a result rests on. Lists go: control zeros, control responders, then treated's."""

    rows: list[int]
    effective_rows: list[float]
    binary: bool
    reach: float = 0.0  # of the most extreme outcome from the mean, in standard deviations

    @classmethod
    def of(cls, batches: Iterable[Rows], reach: float) -> "Support":
        sums, is_binary = np.zeros((3, 4)), True
        for rows in batches:
            tags, weight = 2 * (rows.arm != 0) + (rows.outcome != 0), rows.arm_weights().sum(0)
            copies = rows.weights().clip(1e-300) if rows.frequency_weights else 1
            sums += [np.bincount(tags, term, 4) for term in (None, weight, weight**2 / copies)]
            is_binary &= rows.is_binary
        effective = sums[1] ** 2 / np.where(sums[2], sums[2], 1)
        return cls(sums[0].astype(int).tolist(), effective.tolist(), is_binary, reach)

    @property
    def n_rows(self) -> int:
        """A row counts as often as it was seen."""
        return max(sum(self.rows), round(sum(self.effective_rows)))

    @property
    def may_be_dominated(self) -> bool:
        """Whether it is worth a pass to look for a few rows that hold most of the variance."""
        pairs = zip(self.effective_rows, self.rows, strict=True)
        smaller = min(sum(self.effective(arm)) for arm in ("control", "treated"))
        is_extreme = not self.binary and 20 * self.reach**2 > smaller
        return is_extreme or any(effective < 0.6 * count for effective, count in pairs)

    def surplus(self, variances: Floats) -> Any:
        """What skewed amounts add to a variance, given each arm's part of it."""
        arms = [sum(self.effective(arm)) for arm in ("control", "treated")]
        return 0.0 if self.binary else skew_surplus(variances, arms, self.reach)

    def effective(self, arm: str) -> list[float]:
        """The arm's effective rows without a response, and with one."""
        return self.effective_rows[2:] if arm == "treated" else self.effective_rows[:2]

    def notes(self) -> tuple[str, ...]:
        notes = []
        for arm in ("treated", "control"):
            zeros, responders = self.effective(arm)
            count, what, needed = responders, "non-zero outcomes", MIN_AMOUNTS
            if self.binary:
                count, needed = min(zeros, responders), MIN_RESPONDERS
                what = "responders" if responders <= zeros else "non-responders"
            if round(count) < needed:
                weighted = "" if self.effective_rows == self.rows else " once weights are counted"
                notes.append(
                    f"the {arm} arm has too few {what} ({count:.0f}{weighted}) for intervals and "
                    f"p-values to be trusted; they need about {needed}"
                )
        return tuple(notes)
