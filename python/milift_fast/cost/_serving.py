"""A decider's two fitted models, as parts of a `Model`."""

from typing import Any

import numpy as np
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, RidgeCV

from .._data import Encoder
from .._models import Formula, Linear, Trees, UserObject
from ._probability import ProbabilityAverage

# The class of each default model, and then those of the two that it averages.
_DEFAULTS = [
    [ProbabilityAverage, LogisticRegression, HistGradientBoostingClassifier],
    [VotingRegressor, RidgeCV, HistGradientBoostingRegressor],
]


def served(
    role: str, fitted: Any, encoder: Encoder, *, inputs: list[int], width: int, is_default: bool
) -> Formula:
    """The model's chance or amount: in the core if it is the default, and else as a user's object.

    Args:
        role: `"probability_model"` or `"amount_model"`.
        inputs: Where each of its features is in an encoded row, which has `width` inputs.
        is_default: By the decider's parameters, which may have been changed since its fit.
    """
    is_chance = role == "probability_model"
    members: Any = getattr(fitted, "estimators_", ()) if is_default else ()
    if [type(model) for model in (fitted, *members)] not in _DEFAULTS:
        part = UserObject(
            encoder,
            fitted,
            name=f"{role} {type(fitted).__name__}",
            view="encoded",
            method="predict_proba" if is_chance else "predict",
            n_outputs=2 if is_chance else 1,
            columns=inputs,
        )
        return Formula.of(part, part.n_outputs - 1)
    regression, boosted = members
    coefficients = np.zeros(width)
    np.add.at(coefficients, inputs, regression.coef_.ravel())  # a feature may be listed twice
    linear = Linear(encoder, coefficients, float(np.squeeze(regression.intercept_)), is_chance)
    trees = Trees.of_scikit_learn(boosted, encoder, inputs=inputs)
    return (Formula.of(linear) + Formula.of(trees)).scaled(0.5)
