"""The paper's direct rule."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from .._checks import Findings
from .._crossfit import (
    Seed,
    chances,
    fitted,
    fitted_to_means,
    out_of_fold_chances,
    require_probability_model,
)
from .._data import Encoder, Table
from .._models import (
    Mailing,
    Model,
    Predictor,
    model_of,
    plain_parameters,
    predictor_of,
    save_model,
)
from .._results import Floats
from ._decider import Decider
from ._defaults import default_probability_model, round_tree_cuts
from ._heckman import HeckmanRegressor
from ._serving import served


class DirectDecision(Decider):
    """Contacts those whose chance of responding, times their amount, exceeds the cost.

    `X` is a raw table, as for `UpliftEstimator`. The probability model sees numbers as the normal
    scores of their ranks, and the amount model sees them standardised.

    Args:
        cost: The cost of one contact. Per-row costs go in the methods' `cost=`.
        probability_model: Any classifier with `predict_proba`. By default, the mean of a
            regularised logistic regression and small boosted trees.
        amount_model: Any regressor, which is fitted on responders, or a `HeckmanRegressor`. By
            default, the mean of a ridge regression and small boosted trees.
        amount_features: The columns that the amount model sees, by name or position.
        correction: Give the amount model each row's out-of-fold chance of responding too, against
            selection bias. A `HeckmanRegressor` makes its own correction instead.
        n_folds: For those chances.
        response_rate: The share of all who were mailed that responded, if the rows hold only a
            sample of the others. Those are then weighted up to it, in `score` too.
        keep: Columns that were known before the mailing, although they look like leaks.
        accept: Kinds of serious finding, such as `"dominant_rows"`, in spite of which to decide.
        random_state: Seeds the folds, and any model that has no seed.

    Attributes:
        probability_model_: The fitted model of responding, which takes encoded features.
        amount_model_: The same for amounts.
        response_rate_: The one that its forecasts assume.
        findings_: What the checks noticed. A serious one stops `predict` and `expected_profit`.
    """

    __module__ = "milift_fast.cost"

    def __init__(
        self,
        cost: float | None = None,
        *,
        probability_model: Any = None,
        amount_model: Any = None,
        amount_features: Sequence[str | int] | None = None,
        correction: bool = True,
        n_folds: int = 5,
        response_rate: float | None = None,
        keep: Sequence[str | int] = (),
        accept: str | Sequence[str] = (),
        random_state: Seed = None,
    ) -> None:
        self.cost = cost
        self.probability_model = probability_model
        self.amount_model = amount_model
        self.amount_features = amount_features
        self.correction = correction
        self.n_folds = n_folds
        self.response_rate = response_rate
        self.keep = keep
        self.accept = accept
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        responded: ArrayLike,
        amount: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit on everyone who was contacted. The amounts of non-responders are ignored."""
        training = self._training(X, responded, amount, sample_weight)
        answers, _, weight = training.responses
        seed = training.seed
        model = self.probability_model
        inputs = training.amount_x
        if model is None:
            weight = weight / weight[answers == 1].mean()
            model = default_probability_model(training.x, answers, weight, seed)
        require_probability_model("probability_model", model)
        corrected = bool(self.correction) and not isinstance(self.amount_model, HeckmanRegressor)
        if corrected:
            chance = out_of_fold_chances(model, training.x, answers, weight, self.n_folds, seed)
            inputs = np.column_stack([inputs, chance])
        if self.probability_model is None:
            probability_model = fitted(model, training.x, answers, weight, seed)
            round_tree_cuts(probability_model)
        else:
            probability_model = fitted_to_means(
                model, training.x, answers, weight, seed, is_chance=True
            )
        self.amount_model_ = self._fitted_amount_model(inputs, training)
        self.probability_model_ = probability_model
        self._remember(training)
        self._amount_encoder = training.linear_encoder.to_data()
        self._corrected = corrected
        self._amount_inputs = training.amount_inputs
        self._least_amount = -np.inf if (training.responses.amount < 0).any() else 0.0
        return self

    def predict(self, X: Any, *, cost: ArrayLike | None = None) -> NDArray[np.bool_]:
        """Whom to contact. For a budget, pass `expected_revenue` to `policy.choose`."""
        return self.expected_profit(X, cost=cost) > 0

    def expected_profit(self, X: Any, *, cost: ArrayLike | None = None) -> Floats:
        """What contacting each row would earn, less its cost."""
        self._require_accepted()
        revenue = self.expected_revenue(X)
        return revenue - self._costs(X, len(revenue), cost)

    def expected_revenue(self, X: Any) -> Floats:
        """Each row's chance of responding, times its amount."""
        chance, amount = self._chances_and_amounts(X)
        return chance * amount

    def predict_proba(self, X: Any) -> Floats:
        """Each row's chance of not responding, and of responding."""
        x = self._encoded(X)
        chance = chances(self.probability_model_, x) if len(x) else np.empty(0)
        return np.column_stack([1 - chance, chance])

    def predict_amount(self, X: Any) -> Floats:
        """Each row's expected amount if it responds."""
        return self._chances_and_amounts(X)[1]

    def score(
        self,
        X: Any,
        responded: ArrayLike,
        amount: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        cost: ArrayLike | None = None,
    ) -> float:
        """Profit per customer on these rows, which should not be the training rows."""
        return self._profit(self.predict(X, cost=cost), X, responded, amount, sample_weight, cost)

    def to_predictor(self) -> Predictor:
        """What `milift_fast.load` would give. Its `predict` is this one's `expected_revenue`."""
        check_is_fitted(self)
        return predictor_of(model_of(self))

    def save(self, path: str | PathLike[str]) -> None:
        """Write both models to one file, atomically. With models of your own, use pickle."""
        check_is_fitted(self)
        save_model(model_of(self), path)

    def __milift_model__(self) -> Model | None:
        # Made anew, since this class's attributes are the format of its pickles.
        if not hasattr(self, "amount_model_"):
            return None
        ranked = Encoder.from_data(self._encoder)
        linear = Encoder.from_data(self._amount_encoder)
        chance = served(
            "probability_model",
            self.probability_model_,
            ranked,
            inputs=list(range(ranked.width)),
            width=ranked.width,
            is_default=self.probability_model is None,
        )
        chance_input = [linear.width] if self._corrected else []
        amount = served(
            "amount_model",
            self.amount_model_,
            linear,
            inputs=self._amount_inputs + chance_input,
            width=linear.width + 1,
            is_default=self.amount_model is None,
        )
        parameters = plain_parameters(self.get_params(deep=False))
        if hasattr(self, "response_rate_"):
            parameters["response_rate_"] = self.response_rate_
        return Model(
            name=type(self).__name__,
            encoder=ranked,
            outcome="real",
            mailing=Mailing(chance, amount, can_be_negative=self._least_amount < 0),
            parameters=parameters,
            findings=getattr(self, "findings_", Findings()),
        )

    def _chances_and_amounts(self, X: Any) -> tuple[Floats, Floats]:
        if not len(x := self._encoded(X)):
            return np.empty(0), np.empty(0)
        chance = chances(self.probability_model_, x)
        inputs = Encoder.from_data(self._amount_encoder).encode(Table(X))[:, self._amount_inputs]
        inputs = np.column_stack([inputs, chance]) if self._corrected else inputs.astype(np.float64)
        amount = self.amount_model_.predict(inputs)
        return chance, np.maximum(amount, self._least_amount, dtype=float)
