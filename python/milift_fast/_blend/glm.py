"""A penalised generalised linear model for each arm, with its link chosen by cross-validation.

Each arm's coefficients are shrunk towards those of one model of all arms, by as much as its
held-out rows favour.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._data import Encoder, Rows
from .._inputs import Array
from .._models import Formula, Linear
from .._results import Floats
from .scores import Addition

_PENALTIES = 10.0 ** np.arange(-4.5, 2.1, 0.5)  # of standardised inputs, for each unit of weight
_MOST_ITERATIONS = 20
_SETTLED = 1e-3  # a step's share of the scores' spread, squared
_MOST_ROWS_FOR_EVERY_LINK = 20_000
_CAP = 2.0  # times the highest outcome
_ONE_AT_A_TIME = threading.Lock()


class _Family(NamedTuple):
    """A link, and how an outcome's variance follows its mean."""

    link: str
    weight: Callable[[Floats], Any]  # of a row with this mean, in the next least squares


_IDENTITY = _Family("identity", np.ones_like)
_LOGISTIC = _Family("logit", lambda mean: mean * (1 - mean))
_POISSON = _Family("log", lambda mean: mean)
_LOG_NORMAL = _Family("log", np.square)


def arm_models(x: Array, encoder: Encoder, rows: Rows, fold: Array) -> list[Addition]:
    """Each arm's expected outcome, from the control on. `x` is the rows as `encoder` gives them."""
    # Threads would change the last bits of the sums, and their idle spinning slows the core's own.
    with _ONE_AT_A_TIME, _thread_pools().limit(limits=1, user_api="blas"):
        problem = _Problem(x, rows, fold)
        by_family = [problem.by_arm(family) for family in _families(rows)]
        fits = [min(of_arm, key=lambda fit: fit.loss) for of_arm in zip(*by_family, strict=True)]
        return [problem.model(fit, encoder) for fit in fits]


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _families(rows: Rows) -> list[_Family]:
    if rows.is_binary:
        return [_LOGISTIC]
    families = [_IDENTITY]
    outcome = rows.outcome
    if outcome.min() >= 0:
        families.append(_POISSON)
    is_mostly_positive = np.mean(outcome > 0) > 0.75 and outcome.mean() > 0
    if is_mostly_positive and rows.n_rows <= _MOST_ROWS_FOR_EVERY_LINK:
        families.append(_LOG_NORMAL)
    return families


class _Fit(NamedTuple):
    family: _Family
    coefficients: Floats  # without each fold in turn, and last with every row
    loss: float  # on held-out rows


class _Problem:
    """Standardised inputs after a column of ones, and outcomes in a unit of their own size."""

    def __init__(self, x: Array, rows: Rows, fold: Array) -> None:
        self._centre = x.mean(0, dtype=np.float64)
        spread = x.std(0)
        # A rare flag keeps its own scale, and so is shrunk more than a common one.
        self._spread = np.maximum(spread, 0.3).astype(np.float64)
        self._x = np.ones((len(x), x.shape[1] + 1), np.float32)
        np.subtract(x, self._centre.astype(np.float32), out=self._x[:, 1:])
        self._x[:, 1:] /= self._spread.astype(np.float32)
        self._unit = 1.0 if rows.is_binary else float(np.abs(rows.outcome).mean()) or 1.0
        self._y = rows.outcome.astype(np.float64) / self._unit
        self._cap = _CAP * max(self._y.max(), 1.0)
        self._weight = rows.weights() / rows.weights().mean()
        self._fold = fold
        self._n_folds = int(fold.max()) + 1
        self._cells = [
            [np.flatnonzero((rows.arm == arm) & (fold == k)) for k in range(self._n_folds)]
            for arm in range(rows.n_arms)
        ]
        self._blocks = [[self._x[cell] for cell in of_arm] for of_arm in self._cells]

    def by_arm(self, family: _Family) -> list[_Fit]:
        """Iteratively reweighted least squares, which picks the penalties anew in each round."""
        arms = range(len(self._cells))
        coefficients = np.zeros((len(arms), self._n_folds + 1, self._x.shape[1]))
        for arm in arms:
            in_arm = np.concatenate(self._cells[arm])
            mean = np.average(self._y[in_arm], weights=self._weight[in_arm])
            coefficients[arm, :, 0] = _linked(family, mean)
        for _ in range(_MOST_ITERATIONS):
            sums = [self._sums(family, arm, coefficients[arm, -1]) for arm in arms]
            shared = _ridge(_Sums.within_arms(sums), np.zeros_like(coefficients[0]))
            updated = np.array([_ridge(of_arm, shared) for of_arm in sums])
            step = np.square(updated - coefficients)[:, -1].sum()
            if not np.isfinite(step):
                break
            # Far from the answer, a whole step on the log scale overshoots.
            damping = min(1, (len(arms) / step) ** 0.5) if family.link == "log" and step else 1
            coefficients += damping * (updated - coefficients)
            if family is _IDENTITY or step <= _SETTLED * np.square(updated[:, -1, 1:]).sum() + 1e-4:
                break
        return [
            _Fit(family, coefficients[arm], self._loss(family, arm, coefficients[arm]))
            for arm in arms
        ]

    def model(self, fit: _Fit, encoder: Encoder) -> Addition:
        link = fit.family.link
        scores = (self._x @ fit.coefficients.T.astype(np.float32)).astype(np.float64)
        held_out = self._mean(fit.family, scores[np.arange(len(scores)), self._fold])
        slopes = fit.coefficients[-1, 1:] / self._spread
        part = Linear(
            encoder,
            slopes,
            intercept=float(fit.coefficients[-1, 0] - slopes @ self._centre),
            is_logistic=link == "logit",
            log_link_cap=self._cap if link == "log" else None,
        )
        final = self._mean(fit.family, scores[:, -1])
        formula = Formula.of(part).scaled(self._unit)
        return Addition(formula, self._unit * held_out, self._unit * final)

    def _mean(self, family: _Family, score: Floats) -> Floats:
        if family.link == "identity":
            return score
        if family.link == "log":
            return np.asarray(np.exp(score.clip(-20, np.log(self._cap))))
        return np.asarray(1 / (1 + np.exp(-score.clip(-20, 20))))

    def _sums(self, family: _Family, arm: int, coefficients: Floats) -> "_Sums":
        grams = []
        moments = []
        for cell, x in zip(self._cells[arm], self._blocks[arm], strict=True):
            score = (x @ coefficients.astype(np.float32)).astype(np.float64)
            mean = self._mean(family, score)
            slope = {"identity": 1.0, "log": mean, "logit": mean * (1 - mean)}[family.link]
            root = np.sqrt(self._weight[cell] * family.weight(mean))
            scaled = x * root.astype(np.float32)[:, None]
            gram = (scaled.T @ scaled).astype(np.float64)
            step = (root * (self._y[cell] - mean) / slope).astype(np.float32)
            grams.append(gram)
            moments.append(gram @ coefficients + step @ scaled)
        return _Sums(np.array(grams), np.array(moments))

    def _loss(self, family: _Family, arm: int, coefficients: Floats) -> float:
        loss = 0.0
        for cell, x, of_fold in zip(
            self._cells[arm], self._blocks[arm], coefficients, strict=False
        ):
            mean = self._mean(family, (x @ of_fold.astype(np.float32)).astype(np.float64))
            loss += float(self._weight[cell] @ np.square(self._y[cell] - mean))
        return loss


def _linked(family: _Family, mean: float) -> float:
    if family.link == "identity":
        return mean
    mean = max(mean, 1e-4)
    return float(np.log(mean if family.link == "log" else mean / max(1 - mean, 1e-4)))


class _Sums(NamedTuple):
    """Each fold's normal equations. The first input is the intercept."""

    grams: Floats
    moments: Floats

    @classmethod
    def within_arms(cls, by_arm: list["_Sums"]) -> "_Sums":
        """Those of all arms together, with each arm's level taken out."""
        centred = [_centred(of_arm.grams, of_arm.moments) for of_arm in by_arm]
        grams, moments = (np.sum(each, 0) for each in zip(*centred, strict=True))
        grams[:, 0, 0] = sum(of_arm.grams[:, 0, 0] for of_arm in by_arm)
        return cls(grams, moments)


def _centred(grams: Floats, moments: Floats) -> tuple[Floats, Floats]:
    means = grams[:, 0] / np.maximum(grams[:, 0, :1], 1e-300)
    return grams - means[:, :, None] * grams[:, :1], moments - means * moments[:, :1]


def _ridge(sums: _Sums, prior: Floats) -> Floats:
    """Coefficients without each fold, and then with all, shrunk towards those of the `prior`.

    The penalty is the one with the lowest held-out loss. The intercept has none.
    """
    grams = sums.grams.sum(0) - np.concatenate([sums.grams, 0 * sums.grams[:1]])
    moments = sums.moments.sum(0) - np.concatenate([sums.moments, 0 * sums.moments[:1]])
    totals = np.maximum(grams[:, 0, 0], 1e-300)
    centred, targets = _centred(grams, moments - np.einsum("kij,kj->ki", grams, prior))
    values, vectors = np.linalg.eigh(centred[:, 1:, 1:])
    rotated = np.einsum("kji,kj->ki", vectors, targets[:, 1:])
    penalties = totals[:, None, None] * _PENALTIES
    changes = vectors @ (rotated[:, :, None] / (values.clip(0)[:, :, None] + penalties))
    slopes = prior[:, 1:, None] + changes  # (fits, inputs, penalties)
    explained = np.einsum("ki,kip->kp", grams[:, 0, 1:], slopes)
    intercepts = (moments[:, :1] - explained) / totals[:, None]
    candidates = np.concatenate([intercepts[:, None], slopes], 1)
    of_folds = candidates[:-1]
    losses = (of_folds * (sums.grams @ of_folds - 2 * sums.moments[:, :, None])).sum((0, 1))
    return np.asarray(candidates[:, :, losses.argmin()])
