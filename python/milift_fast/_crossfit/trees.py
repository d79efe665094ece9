"""The default outcome and propensity models."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from .._inputs import Array
from .._results import Floats

_SETTINGS = {"max_iter": 300, "max_leaf_nodes": 6, "min_samples_leaf": 30, "n_iter_no_change": 8}
_MIN_ROWS = 40


def boosted_trees(
    x: Array, y: Array, weight: Floats, is_check: Array, n_classes: int
) -> Callable[[Array], Floats]:
    """Stops early on the rows that `is_check` marks. Gives each class's chance, or one amount.

    Trees that stop early shrink smooth trends, which biases an effect. So they also get a linear
    model's prediction, which one split can follow.
    """
    targets = y[:, None] == np.arange(n_classes) if n_classes else y[:, None]
    sides = [targets[own] for own in (is_check, ~is_check)]
    if len(y) < _MIN_ROWS or not all(side.any(0).all() for side in sides):
        mean = np.average(targets, axis=0, weights=weight)
        return lambda new: np.tile(mean, (len(new), 1))
    weight = weight / weight.mean()
    linear: Any = LogisticRegression(C=0.1, max_iter=300) if n_classes else Ridge(10.0)
    linear.fit(x[~is_check], y[~is_check], weight[~is_check])

    def inputs(rows: Array) -> Any:
        return np.c_[rows, linear.decision_function(rows) if n_classes else linear.predict(rows)]

    kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
    trees = kind(early_stopping=True, random_state=0, **_SETTINGS)
    # Weights of 1 would send the binning down a path that is many times slower.
    weights = [None if (weight == 1).all() else weight[own] for own in (~is_check, is_check)]
    checks = {"X_val": inputs(x[is_check]), "y_val": y[is_check], "sample_weight_val": weights[1]}
    trees.fit(inputs(x[~is_check]), y[~is_check], weights[0], **checks)
    predict = trees.predict_proba if n_classes else trees.predict
    return lambda new: np.asarray(predict(inputs(new))).reshape(len(new), -1)
