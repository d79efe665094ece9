"""Weighs held-out predictions of an effect by how well they explain its noisy scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array
from .._models import Formula
from .._results import Floats, Result, aligned, interval_title
from .._stats import LEVEL, band, variance

CONSTANT = "constant"

_N_DRAWS = 300
_ROUNDING = 1e-7
_LEVEL_ERRORS = 2.0
_SPREAD_ERRORS = 2.5  # the weights are fitted, so their gain is flattered
_LEAST_SCALE = 1e-3  # which keeps the order of the rows


class Target(NamedTuple):
    """A loss is the weighted mean of the squared differences from `scores`."""

    scores: Floats
    weight: Floats
    groups: Array | None

    def mean(self, terms: Floats) -> tuple[float, float]:
        """The weighted mean of `terms`, and its standard error."""
        shares = self.weight / self.weight.sum()
        mean = float(shares @ terms)
        return mean, float(variance(shares * (terms - mean), self.groups)) ** 0.5


class Blend(NamedTuple):
    """The effect is `constant * average + (predictions - centres) @ weights`."""

    weights: Floats
    centres: Floats
    constant: float
    average: float

    @classmethod
    def of(cls, predictions: Floats, fold: Array, target: Target) -> "Blend":
        """From held-out predictions, with a column for each member."""
        shares = target.weight / target.weight.sum()
        average, error = target.mean(target.scores)
        spreads = within_folds(predictions, fold, shares)
        scores = target.scores - average
        weights = np.zeros(spreads.shape[1])
        # A constant's rounding would get a huge weight.
        if (varies := spreads.std(0) > _ROUNDING * scores.std()).any():
            weights[varies] = _averaged_weights(spreads[:, varies], scores, shares)
        covariance, covariance_error = target.mean(spreads @ weights * scores)
        scale = _kept(covariance, covariance_error, _SPREAD_ERRORS)
        constant = _kept(abs(average), error, _LEVEL_ERRORS)
        return cls(
            weights=max(scale, _LEAST_SCALE) * weights,
            centres=shares @ predictions,
            constant=max(constant, scale),
            average=average,
        )

    def formula(self, members: Sequence[Formula]) -> Formula:
        """The blended effect, from the members' own."""
        level = Formula(float(self.constant * self.average - self.centres @ self.weights))
        return sum(map(Formula.scaled, members, self.weights), level)


def within_folds(predictions: Floats, fold: Array, shares: Floats) -> Floats:
    """Predictions less their fold's mean, which is learnt from the others and runs against it."""
    sums = np.column_stack([np.bincount(fold, shares * column) for column in predictions.T])
    return np.asarray(predictions - (sums / np.bincount(fold, shares)[:, None])[fold])


def _averaged_weights(spreads: Floats, scores: Floats, shares: Floats) -> Floats:
    """Non-negative least squares, averaged over the noise of the rows, so that ties are shared."""
    from scipy.optimize import nnls

    unit = scores.std() or 1.0  # the solver's tolerances are absolute
    spreads = spreads / unit
    scores = scores / unit
    gram = (spreads.T * shares) @ spreads
    fit = (shares * scores) @ spreads
    root = np.linalg.cholesky(gram + 1e-9 * gram.trace() * np.eye(len(fit)))

    def solved(fit: Floats) -> Any:
        return nnls(root.T, np.linalg.solve(root, fit))[0]

    influences = spreads * (shares * (scores - spreads @ solved(fit)))[:, None]
    random = np.random.default_rng(0)
    draws = random.multivariate_normal(
        fit, influences.T @ influences, _N_DRAWS, check_valid="ignore"
    )
    weights = np.mean([solved(draw) for draw in draws], 0)
    return np.asarray(weights if weights.any() else np.ones(len(fit)) / len(fit))


def _kept(value: float, error: float, n_errors: float) -> float:
    """The share to keep: none of what noise could explain, and nearly all of twice that."""
    return 1 - (n_errors * error / value) ** 4 if value > n_errors * error else 0.0


@dataclass(frozen=True, repr=False, eq=False)
class StackTable(Result):
    """Each member's held-out loss, and its weight.

    Attributes:
        excess: Its loss less the lowest one's, of which `low` to `high` is a paired 95% interval.
    """

    __module__ = "milift_fast.learners"

    member: tuple[str, ...]
    loss: Floats
    excess: Floats
    low: Floats
    high: Floats
    weight: Floats
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, names: list[str], predictions: Floats, fold: Array, target: Target, blend: Blend
    ) -> "StackTable":
        spreads = within_folds(predictions, fold, target.weight / target.weight.sum())
        effects = np.c_[spreads + blend.centres, np.full(len(fold), blend.average)]
        losses = np.square(target.scores[:, None] - effects).T
        means = np.average(losses, 1, target.weight)
        best = losses[means.argmin()]
        excess, error = np.transpose([target.mean(loss - best) for loss in losses])
        low, high = band(excess, error, LEVEL)
        weights = np.r_[blend.weights, blend.constant]
        return cls((*names, CONSTANT), means, excess, low, high, weights)

    def _columns(self) -> dict[str, Any]:
        return {"member": self.member} | super()._columns()

    def table_cells(self) -> list[list[str]]:
        cells = [["member", "loss", "less the best", interval_title(LEVEL), "weight"]]
        noise = float((self.high - self.low).max()) / 4
        for name, *figures, weight in zip(*self._columns().values(), strict=True):
            loss, excess, low, high = aligned(figures, noise)
            cells.append([name, loss, excess, f"{low} to {high}", f"{weight:.3f}"])
        return cells
