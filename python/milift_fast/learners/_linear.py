"""The linear member of the default stack."""

from dataclasses import dataclass

import numpy as np

from .._crossfit import fitted
from .._data import Encoder
from .._models import Formula, Linear
from ._meta_learner import Learnt, learn
from ._training import Training


@dataclass
class LinearLearner:
    """A T-learner of logistic or ridge regressions, on standardised inputs.

    Attributes:
        encoder: One that keeps the numbers' own scale, and puts their mean where they are missing.
    """

    encoder: Encoder
    random_state: int = 0


@learn.register
def _learn(learner: LinearLearner, training: Training) -> Learnt:
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.preprocessing import StandardScaler

    rows = training.rows
    scaler = StandardScaler().set_output(transform="default")
    x = scaler.fit_transform(training.inputs.encoded(learner.encoder).astype(np.float64))
    outcomes = []
    for arm in range(rows.n_arms):
        in_arm = rows.arm == arm
        y = rows.outcome[in_arm].astype(np.float64)
        is_logistic = rows.is_binary and bool(np.ptp(y))
        model = LogisticRegression(max_iter=300) if is_logistic else Ridge()
        model = fitted(model, x[in_arm], y, training.balancing_weights[in_arm], training.seed)
        coefficients = model.coef_.ravel() / scaler.scale_
        intercept = float(np.squeeze(model.intercept_) - scaler.mean_ @ coefficients)
        outcomes.append(Formula.of(Linear(learner.encoder, coefficients, intercept, is_logistic)))
    return Learnt.of_outcomes(outcomes)
