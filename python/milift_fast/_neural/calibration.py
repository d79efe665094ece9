"""Judges predicted effects by rows that the network was not trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data import Rows, inverse_propensity
from .._inference import variance
from .._inputs import Array
from .._serving import Calibration, Scaling, raw_predictor
from ..nn import Batch, Network, as_array
from .validation import held_out_predictions

_SLOPES = np.linspace(0, 3, 121)
# Before the data speak, an unreal pattern is as likely as a real one of about the right size.
# Early stopping leaves real ones a little small.
_LOG_PRIOR = -2 * (_SLOPES - 1.1) ** 2
_LOG_PRIOR[0] = np.log(np.exp(_LOG_PRIOR[1:]).sum())


def held_out_effects(network: Network, batch: Batch) -> tuple[Array, Array]:
    """Each row's predicted effect less its fold's mean, and its doubly robust score.

    A fold's mean runs against that fold's own outcomes. A score is noisy, but its expectation is
    the row's true effect.
    """
    treated, control = network._expected(
        held_out_predictions(network, batch).cpu().double()
    ).numpy()
    rows, effect = batch.rows(), treated - control
    weight, is_treated = rows.weights(), rows.arm == 1
    fold = np.zeros(rows.n_rows, int) if batch.fold is None else batch.fold.cpu().numpy()
    totals, weights = np.bincount(fold, weight * effect), np.bincount(fold, weight)
    chance = _treated_share(rows) if rows.propensity is None else rows.propensity
    residual = np.where(is_treated, rows.outcome - treated, control - rows.outcome)
    scores = effect + residual * inverse_propensity(rows.arm, np.asarray(chance, np.float64))
    return effect - (totals / np.where(weights, weights, 1))[fold], scores


def _dot(left: Array, right: Array) -> float:
    """A BLAS product would depend on the number of threads."""
    return float(np.einsum("i,i", left, right))


def _treated_share(rows: Rows) -> float:
    return float(np.average(rows.arm, weights=rows.weights()))


class Evidence(NamedTuple):
    """What some held-out rows say of a model's effects."""

    weight: float
    noise: float  # the variance of `covariance`
    covariance: float  # of predicted with true effects
    variance: float  # of predicted effects
    average: float  # of true effects
    centre: float  # of predicted effects
    share: float  # treated

    @classmethod
    def of(cls, network: Network, batch: Batch, groups: Array | None = None) -> "Evidence":
        rows, (spread, scores) = batch.rows(), held_out_effects(network, batch)
        # The whole ensemble's effect is less noisy than one member's.
        outputs = _core.Outputs(network.outcome == "binary", None, Scaling())
        final_effect = np.subtract(
            *outputs.of(raw_predictor(network)(as_array(batch.x))).reshape(2, -1)
        )
        weight = rows.weights() / (total := rows.weights().sum())
        average, centre = _dot(weight, scores), _dot(weight, final_effect)
        # Averaging members keeps their covariance with the truth, and only lowers the variance.
        products, squares = spread * (scores - average), _dot(weight, (final_effect - centre) ** 2)
        covariance = _dot(weight, products)
        noise = variance(weight * (products - covariance), groups)
        means = covariance, squares, average, centre, _treated_share(rows)
        return cls._make(map(float, (total, noise, *means)))

    @classmethod
    def pooled(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """Of parts that are each a uniform sample of the rows."""
        weights, noises, *means = np.array(parts).T
        shares = weights / weights.sum()
        return cls._make(map(float, (weights.sum(), shares**2 @ noises, *(means @ shares))))


def learn_calibration(level: Evidence, spread: Evidence) -> Calibration:
    slope = 1.0
    if spread.noise > 0:
        misfit = (spread.covariance - _SLOPES * spread.variance) ** 2 / (2 * spread.noise)
        log_odds = _LOG_PRIOR - misfit
        slope = float(np.average(_SLOPES, weights=np.exp(log_odds - log_odds.max())))
    # The floor keeps the order of the rows.
    return Calibration(level.average, max(slope, 1e-3), level.centre, level.share)


def advantage(
    challenger: Network, holder: Network, slope: float, batch: Batch, groups: Array | None = None
) -> float:
    """By how many standard errors the challenger's held-out effects are closer to the truth."""
    (first, its_scores), (second, scores) = (
        held_out_effects(n, batch) for n in (challenger, holder)
    )
    weight, truth = batch.rows().weights(), (its_scores + scores) / 2
    weight /= weight.sum()
    truth -= _dot(weight, truth)
    gains = (truth - slope * second) ** 2 - (truth - slope * first) ** 2
    gain = _dot(weight, gains)
    noise = variance(weight * (gains - gain), groups)
    return float(gain / np.sqrt(noise)) if noise > 0 else 0.0
