"""All that a model predicts for a choice under limits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._results import Floats


class Predicted(NamedTuple):
    """Effects have a column for each treated arm or dose, even if there is one.

    Attributes:
        others: The effects on its other outcomes, by name.
        baseline: The outcome without treatment. It has one column, but for its `misses`.
        misses: What held-out rows say that each of these falls short of the truth by.
    """

    uplift: Floats
    others: dict[str, Floats]
    baseline: Floats
    misses: "Predicted | None" = None

    def stacked(self) -> Floats:
        """Shaped (quantities, rows, arms)."""
        return np.array(np.broadcast_arrays(self.uplift, *self.others.values(), self.baseline))

    def like(self, stacked: Floats) -> "Predicted":
        uplift, *others, baseline = stacked
        return Predicted(uplift, dict(zip(self.others, others, strict=True)), baseline)

    def mapped(self, change: Callable[[Floats], Floats]) -> "Predicted":
        return self.like(np.array(list(map(change, self.stacked()))))


def learnt_misses(held_out: Predicted, scores: Predicted, weight: Floats) -> Floats:
    """Regresses each prediction's held-out error on all predictions for the same arm.

    Returns:
        Coefficients, shaped (arms, 1 + quantities, quantities), of which the first is a constant.
    """
    by_arm = []
    for x, truth in zip(held_out.stacked().T, scores.stacked().T, strict=True):
        centre = np.average(x, 0, weight)
        spread = x.std(0)
        spread[spread <= 1e-9 * np.abs(centre)] = np.inf
        z = (x - centre) / spread
        gram = np.einsum("i,ij,ik->jk", weight, z, z) + 0.01 * weight.sum() * np.eye(len(centre))
        slopes = np.linalg.solve(gram, np.einsum("i,ij,ik->jk", weight, z, truth - x))
        slopes /= spread[:, None]
        by_arm.append(np.vstack([np.average(truth - x, 0, weight) - centre @ slopes, slopes]))
    return np.array(by_arm)


def expected_misses(predicted: Predicted, coefficients: Floats) -> Predicted:
    slopes = np.einsum("qia,aqr->ria", predicted.stacked(), coefficients[:, 1:])
    return predicted.like(slopes + coefficients[:, 0].T[:, None])
