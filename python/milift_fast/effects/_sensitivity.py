"""How strong a hidden confounder would have to be (Chernozhukov, Cinelli and others 2022)."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import _inputs
from .._results import Floats, Result
from .._stats import margin
from ._sample import Sample


@dataclass(frozen=True, repr=False)
class Sensitivity(Result):
    """A confounder's strength is the share that it explains of what the features leave unexplained,
    in the outcome and in who was treated.

    Attributes:
        effect: The average effect.
        robustness_value: The strength, in both, that would take it to 0.
        robustness_value_of_limit: The same for its one-sided limit at the confidence `level`.
    """

    __module__ = "milift_fast.effects"

    effect: float
    robustness_value: float
    robustness_value_of_limit: float
    level: float
    notes: tuple[str, ...]
    _scale: float = field(compare=False)
    _covariance: Floats = field(compare=False)  # of the effect and the scale
    _dof: float = field(default=math.inf, compare=False)

    def bounds(
        self,
        outcome: float,
        treatment: float | None = None,
        *,
        rho: float = 1.0,
        level: float | None = None,
    ) -> tuple[float, float]:
        """The lowest and highest average effect that a confounder of this strength allows.

        Args:
            outcome: Its share of the outcome's remaining variance.
            treatment: Its share of the second moment of the true inverse propensities; by
                default the same.
            rho: How closely its two biases line up. 1 is the worst case.
            level: Also allow for noise, at this one-sided confidence.
        """
        treatment = outcome if treatment is None else treatment
        for name, share in (("outcome", outcome), ("treatment", treatment)):
            if share != 0:
                _inputs.require_share(name, share)
        if not -1 <= rho <= 1:
            raise ValueError(f"rho is {rho!r}; use a correlation, from -1 to 1")
        if level is not None:
            _inputs.require_share("level", level)
        size = abs(rho) * (outcome * treatment / (1 - treatment)) ** 0.5
        errors = 0 if level is None else margin(1, 2 * level - 1, self._dof)

        def end(side: int) -> float:
            factors = np.array([1, side * size])
            se = max(factors @ self._covariance @ factors, 0) ** 0.5
            return float(self.effect + side * (size * self._scale + errors * se))

        return end(-1), end(1)

    @property
    def sentence(self) -> str:
        return (
            f"the robustness value is {self.robustness_value:.1%}: a hidden confounder would take "
            "the average effect to 0 if it explained so much of what the features leave of both "
            "the treatment and the outcome"
        )

    def _columns(self) -> dict[str, Any]:
        return {name: [value] for name, value in self.to_dict().items() if name != "notes"}

    def table_cells(self) -> list[list[str]]:
        return [
            ["a hidden confounder would take", "to 0 if it explained"],
            [f"the average effect ({self.effect:,.4g})", f"{self.robustness_value:.1%}"],
            [f"its one-sided {self.level:.0%} limit", f"{self.robustness_value_of_limit:.1%}"],
        ]


def sensitivity_of(pair: Sample, level: float) -> Sensitivity:
    """Returns the bounds of DoubleML, with errors by the delta method."""
    from scipy.optimize import brentq

    propensity = pair.propensity
    inverse = np.where(pair.rows.arm, 1 / propensity, -1 / (1 - propensity))
    squares = pair.residual**2
    moments = 2 / (propensity * (1 - propensity)) - inverse**2
    if pair.mean(moments) <= 0:  # as poor propensities can make the unbiased form
        moments = inverse**2
    noise, moment = pair.mean(squares), pair.mean(moments)
    scale = (noise * moment) ** 0.5
    on_scale = pair.weight * (noise * (moments - moment) + moment * (squares - noise))
    on_scale /= 2 * scale or 1
    ate = pair.ate(level)
    crossed = pair.row_errors.covariance(pair.influences, on_scale)
    of_scale = pair.row_errors.covariance(on_scale, on_scale)
    covariance = np.array([[ate.se**2, crossed], [crossed, of_scale]])
    result = Sensitivity(ate.value, 0.0, 0.0, level, ate.notes, scale, covariance, ate.dof)

    def strength(level: float | None) -> float:
        def room(share: float) -> float:
            low, high = result.bounds(share, level=level)
            return low if ate.value > 0 else -high

        most = 1 - 1e-12
        if room(0) <= 0 or room(most) >= 0:
            return float(room(0) > 0)
        return float(brentq(room, 0, most))

    return replace(
        result, robustness_value=strength(None), robustness_value_of_limit=strength(level)
    )
