"""The default outcome and propensity models."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data import Encoder
from .._inputs import Array
from .._models import Formula, Trees, round_cuts
from .._results import Floats

_SETTINGS = {"max_iter": 300, "max_leaf_nodes": 6, "min_samples_leaf": 30, "n_iter_no_change": 8}
_MIN_ROWS = 40
_TOLERANCE = 1e-7  # of early stopping; for amounts, as a share of their variance


class BoostedTrees:
    """Stops early on the rows that `is_check` marks. With too few rows, it predicts their mean.

    Trees that stop early shrink smooth trends, which biases an average effect. `with_trend` gives
    them a linear model's prediction, which one split can follow. It makes each row's effect
    noisier, so only nuisance models have it.
    """

    def __init__(
        self, x: Array, y: Array, weight: Floats, is_check: Array, n_classes: int, with_trend: bool
    ) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
        from sklearn.linear_model import LogisticRegression, Ridge

        targets = y[:, None] == np.arange(n_classes) if n_classes else y[:, None]
        self._mean = np.average(targets, axis=0, weights=weight)
        self._n_classes = n_classes
        self._trees: Any = None
        self._trend: Any = None
        is_fitted_on = ~is_check
        has_every_class = all(targets[side].any(0).all() for side in (is_check, is_fitted_on))
        if len(y) < _MIN_ROWS or not has_every_class:
            return
        weight = weight / weight.mean()
        spread = 1.0 if n_classes else float(y.std()) or 1.0
        if with_trend:
            # Standardised, since the cuts on the trend are rounded to a fixed step.
            target = y if n_classes else (y - self._mean) / spread
            self._trend = LogisticRegression(C=0.1, max_iter=300) if n_classes else Ridge(10.0)
            self._trend.fit(x[is_fitted_on], target[is_fitted_on], weight[is_fitted_on])
        kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
        x = self._with_trend(x)
        # Weights of 1 would send the binning down a path that is many times slower.
        is_weighted = not (weight == 1).all()
        trees = kind(early_stopping=True, tol=_TOLERANCE * spread**2, random_state=0, **_SETTINGS)
        self._trees = trees.fit(
            x[is_fitted_on],
            y[is_fitted_on],
            sample_weight=weight[is_fitted_on] if is_weighted else None,
            X_val=x[is_check],
            y_val=y[is_check],
            sample_weight_val=weight[is_check] if is_weighted else None,
        )
        round_cuts(self._trees)

    def predict(self, x: Array) -> Floats:
        """Each class's probability, or one column of amounts."""
        if self._trees is None or not len(x):
            return np.tile(self._mean, (len(x), 1))
        predict = self._trees.predict_proba if self._n_classes else self._trees.predict
        return np.asarray(predict(self._with_trend(x))).reshape(len(x), -1)

    def formula(self, encoder: Encoder, arm_flags: Sequence[float] = ()) -> Formula:
        """The last column of `predict`, served by the core. It has no trend or third class."""
        assert self._trend is None
        if self._trees is None:
            return Formula(float(self._mean[-1]))
        return Formula.of(Trees.of_scikit_learn(self._trees, encoder, last_values=arm_flags))

    def _with_trend(self, x: Array) -> Array:
        if self._trend is None:
            return x
        trend = self._trend.decision_function(x) if self._n_classes else self._trend.predict(x)
        return np.column_stack([x, trend])
