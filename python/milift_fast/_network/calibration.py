"""Judges predicted effects by rows that the network was not trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data import Rows, inverse_propensity
from .._inputs import Array
from .._models import Calibration, Scaling, raw_predictor
from .._stats import variance
from ..nn import Batch, Network, as_array
from .validation import held_out_predictions

_SLOPES = np.linspace(0, 3, 121)
# Before the data speak, an unreal pattern is as likely as a real one of about the right size.
# Early stopping leaves real ones a little small.
_LOG_PRIOR = -2 * (_SLOPES - 1.1) ** 2
_LOG_PRIOR[0] = np.log(np.exp(_LOG_PRIOR[1:]).sum())


def held_out_effects(network: Network, batch: Batch) -> list[tuple[Array, Array]]:
    """For each treated arm: each row's predicted effect less its fold's mean, and its score.

    A fold's mean runs against that fold's own outcomes. A doubly robust score is noisy, but its
    expectation is the row's true effect.
    """
    expected = network._expected(held_out_predictions(network, batch).cpu().double()).numpy()
    rows = batch.rows(network._n_treated)
    weight, arm, found = rows.weights(), rows.arm.astype(np.intp), []
    fold = np.zeros(rows.n_rows, int) if batch.fold is None else batch.fold.cpu().numpy()
    weights = np.bincount(fold, weight)
    chances = _shares(rows)[None, 1:] if rows.propensity is None else rows.propensity
    residual = rows.outcome - expected[np.arange(rows.n_rows), arm - 1]
    residual *= inverse_propensity(arm, np.asarray(chances, np.float64))
    for number in range(1, rows.n_arms):
        effect = expected[:, number - 1] - expected[:, -1]
        level = np.bincount(fold, weight * effect) / np.where(weights, weights, 1)
        found.append((effect - level[fold], effect + residual * (1 * (arm == number) - (arm == 0))))
    return found


def _dot(left: Array, right: Array) -> float:
    """A BLAS product would depend on the number of threads."""
    return float(np.einsum("i,i", left, right))


def _shares(rows: Rows) -> Array:
    totals = np.bincount(rows.arm.astype(np.intp), rows.weights(), rows.n_arms)
    return np.asarray(totals / totals.sum()).clip(1e-12)  # a shard may lack a rare arm


class Evidence(NamedTuple):
    """What some held-out rows say of one arm's predicted effects."""

    weight: float
    noise: float  # the variance of `covariance`
    covariance: float  # of predicted with true effects
    variance: float  # of predicted effects
    average: float  # of true effects
    centre: float  # of predicted effects
    share: float  # of the rows in the arm

    @classmethod
    def of(cls, network: Network, batch: Batch, groups: Array | None = None) -> list["Evidence"]:
        """For each treated arm."""
        rows, found = batch.rows(network._n_treated), []
        # The whole ensemble's effect is less noisy than one member's.
        outputs = _core.Outputs(rows.n_arms, network.outcome == "binary", (), Scaling())
        final = outputs.of(raw_predictor(network)(as_array(batch.x))).reshape(-1, rows.n_arms)
        weight, shares = rows.weights() / (total := rows.weights().sum()), _shares(rows)
        for at, (spread, scores) in enumerate(held_out_effects(network, batch)):
            effect = final[:, at] - final[:, -1]
            average, centre = _dot(weight, scores), _dot(weight, effect)
            # Averaging members keeps their covariance with the truth, and only lowers the variance.
            products, squares = spread * (scores - average), _dot(weight, (effect - centre) ** 2)
            covariance = _dot(weight, products)
            noise = variance(weight * (products - covariance), groups)
            means = covariance, squares, average, centre, shares[at + 1]
            found.append(cls._make(map(float, (total, noise, *means))))
        return found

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
    challenger: Network,
    holder: Network,
    slopes: Sequence[float],
    batch: Batch,
    groups: Array | None = None,
) -> float:
    """By how many standard errors the challenger's held-out effects are closer to the truth."""
    weight, gains = batch.rows().weights(), np.zeros(batch.n_rows)
    weight /= weight.sum()
    each = (held_out_effects(network, batch) for network in (challenger, holder))
    for slope, (first, its_scores), (second, scores) in zip(slopes, *each, strict=True):
        truth = (its_scores + scores) / 2
        truth -= _dot(weight, truth)
        gains += (truth - slope * second) ** 2 - (truth - slope * first) ** 2
    gain = _dot(weight, gains)
    noise = variance(weight * (gains - gain), groups)
    return float(gain / np.sqrt(noise)) if noise > 0 else 0.0
