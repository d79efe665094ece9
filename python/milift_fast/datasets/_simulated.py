"""Simulated experiments with known individual effects."""

import dataclasses
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from .. import _inputs
from .._inputs import Array
from ._dataset import Dataset

EffectShape = Literal["smooth", "step", "sparse", "constant", "none"]

_MIN_FEATURES = 6


def simulate_campaign(
    n_rows: int = 50_000,
    *,
    n_features: int = 10,
    effect: EffectShape = "smooth",
    treated_share: float = 0.5,
    control_rate: float = 0.10,
    treated_rate: float = 0.15,
    revenue: bool = False,
    random_state: int | None = 0,
) -> Dataset:
    """A simulated randomised campaign with standard normal features.

    The first four features set the chance of responding without treatment. The effect, on the
    logit scale, depends on the first, fifth and sixth; all others are noise.

    Args:
        n_rows: The number of customers.
        n_features: At least 6.
        effect: `"smooth"`; `"step"`, by three thresholds; `"sparse"`, on a tenth of customers;
            `"constant"`, the same rise in probability for all; or `"none"`.
        treated_share: The chance of being treated.
        control_rate: The mean chance of responding without treatment.
        treated_rate: The same with treatment; above `control_rate`. Unused if there is no effect.
        revenue: Multiply each response by a skewed amount whose mean is about 50.
        random_state: The seed.
    """
    _inputs.whole_number("n_rows", n_rows)
    _inputs.whole_number("n_features", n_features, _MIN_FEATURES)
    _inputs.require_choice("effect", effect, ("smooth", "step", "sparse", "constant", "none"))
    _inputs.require_share("treated_share", treated_share)
    _inputs.require_share("control_rate", control_rate)
    _inputs.require_share("treated_rate", treated_rate)
    random = np.random.default_rng(random_state)
    features = random.standard_normal((n_rows, n_features), np.float32)
    x = features[:, :_MIN_FEATURES].T.astype(np.float64)

    logit = 0.6 * x[0] - 0.4 * x[1] + 0.3 * x[2] * x[3] + 0.3 * np.abs(x[1])
    logit += _scale_for_rate(logit, np.ones(n_rows), control_rate)
    control = expit(logit)
    if effect == "none":
        treated = control
    elif treated_rate <= control_rate:
        raise ValueError(f"treated_rate is {treated_rate}; set it above control_rate")
    elif effect == "constant":
        treated = np.minimum(control + treated_rate - control_rate, 1.0)
    else:
        shape = _effect_shape(effect, x)
        treated = expit(logit + shape * _scale_for_rate(logit, shape, treated_rate, lowest=0))

    treatment = random.random(n_rows) < treated_share
    y = (random.random(n_rows) < np.where(treatment, treated, control)).astype(np.int8)
    description = f"a simulated campaign, effect {effect}"
    if not revenue:
        return Dataset(features, y, treatment.astype(np.int8), description, treated - control)
    mean_amount = 48 * np.exp(0.3 * x[2])
    amount = mean_amount * random.lognormal(-0.32, 0.8, n_rows)  # the noise's mean is 1
    true_effect = (treated - control) * mean_amount
    return Dataset(features, y * amount, treatment.astype(np.int8), description, true_effect)


def simulate_lenta(n_rows: int = 687_029, *, random_state: int | None = 0) -> Dataset:
    """`simulate_campaign` with Lenta's size, treated share and response rates, and no more."""
    data = simulate_campaign(
        n_rows,
        n_features=194,
        treated_share=0.75,
        control_rate=0.10257,
        treated_rate=0.11012,
        random_state=random_state,
    )
    return dataclasses.replace(data, description="a simulated campaign with Lenta's rates")


def simulate_criteo(n_rows: int = 13_979_592, *, random_state: int | None = 0) -> Dataset:
    """`simulate_campaign` with Criteo's size, treated share and visit rates, and no more."""
    data = simulate_campaign(
        n_rows,
        n_features=12,
        treated_share=0.85,
        control_rate=0.03820,
        treated_rate=0.04854,
        random_state=random_state,
    )
    return dataclasses.replace(data, description="a simulated campaign with Criteo's rates")


def _effect_shape(effect: EffectShape, x: Array) -> Array:
    if effect == "step":
        return np.asarray(1.0 * (x[4] > 0) + 1.5 * ((x[5] > 0.5) & (x[0] < 1)) - 0.5 * (x[4] < -1))
    if effect == "sparse":
        return np.asarray(1.0 * ((x[4] > 0.5) & (x[5] > 0.5)))
    return np.asarray(1 + np.tanh(x[4]) + 0.7 * np.sin(1.5 * x[5]) - 0.3 * x[0])


def _scale_for_rate(logit: Array, shape: Array, rate: float, lowest: float = -30) -> float:
    """The multiple of `shape` that, added to `logit`, gives a mean probability of `rate`."""

    def excess(scale: float) -> float:
        return float(expit(logit + scale * shape).mean() - rate)

    if not excess(lowest) <= 0 <= excess(30):
        raise ValueError(
            f"this effect cannot raise the response rate to {rate} on {len(logit):,} rows; "
            "lower treated_rate or simulate more rows"
        )
    return float(brentq(excess, lowest, 30, xtol=1e-9))
