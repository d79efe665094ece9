"""Judges predicted effects by rows that the network was not trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._inputs import Array

_SLOPES = np.linspace(0, 2, 81)
# Before the data speak, an unreal pattern is as likely as a real one of about the right size.
_LOG_PRIOR = -2 * (_SLOPES - 1) ** 2
_LOG_PRIOR[0] = np.log(np.exp(_LOG_PRIOR[1:]).sum())
# Folds share training rows, and early stopping has seen them, so a plain error is too small.
_VARIANCE_INFLATION = 2.0


class HeldOut(NamedTuple):
    """Validation rows with their predicted outcomes, all float64."""

    treated: Array
    control: Array
    y: Array
    treatment: Array
    weight: Array
    chance: Array  # of treatment
    fold: Array

    @property
    def spread(self) -> Array:
        """Each effect less its fold's mean, which runs against that fold's own outcomes."""
        effect = self.treated - self.control
        totals, weights = (
            np.bincount(self.fold, self.weight * effect),
            np.bincount(self.fold, self.weight),
        )
        return np.asarray(effect - (totals / np.where(weights, weights, 1))[self.fold])

    @property
    def effect_scores(self) -> Array:
        """Doubly robust: noisy, but each one's expectation is its row's true effect."""
        is_treated = self.treatment == 1
        residual = self.y - np.where(is_treated, self.treated, self.control)
        chance = np.where(is_treated, self.chance, self.chance - 1)
        return np.asarray(self.treated - self.control + residual / chance)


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
    def of(cls, rows: HeldOut, final_effect: Array) -> "Evidence":
        """`final_effect` is the whole ensemble's, which is less noisy than one member's."""
        weight = rows.weight / rows.weight.sum()
        scores, centre = rows.effect_scores, weight @ final_effect
        average = weight @ scores
        # Averaging members keeps their covariance with the truth, and only lowers the variance.
        products, variance = rows.spread * (scores - average), weight @ (final_effect - centre) ** 2
        covariance = weight @ products
        noise = _VARIANCE_INFLATION * weight**2 @ (products - covariance) ** 2
        means = covariance, variance, average, centre, weight @ rows.treatment
        return cls._make(map(float, (rows.weight.sum(), noise, *means)))

    @classmethod
    def pooled(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """Of parts that are each a uniform sample of the rows."""
        weights, noises, *means = np.array(parts).T
        shares = weights / weights.sum()
        return cls._make(map(float, (weights.sum(), shares**2 @ noises, *(means @ shares))))


class Calibration(NamedTuple):
    """Turns a predicted effect into `average + slope * (effect - centre)`."""

    average: float
    slope: float
    centre: float
    share: float

    @classmethod
    def learn(cls, level: Evidence, spread: Evidence) -> "Calibration":
        slope = 1.0
        if spread.noise > 0:
            misfit = (spread.covariance - _SLOPES * spread.variance) ** 2 / (2 * spread.noise)
            log_odds = _LOG_PRIOR - misfit
            slope = float(np.average(_SLOPES, weights=np.exp(log_odds - log_odds.max())))
        # The floor keeps the order of the rows.
        return cls(level.average, max(slope, 1e-3), level.centre, level.share)

    def apply(self, treated: Array, control: Array, *, binary: bool) -> tuple[Array, Array]:
        effect = self.average + self.slope * (treated - control - self.centre)
        if binary:
            effect = effect.clip(-1, 1)
        control = control + self.share * (treated - control - effect)
        if binary:
            control = control.clip(np.maximum(-effect, 0), np.minimum(1 - effect, 1))
        return control + effect, control


def advantage(challenger: HeldOut, holder: HeldOut, slopes: tuple[float, float]) -> float:
    """By how many standard errors the challenger's effects are closer to the truth."""
    weight = holder.weight / holder.weight.sum()
    scores = (challenger.effect_scores + holder.effect_scores) / 2
    scores -= weight @ scores
    first, second = slopes[0] * challenger.spread, slopes[1] * holder.spread
    gains = (scores - second) ** 2 - (scores - first) ** 2
    gain = weight @ gains
    noise = weight**2 @ (gains - gain) ** 2
    return float(gain / np.sqrt(noise)) if noise > 0 else 0.0
