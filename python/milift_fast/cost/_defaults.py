"""The default models. Each averages a linear model and boosted trees, tuned on training rows.

The weights of responders must average 1, since the penalties are on that scale.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, RidgeCV

from .._crossfit import chances, fitted, folds
from .._inputs import Array
from .._models import round_cuts
from .._results import Floats
from ._probability import ProbabilityAverage

_N_FOLDS = 3
_MAX_ROUNDS = 200
_PRIOR_VARIANCES = np.geomspace(1e-4, 1, 9)


def default_probability_model(x: Floats, responded: Array, weight: Floats, seed: int) -> Any:
    trees = HistGradientBoostingClassifier(**_tree_options(len(x), 100))
    linear_losses = np.zeros(len(_PRIOR_VARIANCES))
    tree_losses = np.zeros(_MAX_ROUNDS)
    for in_fold in folds(responded, _N_FOLDS, seed):
        fit = partial(
            fitted, x=x[~in_fold], y=responded[~in_fold], weight=weight[~in_fold], seed=seed
        )
        loss = partial(_log_loss, responded[in_fold], weight=weight[in_fold])
        held_out = x[in_fold]
        linear_losses += [loss(chances(fit(_logistic(C)), held_out)) for C in _PRIOR_VARIANCES]
        tree_losses += [loss(stage[:, 1]) for stage in fit(trees).staged_predict_proba(held_out)]
    trees.set_params(max_iter=int(tree_losses.argmin()) + 1)
    return ProbabilityAverage([_logistic(_PRIOR_VARIANCES[linear_losses.argmin()]), trees])


def default_amount_model(x: Floats, amount: Floats, weight: Floats, seed: int) -> Any:
    trees = HistGradientBoostingRegressor(**_tree_options(len(x), 20))
    losses = np.zeros(_MAX_ROUNDS)
    for in_fold in folds(amount, _N_FOLDS, seed):
        copy = fitted(trees, x[~in_fold], amount[~in_fold], weight[~in_fold], seed)
        stages = copy.staged_predict(x[in_fold])
        losses += [weight[in_fold] @ (estimate - amount[in_fold]) ** 2 for estimate in stages]
    trees.set_params(max_iter=int(losses.argmin()) + 1)
    ridge = RidgeCV(alphas=np.geomspace(1e-2, 1e4, 13))
    return VotingRegressor([("linear", ridge), ("trees", trees)])


def round_tree_cuts(default_model: Any) -> None:
    """Of either model, once fitted, so that it holds no donor's exact value."""
    _, trees = default_model.estimators_
    round_cuts(trees)


def _logistic(C: float) -> Any:
    return LogisticRegression(C=float(C), max_iter=1_000)


def _tree_options(n_rows: int, rows_per_leaf: int) -> dict[str, Any]:
    return {
        "max_iter": _MAX_ROUNDS,
        "learning_rate": 0.05,
        "max_leaf_nodes": 6,
        "min_samples_leaf": max(min(rows_per_leaf, n_rows // 20), 1),
        "max_features": 0.5,
        "early_stopping": False,
    }


def _log_loss(y: Array, chance: Floats, weight: Floats) -> float:
    return -float(weight @ (xlogy(y, chance) + xlogy(1 - y, 1 - chance)))
