"""What an interval rests on: how many rows and responders, and how skewed their amounts are."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._data import Rows, inverse_propensity
from .._results import Floats

# Skewed amounts need more rows than 0/1 outcomes before their mean is nearly normal.
MIN_RESPONDERS = 30
MIN_AMOUNTS = 100

_MIN_REACH = 4.0
_MIN_SHARE_OF_VARIANCE = 0.1


def arm_weight(rows: Rows) -> Floats:
    """Returns what each row counts for in its own arm's mean: its weight, over its propensity."""
    if rows.propensity is None:
        return rows.weights()
    propensity = np.asarray(rows.propensity, np.float64)
    return np.asarray(rows.weights() * inverse_propensity(rows.arm, propensity))


def per_copy(rows: Rows) -> Floats | float:
    """Returns the factor on a row's squared influence: `w` independent copies vary less."""
    if not rows.frequency_weights:
        return 1.0
    copies = rows.weights()
    return np.divide(1, copies, out=np.ones(rows.n_rows), where=copies > 0)


def effective_count(weights: Any, squares: Any) -> Any:
    """Returns Kish's effective sample size, from the sums of weights and of their squares."""
    return weights**2 / np.where(squares, squares, 1)


class Support(NamedTuple):
    """Counts of rows, by tag: control zeros, control responders, treated zeros, treated responders.

    Attributes:
        binary: Whether every outcome is 0 or 1.
        reach: How many standard deviations the most extreme outcome lies from the mean.
    """

    rows: list[int]
    effective_rows: list[float]
    binary: bool
    reach: float = 0.0

    @classmethod
    def of(cls, batches: Iterable[Rows], reach: float) -> "Support":
        sums = np.zeros((3, 4))
        binary = True
        for rows in batches:
            tags = 2 * (rows.arm != 0) + (rows.outcome != 0)
            weight = arm_weight(rows)
            squares = weight**2 * per_copy(rows)
            sums += [np.bincount(tags, term, 4) for term in (None, weight, squares)]
            binary &= rows.is_binary
        return cls.of_sums(sums, binary=binary, reach=reach)

    @classmethod
    def of_sums(cls, sums: Floats, *, binary: bool, reach: float = 0.0) -> "Support":
        """`sums` holds each tag's rows, weights and squared weights, shaped (3, 4)."""
        counts, weights, squares = sums
        effective = effective_count(weights, squares)
        return cls(counts.astype(int).tolist(), effective.tolist(), binary, reach)

    @property
    def n_rows(self) -> int:
        """A row counts as often as it was seen."""
        return max(sum(self.rows), round(sum(self.effective_rows)))

    @property
    def arm_sizes(self) -> tuple[float, float]:
        """The effective rows of the control, and of the treated arm."""
        return sum(self.effective("control")), sum(self.effective("treated"))

    @property
    def may_be_dominated(self) -> bool:
        """Whether it is worth a pass to look for a few rows that hold most of the variance."""
        pairs = zip(self.effective_rows, self.rows, strict=True)
        smaller = min(self.arm_sizes)
        is_extreme = not self.binary and 20 * self.reach**2 > smaller
        return is_extreme or any(effective < 0.6 * count for effective, count in pairs)

    def effective(self, arm: str) -> list[float]:
        """Returns the arm's effective rows without a response, and with one."""
        return self.effective_rows[2:] if arm == "treated" else self.effective_rows[:2]

    def skew_surplus(self, by_arm: Floats) -> Any:
        """Returns what a variance gains if both arms' rows are taken to vary alike, or else 0.

        A small arm often misses its own tail, so its error is too small just when its mean is off.
        This applies only if one more row as extreme as the most extreme seen would add a tenth to
        the smaller arm's variance. `by_arm` has each arm's variance on its last axis.
        """
        control, treated = self.arm_sizes
        reach = min(self.reach, (control + treated) ** 0.5)  # beyond which only weights can take it
        could_matter = 0 < _MIN_SHARE_OF_VARIANCE * min(control, treated) < reach**2
        if self.binary or reach < _MIN_REACH or not could_matter:
            return 0.0
        return self.pooling_surplus(by_arm)

    def pooling_surplus(self, by_arm: Floats) -> Any:
        """Returns what a variance gains if each arm's rows vary as the other's do, or else 0."""
        control, treated = self.arm_sizes
        if not (control and treated):
            return 0.0
        pooled = by_arm[..., 0] * control / treated + by_arm[..., 1] * treated / control
        return np.maximum(pooled - by_arm.sum(-1), 0)

    def notes(self) -> tuple[str, ...]:
        notes = []
        for arm in ("treated", "control"):
            zeros, responders = self.effective(arm)
            if self.binary:
                count = min(zeros, responders)
                what = "responders" if responders <= zeros else "non-responders"
            else:
                count = responders
                what = "non-zero outcomes"
            needed = MIN_RESPONDERS if self.binary else MIN_AMOUNTS
            if round(count) < needed:
                weighted = "" if self.effective_rows == self.rows else " once weights are counted"
                notes.append(
                    f"the {arm} arm has too few {what} ({count:.0f}{weighted}) for intervals and "
                    f"p-values to be trusted; they need about {needed}"
                )
        return tuple(notes)
