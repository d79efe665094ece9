"""Amounts, learnt from responders alone, with a term against the bias of that selection."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_ndtr
from scipy.stats import norm
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _inputs
from .._crossfit import (
    Seed,
    chances,
    drawn_seed,
    fitted,
    fitted_to_means,
    out_of_fold_chances,
    require_probability_model,
    unit_weights,
)
from .._inputs import Array
from .._results import Floats
from ._probability import ProbabilityAverage
from ._responses import Responses, positions

# Keeps the probit finite when a feature separates the classes.
_PROBIT_PENALTY = 1e-8


class HeckmanRegressor(BaseEstimator):  # type: ignore[misc]
    """A regression on responders, with one more input that says how likely each was to respond.

    `predict` gives the amount expected if the person responds, so it keeps that term. The removal
    of bias shows in `coef_`. `X` holds numbers, none missing.

    Args:
        regressor: Any regressor; least squares by default.
        method: `"probability"` is the paper's: the input is the out-of-fold chance of responding.
            `"two_step"` is Heckman's: the inverse Mills ratio of a probit.
        probability_model: For `"probability"`; `ProbabilityAverage()` by default.
        amount_features: The columns that the regressor sees, by name or position. Leave out at
            least one that bears on responding, or the term is hard to tell from the others.
        n_folds: For the out-of-fold chances.
        random_state: Seeds the folds, and any model that has no seed.

    Attributes:
        coef_: With `intercept_`, those of a linear regressor, for `amount_features`.
        correction_coef_: Its coefficient of the added input.
        regressor_: The fitted regressor.
        probability_model_: The fitted model of responding, for `"probability"`.
        probit_: The intercept and coefficients of the probit, for `"two_step"`.
    """

    __module__ = "milift_fast.cost"

    __metadata_request__fit: ClassVar = {"amount": True, "sample_weight": True}

    def __init__(
        self,
        regressor: Any = None,
        *,
        method: Literal["probability", "two_step"] = "probability",
        probability_model: Any = None,
        amount_features: Sequence[str | int] | None = None,
        n_folds: int = 5,
        random_state: Seed = None,
    ) -> None:
        self.regressor = regressor
        self.method = method
        self.probability_model = probability_model
        self.amount_features = amount_features
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        responded: ArrayLike,
        amount: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Pass everyone who was contacted. The amounts of non-responders are ignored."""
        _inputs.require_choice("method", self.method, ("probability", "two_step"))
        x = validate_data(self, X, dtype=np.float64)
        seed = drawn_seed(self.random_state)
        responses = Responses.of(X, len(x), responded, amount, sample_weight)
        rows = responses.rows_to_learn_from()
        x = x[rows]
        answers, amounts, weight = responses.take(rows)
        weight = unit_weights(weight)
        names = getattr(self, "feature_names_in_", range(x.shape[1]))
        columns = positions("amount_features", self.amount_features, list(map(str, names)))
        probit = probability_model = None
        if self.method == "two_step":
            probit = _probit(x, answers, weight)
            term = _inverse_mills(probit[0] + x @ probit[1:])
        else:
            model = (
                ProbabilityAverage() if self.probability_model is None else self.probability_model
            )
            require_probability_model("probability_model", model)
            term = out_of_fold_chances(model, x, answers, weight, self.n_folds, seed)
            probability_model = fitted(model, x, answers, weight, seed)
        regressor = LinearRegression() if self.regressor is None else self.regressor
        inputs = np.column_stack([x[:, columns], term])
        gave = answers == 1
        self.regressor_ = fitted_to_means(
            regressor, inputs[gave], amounts[gave], weight[gave], seed, is_chance=False
        )
        self.probit_ = probit
        self.probability_model_ = probability_model
        self._columns = columns
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Each row's expected amount if it responds."""
        check_is_fitted(self, "regressor_")
        x = validate_data(self, X, dtype=np.float64, reset=False)
        if self.probit_ is None:
            term = chances(self.probability_model_, x)
        else:
            term = _inverse_mills(self.probit_[0] + x @ self.probit_[1:])
        return np.asarray(self.regressor_.predict(np.column_stack([x[:, self._columns], term])))

    @property
    def coef_(self) -> Floats:
        return np.asarray(self._linear().coef_[:-1])

    @property
    def correction_coef_(self) -> float:
        return float(self._linear().coef_[-1])

    @property
    def intercept_(self) -> float:
        return float(self._linear().intercept_)

    def _linear(self) -> Any:
        check_is_fitted(self, "regressor_")
        return self.regressor_


def _inverse_mills(index: Floats) -> Floats:
    return np.asarray(np.exp(norm.logpdf(index) - log_ndtr(index)))


def _probit(x: Floats, responded: Array, weight: Floats) -> Floats:
    """The intercept, then a coefficient for each column."""
    centre = x.mean(0)
    spread = np.where(np.ptp(x, axis=0) > 0, x.std(0), 1)
    signed = np.column_stack([np.ones(len(x)), (x - centre) / spread])
    signed *= np.where(responded, 1, -1)[:, None]
    share = weight / weight.sum()

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        index = signed @ coefficients
        pull = _PROBIT_PENALTY * coefficients
        loss = pull @ coefficients / 2 - share @ log_ndtr(index)
        return float(loss), pull - (share * _inverse_mills(index)) @ signed

    start = np.zeros(signed.shape[1])
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-12).x
    return np.asarray(np.r_[found[0] - centre @ (found[1:] / spread), found[1:] / spread])
