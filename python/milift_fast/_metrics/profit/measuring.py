"""What any list does to any outcome, from each row's influence. The rows are in memory."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._data import Rows
from ..._results import Estimate, Floats
from ..._stats import LEVEL, RowErrors, arm_weight, margin


@dataclass(frozen=True, eq=False)
class Measured:
    """A figure per customer, with each row's influence on it. Figures add and subtract."""

    value: float
    influences: Floats

    def __add__(self, other: "Measured") -> "Measured":
        return Measured(self.value + other.value, self.influences + other.influences)

    def __sub__(self, other: "Measured") -> "Measured":
        return self + other.times(-1)

    def times(self, factor: float) -> "Measured":
        return Measured(factor * self.value, factor * self.influences)


class Measurer:
    """Every row must have a weight above 0."""

    def __init__(self, rows: Rows, *, is_normalised: bool = True) -> None:
        """Without `is_normalised`, an arm's weights need not stand for all customers."""
        self.rows = rows
        self._arm = rows.arm.astype(np.intp)
        self._shares = rows.weights() / rows.weights().sum()
        self._is_normalised = is_normalised
        weight = arm_weight(rows)
        totals = (
            np.bincount(self._arm, weight)[self._arm] if is_normalised else rows.weights().sum()
        )
        self._in_arm = weight / totals
        self._errors = RowErrors(rows.any_against_none(), 1)

    def effect(self, given: Floats, outcome: Floats) -> Measured:
        """Of a list that gives each row this much of each treated arm, against no contact."""
        return self.sum_of_arms(np.column_stack([-given.sum(1), given]), outcome)

    def sum_of_arms(self, factors: Floats, outcome: Floats) -> Measured:
        """The mean of each row's outcomes in all arms times its factors, which sum to 0."""
        # Counted from its mean, so that luck in who got which arm is not multiplied by its level.
        centred = outcome - self.mean(outcome).value
        terms = factors[np.arange(len(outcome)), self._arm] * centred * self._in_arm
        means = np.bincount(self._arm, terms)
        if self._is_normalised:
            return Measured(float(means.sum()), terms - self._in_arm * means[self._arm])
        return Measured(float(means.sum()), terms - self._shares * means.sum())

    def mean(self, values: Any) -> Measured:
        """Of what is known for every row, whatever its arm."""
        value = float(np.sum(self._shares * values))
        return Measured(value, self._shares * (values - value))

    def estimate(self, figure: Measured) -> Estimate:
        return self._errors.estimate(figure.value, figure.influences, LEVEL)

    def ratio(self, top: Measured, bottom: Measured) -> Estimate:
        """With Fieller's interval, which is unbounded unless the bottom is clear of 0."""
        if not bottom.value:
            return Estimate(math.nan, math.inf, -math.inf, math.inf, 1.0)
        value = top.value / bottom.value
        rest = top - bottom.times(value)
        by_delta = self.estimate(Measured(value, rest.influences / abs(bottom.value)))
        squared = margin(1, LEVEL, by_delta.dof) ** 2
        # The quadratic is in the distance from the value, over the bottom squared.
        scale = bottom.value**2
        a = 1 - squared * self._errors.covariance(bottom.influences, bottom.influences) / scale
        b = squared * self._errors.covariance(rest.influences, bottom.influences) / scale
        low, high = -math.inf, math.inf
        if a > 0:
            reach = (b**2 + a * squared * by_delta.se**2) ** 0.5
            low, high = value + (-b - reach) / a, value + (-b + reach) / a
        return replace(by_delta, low=low, high=high, p_value=self.estimate(top).p_value)
