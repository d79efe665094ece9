"""The linear member of the default stack."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._crossfit import Inputs, Role
from .._results import Floats
from ._t_learner import TLearner
from ._training import Training


class LinearLearner(TLearner):
    """Logistic or ridge regression, on standardised numbers with none missing."""

    def _learn(self, training: Training) -> Any:
        model = LogisticRegression(max_iter=300) if training.rows.is_binary else Ridge()
        standardised = make_pipeline(
            SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler()
        )
        x = standardised.fit_transform(_finite(training.inputs))
        role, rows = Role.of_outcomes("model", model, training.rows.is_binary), training.rows
        fits = []
        for at in (np.flatnonzero(rows.arm == arm) for arm in range(rows.n_arms)):
            own = role if np.ptp(rows.outcome[at].astype(float)) else Role("model", Ridge(), 0)
            fits.append(own.fit(x[at], rows.outcome[at], training.balancing_weights[at], at, 0))
        return standardised, fits

    def _uplift(self, parts: Any, inputs: Inputs) -> list[Floats]:
        standardised, fits = parts
        x = standardised.transform(_finite(inputs))
        control, *treated = (own.predict(x)[:, -1] for own in fits)
        return [own - control for own in treated]


def _finite(inputs: Inputs) -> Floats:
    return np.where(np.isfinite(inputs.numbers), inputs.numbers, np.nan)
