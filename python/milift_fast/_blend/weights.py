"""Posterior means of the members' weights and of the average effect. They have no thresholds."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._models import Formula
from .._results import Floats
from .scores import Scores

# Before the data speak, an unreal pattern is as likely as a real one of about the right size.
# Early stopping and penalties leave real ones a little small.
_SLOPES = np.r_[0.05:0.89:0.05, 0.9:1.099:0.01, 1.1:3:0.05]
_USUAL_SLOPE = 1.1
_SLOPE_SPREAD = 0.5
_MIX_STEPS = 10
_FIRST_MEMBER_BONUS = 1.5  # in the log prior, for having all the weight
_LEAST_SLOPE = 1e-3  # which keeps the order of the rows
_LEAST_CONTRIBUTION = 0.08  # to the blend's spread; less is not worth a part's time to predict
_USUAL_EFFECT = 4.0  # in standard errors, of an average effect that is real


class Member(NamedTuple):
    """One model's predictions of a contrast.

    Attributes:
        held_out: By fits that never saw the row, less the mean of their fold.
        final: By the `formula`, which averages those fits or has seen every row.
    """

    name: str
    formula: Formula
    held_out: Floats
    final: Floats


class Weighed(NamedTuple):
    members: Sequence[Member]
    weights: Floats
    belief: float  # the posterior probability that the effect varies as they say


def weighed(members: Sequence[Member], scores: Scores, odds_of_none: float = 1.0) -> Weighed:
    """The members that are worth keeping, with their weights. The first is always kept."""
    result = _posterior(members, scores, odds_of_none)
    spreads = result.weights * [np.std(member.final) for member in members]
    is_kept = spreads > _LEAST_CONTRIBUTION * spreads.sum()
    is_kept[0] = True
    if is_kept.all():
        return result
    return _posterior(list(itertools.compress(members, is_kept)), scores, odds_of_none)


def average_effect(estimate: float, noise: float, belief: float) -> float:
    """The estimate, times the probability that it is real. An effect that varies is real."""
    if noise <= 0:
        return estimate
    spread = 1 + _USUAL_EFFECT**2
    odds_of_none = math.sqrt(spread) * math.exp(-(estimate**2) / noise / 2 * (1 - 1 / spread))
    # A belief of one half is no evidence.
    doubt = min(2 * (1 - belief), 1) * odds_of_none / (1 + odds_of_none)
    return estimate * (1 - doubt)


def _posterior(members: Sequence[Member], scores: Scores, odds_of_none: float) -> Weighed:
    """From a regression of the scores on the held-out predictions.

    Averaging fits keeps their covariance with the truth, and takes away the variance by which each
    differs from their mean.
    """
    centred = scores.values - scores.mean(scores.values)
    columns = [member.held_out for member in members]
    covariance = np.array([scores.mean(column * centred) for column in columns])
    gram = np.array([[scores.mean(left * right) for left in columns] for right in columns])
    fitted = zip(np.linalg.lstsq(gram, covariance)[0], columns, strict=True)
    residual = centred - sum(weight * column for weight, column in fitted)
    products = [column * residual for column in columns]
    for place, member in enumerate(members):
        final = member.final - scores.mean(member.final)
        unshared = scores.mean((member.held_out - final) ** 2)
        gram[place, place] = max(gram[place, place] - unshared, scores.mean(final**2) / 2)
    noise = np.diag([scores.noise(product) for product in products])
    for i, j in itertools.combinations(range(len(members)), 2):
        of_sum = scores.noise(products[i] + products[j])
        noise[i, j] = noise[j, i] = (of_sum - noise[i, i] - noise[j, j]) / 2
    if not (noise.diagonal() > 0).all():
        return Weighed(members[:1], np.ones(1), 0.5)

    weights, log_prior = _prior(len(members))
    log_prior[0] += math.log(odds_of_none)
    errors = noise.diagonal() ** 0.5
    correlation = noise / np.outer(errors, errors)
    precision = np.linalg.inv(correlation + 1e-6 * np.eye(len(members)))
    misfit = (covariance - np.einsum("kj,ji->ki", weights, gram)) / errors
    log_odds = log_prior - np.einsum("ki,ij,kj->k", misfit, precision, misfit) / 2
    posterior = np.exp(log_odds - log_odds.max())
    posterior /= posterior.sum()
    mean = np.einsum("k,ki->i", posterior, weights)
    mean[0] = max(mean[0], _LEAST_SLOPE)
    return Weighed(members, mean, float(1 - posterior[0]))


def _prior(n_members: int) -> tuple[Floats, Floats]:
    """Vectors of weights, of which the first is all zeros, and their log probabilities."""
    steps = itertools.product(range(_MIX_STEPS + 1), repeat=n_members)
    mixes = np.array([mix for mix in steps if sum(mix) == _MIX_STEPS]) / _MIX_STEPS
    of_slopes = -(((_SLOPES - _USUAL_SLOPE) / _SLOPE_SPREAD) ** 2) / 2
    of_slopes += np.log(np.gradient(_SLOPES))
    log_prior = (of_slopes[:, None] + _FIRST_MEMBER_BONUS * mixes[:, 0]).ravel()
    weights = (_SLOPES[:, None, None] * mixes).reshape(-1, n_members)
    of_none = np.log(np.exp(log_prior).sum())
    return np.vstack([np.zeros(n_members), weights]), np.r_[of_none, log_prior]
