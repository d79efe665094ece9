"""How strong a hidden confounder would have to be (Chernozhukov, Cinelli and others 2022)."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy.optimize import brentq

from .. import _inputs
from .._results import Floats, Result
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
        errors = 0 if level is None else NormalDist().inv_cdf(level)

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


def sensitivity_of(
    scores: Floats, residual: Floats, chance: Floats, sample: Sample, level: float
) -> Sensitivity:
    inverse = np.where(sample.rows.arm, 1 / chance, -1 / (1 - chance))
    squares, moments = residual**2, 2 / (chance * (1 - chance)) - inverse**2
    if sample.mean(moments) <= 0:  # as poor propensities can make the unbiased form
        moments = inverse**2
    effect, noise, moment = map(sample.mean, (scores, squares, moments))
    scale = (noise * moment) ** 0.5
    on_scale = (noise * (moments - moment) + moment * (squares - noise)) / (2 * scale or 1)
    parts = sample.by_unit(sample.weight[:, None] * np.column_stack([scores - effect, on_scale]))
    result = Sensitivity(effect, 0.0, 0.0, level, sample.notes, scale, parts.T @ parts)

    def strength(level: float | None) -> float:
        def room(share: float) -> float:
            low, high = result.bounds(share, level=level)
            return low if effect > 0 else -high

        most = 1 - 1e-12
        if room(0) <= 0 or room(most) >= 0:
            return float(room(0) > 0)
        return float(brentq(room, 0, most))

    return replace(
        result, robustness_value=strength(None), robustness_value_of_limit=strength(level)
    )
