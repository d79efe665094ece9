"""Judges predicted effects by rows that the network was not trained on.

Predictions here are expected outcomes, shaped (row, arm) with the control last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data import Rows, inverse_propensity
from .._inputs import Array
from .._models import Calibration
from .._stats import variance
from .encoded_rows import EncodedRows
from .losses import observed_arm

_SLOPES = np.linspace(0, 3, 121)
# Before the data speak, an unreal pattern is as likely as a real one of about the right size.
# Early stopping leaves real ones a little small.
_LOG_PRIOR = -2 * (_SLOPES - 1.1) ** 2
_LOG_PRIOR[0] = np.log(np.exp(_LOG_PRIOR[1:]).sum())


def held_out_effects(expected: Array, encoded: EncodedRows) -> list[tuple[Array, Array]]:
    """For each treated arm: each row's predicted CATE less its fold's mean, and its AIPW score.

    A fold's mean runs against that fold's own outcomes. An AIPW score is noisy, but its
    expectation is the row's true effect.
    """
    rows = encoded.rows(expected.shape[1] - 1)
    weight = rows.weights()
    arm = rows.arm.astype(np.intp)
    fold = np.zeros(rows.n_rows, int) if encoded.fold is None else encoded.fold
    fold_weights = np.bincount(fold, weight)
    propensity = _shares(rows)[None, 1:] if rows.propensity is None else rows.propensity
    residual = rows.outcome - observed_arm(expected, arm)
    residual *= inverse_propensity(arm, np.asarray(propensity, np.float64))
    found = []
    for treated in range(1, rows.n_arms):
        effect = expected[:, treated - 1] - expected[:, -1]
        fold_means = np.bincount(fold, weight * effect) / np.where(fold_weights, fold_weights, 1)
        sign = np.subtract(arm == treated, arm == 0, dtype=np.int8)
        found.append((effect - fold_means[fold], effect + sign * residual))
    return found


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
    def of(
        cls, encoded: EncodedRows, *, held_out: Array, final: Array, groups: Array | None = None
    ) -> list["Evidence"]:
        """The evidence for each treated arm.

        Args:
            held_out: The predictions of the member that never trained on each row.
            final: Those of the whole ensemble. Averaging members keeps their covariance with the
                truth, and only lowers the variance.
        """
        rows = encoded.rows(held_out.shape[1] - 1)
        total = float(rows.weights().sum())
        weight = rows.weights() / total
        shares = _shares(rows)
        found = []
        for column, (centred, scores) in enumerate(held_out_effects(held_out, encoded)):
            effect = final[:, column] - final[:, -1]
            average = _dot(weight, scores)
            centre = _dot(weight, effect)
            products = centred * (scores - average)
            covariance = _dot(weight, products)
            evidence = cls(
                weight=total,
                noise=float(variance(weight * (products - covariance), groups)),
                covariance=covariance,
                variance=_dot(weight, (effect - centre) ** 2),
                average=average,
                centre=centre,
                share=float(shares[column + 1]),
            )
            found.append(evidence)
        return found

    @classmethod
    def pooled(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """The evidence of all rows, from that of parts that are each a uniform sample of them."""
        weights, noises, *means = np.array(parts).T
        shares = weights / weights.sum()
        pooled_means = (_dot(shares, mean) for mean in means)
        return cls(float(weights.sum()), _dot(shares**2, noises), *pooled_means)


def learn_calibration(level: Evidence, spread: Evidence) -> Calibration:
    """The average effect of `level`, and the posterior mean of the slope given `spread`."""
    slope = 1.0
    if spread.noise > 0:
        misfit = (spread.covariance - _SLOPES * spread.variance) ** 2 / (2 * spread.noise)
        log_odds = _LOG_PRIOR - misfit
        slope = float(np.average(_SLOPES, weights=np.exp(log_odds - log_odds.max())))
    # The floor keeps the order of the rows.
    return Calibration(level.average, max(slope, 1e-3), level.centre, level.share)


def advantage(
    challenger: Array,
    holder: Array,
    slopes: Sequence[float],
    encoded: EncodedRows,
    groups: Array | None = None,
) -> float:
    """By how many standard errors the challenger's held-out effects are closer to the truth."""
    weight = encoded.rows().weights()
    weight /= weight.sum()
    gains = np.zeros(encoded.n_rows)
    for slope, (new_effect, new_scores), (old_effect, old_scores) in zip(
        slopes,
        held_out_effects(challenger, encoded),
        held_out_effects(holder, encoded),
        strict=True,
    ):
        truth = (new_scores + old_scores) / 2
        truth -= _dot(weight, truth)
        gains += (truth - slope * old_effect) ** 2 - (truth - slope * new_effect) ** 2
    gain = _dot(weight, gains)
    noise = variance(weight * (gains - gain), groups)
    return float(gain / np.sqrt(noise)) if noise > 0 else 0.0


def _dot(left: Array, right: Array) -> float:
    """The dot product. That of BLAS would depend on the number of threads."""
    return float(np.einsum("i,i", left, right))


def _shares(rows: Rows) -> Array:
    totals = np.bincount(rows.arm.astype(np.intp), rows.weights(), rows.n_arms)
    return np.asarray(totals / totals.sum()).clip(1e-12)  # a shard may lack a rare arm
