"""The default outcome and propensity models."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from .._inputs import Array
from .._results import Floats

_SETTINGS = {"max_iter": 300, "max_leaf_nodes": 6, "min_samples_leaf": 30, "n_iter_no_change": 8}
_MIN_ROWS = 40


class BoostedTrees:
    """Stops early on the rows that `is_check` marks. Gives each class's chance, or one amount.

    Trees that stop early shrink smooth trends, which biases an average effect. `with_trend` gives
    them
    a linear model's prediction, which one split can follow. It makes each row's effect noisier.
    """

    def __init__(
        self, x: Array, y: Array, weight: Floats, is_check: Array, n_classes: int, with_trend: bool
    ) -> None:
        targets = y[:, None] == np.arange(n_classes) if n_classes else y[:, None]
        self._mean, self._n_classes = np.average(targets, axis=0, weights=weight), n_classes
        self._trees: Any = None
        self._linear: Any = None
        sides = [targets[own] for own in (is_check, ~is_check)]
        if len(y) < _MIN_ROWS or not all(side.any(0).all() for side in sides):
            return
        weight = weight / weight.mean()
        if with_trend:
            self._linear = LogisticRegression(C=0.1, max_iter=300) if n_classes else Ridge(10.0)
            self._linear.fit(x[~is_check], y[~is_check], weight[~is_check])
        kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
        self._trees, x = kind(early_stopping=True, random_state=0, **_SETTINGS), self._inputs(x)
        # Weights of 1 would send the binning down a path that is many times slower.
        weights = [None if (weight == 1).all() else weight[own] for own in (~is_check, is_check)]
        checks = {"X_val": x[is_check], "y_val": y[is_check], "sample_weight_val": weights[1]}
        self._trees.fit(x[~is_check], y[~is_check], weights[0], **checks)

    def predict(self, x: Array) -> Floats:
        if self._trees is None or not len(x):
            return np.tile(self._mean, (len(x), 1))
        predict = self._trees.predict_proba if self._n_classes else self._trees.predict
        return np.asarray(predict(self._inputs(x))).reshape(len(x), -1)

    def _inputs(self, x: Array) -> Any:
        if self._linear is None:
            return x
        return np.c_[
            x, self._linear.decision_function(x) if self._n_classes else self._linear.predict(x)
        ]
