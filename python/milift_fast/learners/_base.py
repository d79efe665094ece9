"""What every uplift estimator does once it is fitted: it holds a `Model`, and asks that."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import _inputs
from .._checks import Findings
from .._crossfit import judged_rows
from .._data import Table
from .._explanation import Explanation
from .._inputs import Array
from .._metrics import mean_auuc
from .._models import (
    Model,
    Predictor,
    explained,
    model_of,
    model_to_bytes,
    permutation_importance,
    plain_parameters,
    predictor_of,
    save_model,
)
from .._results import Floats, Importance

# Fitted attributes that a pickle leaves out, since the model gives them again.
_DERIVED = ("network_", "history_", "findings_", "feature_names_in_")


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A subclass gives a constructor, and a `fit` that ends in `_adopt`."""

    __metadata_request__score: ClassVar = dict.fromkeys(
        ("treatment", "sample_weight", "propensity"), True
    )
    __metadata_request__fit: ClassVar = __metadata_request__score | {"groups": True, "keep": True}

    def predict(self, X: Any) -> Floats:
        """Each row's uplift (CATE): its expected outcome if treated, less that if not.

        Several treated arms have a column each. With `lower_is_better_`, it is the outcome avoided,
        so that higher is still better.
        """
        return self._fitted_model().uplift(Table(X), X)

    def predict_one(self, record: Mapping[str, Any]) -> float | list[float]:
        """One row's uplift, from a dict by column name. Give a missing value as `None`."""
        return self._fitted_model().uplift_of_record(record)

    def predict_interval(self, X: Any) -> tuple[Floats, Floats]:
        """As `Predictor.predict_interval`, of a model that `Experiment.fit` saved."""
        return self._fitted_model().interval(self.predict(X))

    def explain(self, X: Any, *, n_pairs: int = 1) -> Explanation:
        """Each column's Shapley contribution to each row's uplift, as `Predictor.explain`."""
        return explained(self._fitted_model(), Table(X), n_pairs)

    def drift(self, X: Any) -> Findings:
        """A finding for each feature that is clearly unlike in training, with the likely cause."""
        return self._fitted_model().drift(Table(X))

    def score(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | Literal["estimate"] | None = None,
    ) -> float:
        """AUUC on these rows, which should not be the training rows. Several arms are averaged."""
        model = self._fitted_model()
        _, rows = judged_rows(
            X,
            y,
            treatment,
            sample_weight=sample_weight,
            propensity=propensity,
            groups=None,
            labels=model.labels,
        )
        return mean_auuc(self.predict(X), rows.oriented(model.lower_is_better, model.is_binary))

    def permutation_importance(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike,
        *,
        n_repeats: int = 3,
        level: float = 0.95,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | Literal["estimate"] | None = None,
        groups: ArrayLike | None = None,
        random_state: int | None = 0,
    ) -> Importance:
        """The AUUC lost by shuffling each feature, on rows that the model was not fitted on."""
        model = self._fitted_model()
        n_repeats = _inputs.whole_number("n_repeats", n_repeats)
        seed = _inputs.seed(random_state)
        table, rows = judged_rows(
            X,
            y,
            treatment,
            sample_weight=sample_weight,
            propensity=propensity,
            groups=groups,
            labels=model.labels,
        )
        return permutation_importance(model, table, rows, n_repeats, level, seed, X=X)

    def to_predictor(self) -> Predictor:
        """What `milift_fast.load` would give for this model's file: a copy that only scores."""
        check_is_fitted(self)
        return predictor_of(model_of(self))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole model to one file, atomically. One that holds your own model pickles."""
        check_is_fitted(self)
        save_model(model_of(self), path)

    def _fitted_model(self) -> Model:
        if "_model" not in vars(self):  # the full check would take as long as `predict_one`
            check_is_fitted(self, "arms_")
        return self._model

    def _adopt(self, model: Model) -> Self:
        """Takes the model, and sets the fitted attributes from it."""
        for name in _DERIVED:
            self.__dict__.pop(name, None)
        self._model = model
        self.arms_ = list(model.arms)
        self.findings_ = model.findings
        self.lower_is_better_ = model.lower_is_better
        self.n_features_in_ = len(model.encoder.names)
        if model.encoder.has_names:
            self.feature_names_in_: Array = np.array(model.encoder.names, object)
        return self

    def _stored_parameters(self) -> dict[str, Any]:
        parameters: dict[str, Any] = plain_parameters(self.get_params(deep=False))
        return parameters

    def __milift_model__(self) -> Model | None:
        if "_model" not in vars(self):
            return None
        return replace(self._model, parameters=self._stored_parameters())

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds the versioned file, not private classes that a later release may change.
        state = {name: value for name, value in vars(self).items() if name not in _DERIVED}
        if "_model" in state:
            state["_model"] = model_to_bytes(self._model)
            state["_user_objects"] = self._model.user_objects
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        user_objects = self.__dict__.pop("_user_objects", ())
        if "_model" in state:
            predictor = Predictor(state["_model"], "this pickled estimator", user_objects)
            self._adopt(model_of(predictor))
        elif "_parts" in state:
            from ._old_pickles import model_in_state

            ours = (
                kind for kind in type(self).__mro__ if kind.__module__ == "milift_fast.learners"
            )
            name = self.__dict__.pop("_name", next(ours).__name__)
            self._adopt(model_in_state(name, self.__dict__))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags
