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
        errors: The standard error of each one's mean in the test, which no held-out row reveals.
    """

    uplift: Floats
    others: dict[str, Floats]
    baseline: Floats
    misses: "Predicted | None" = None
    errors: "Predicted | None" = None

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
        An array shaped (arms, 2 + quantities, quantities): the mean miss's standard error, the
        constant, and the slopes.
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
        mean = np.average(truth - x, 0, weight)
        error = np.linalg.norm(weight[:, None] * (truth - x - mean), axis=0) / weight.sum()
        by_arm.append(np.vstack([error, mean - centre @ slopes, slopes]))
    return np.array(by_arm)


def expected_misses(predicted: Predicted, learnt: Floats) -> tuple[Predicted, Predicted]:
    """The `misses` and the `errors`, from what `learnt_misses` gave."""
    slopes = np.einsum("qia,aqr->ria", predicted.stacked(), learnt[:, 2:])
    errors = np.broadcast_to(learnt[:, 0].T[:, None], slopes.shape)
    return predicted.like(slopes + learnt[:, 1].T[:, None]), predicted.like(errors)
