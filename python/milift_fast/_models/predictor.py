"""A model's public face, for scoring only."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import Findings
from .._data import Table, per_arm
from .._explanation import Explanation
from .._results import Floats
from .explaining import explained
from .model import Model, has_one_network
from .storage import model_from_bytes, model_to_bytes, save_model


class Predictor:
    """What `load` returns. It never changes, so any number of threads may share one. It pickles.

    Attributes:
        feature_names: The columns that the model reads. Any others are passed over.
        arms: The labels of the treated arms. Several give uplifts a column for each.
        outcomes: The names of the outcome, and of any cost outcome and guardrails.
        lower_is_better: Whether it came from `milift fit --lower-is-better`.
    """

    __module__ = "milift_fast"

    def __init__(
        self, content: bytes, source: str = "this model", user_objects: Sequence[Any] = ()
    ) -> None:
        """`content` is a model file's, and `source` is what errors call it."""
        self._content = content
        self._model = model_from_bytes(content, source, user_objects)
        self.feature_names = tuple(self._model.encoder.names)
        self.arms = self._model.arms
        self.outcomes = (self._model.options.get("outcome"), *self._model.others)
        self.lower_is_better = self._model.lower_is_better

    def predict(self, X: Any, *, outcome: str | None = None, dose: Any = None) -> Floats:
        """Each row's uplift, or its expected revenue if the model is a mailing's.

        Args:
            X: A table, a matrix, a list of dicts or one dict.
            outcome: Give the effect on this one of its `outcomes` instead.
            dose: Of a model of doses: an amount, or a list of them for a column each. Effects are
                against the control dose. By default, those in `arms`.
        """
        if outcome is None and dose is None:
            return self._model.uplift(self._table(X), X)
        effects = self._model.effects_on(self._table(X), X, outcome=outcome, dose=dose)
        return effects if np.ndim(dose) else per_arm(effects)

    def predict_outcomes(self, X: Any) -> tuple[Floats, Floats]:
        """Each row's expected outcome in both arms, from a network, an S- or a T-learner.

        Returns:
            `(treated, control)`: probabilities or amounts, as they were recorded.
        """
        return self._model.recorded_outcomes(self._table(X), X)

    def predict_one(self, record: Mapping[str, Any]) -> float | list[float]:
        """One row's uplift, from a dict by column name. Give a missing value as `None`."""
        return self._model.uplift_of_record(record)

    def predict_interval(self, X: Any) -> tuple[Floats, Floats]:
        """The ends of a 95% interval for the mean effect of customers who score like each row.

        It is not one person's effect, which no test can show. It is measured on the held-out rows
        of `Experiment.fit`, so it need not hold the prediction itself.
        """
        return self._model.interval(self.predict(X))

    def explain(self, X: Any, *, n_pairs: int = 1) -> Explanation:
        """Each column's Shapley contribution to each row's uplift.

        More `n_pairs` of sampled orders lower the error from interactions of three or more columns.
        """
        return explained(self._model, self._table(X), n_pairs)

    def drift(self, X: Any) -> Findings:
        """A finding for each feature that is clearly unlike in training, with the likely cause."""
        return self._model.drift(self._table(X))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole model to one file, atomically. One that holds your own model pickles."""
        save_model(self._model, path, self._content)

    def _table(self, X: Any) -> Table:
        if isinstance(X, list) and not X:  # no records, so nothing names the columns
            return Table([dict.fromkeys(self.feature_names)]).take(np.arange(0))
        return Table(X)

    def __milift_model__(self) -> Model:
        return self._model

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self._content, "this pickled model", self._model.user_objects)

    def __repr__(self) -> str:
        n_features = len(self.feature_names)
        noun = "feature" if n_features == 1 else "features"
        return f"<Predictor: {self._model.name}, {n_features} {noun}>"


def load(path: str | PathLike[str]) -> Predictor:
    """The model in a file that any `save`, `milift fit` or `milift mail` wrote. No code is run.

    It needs only NumPy and safetensors, unless it holds one of the paper's networks, in torch.
    """
    return Predictor(Path(path).expanduser().read_bytes(), str(path))


def load_network(path: str | PathLike[str]) -> Model:
    """The model in this file, which must be one network."""
    model = model_of(path)
    if not has_one_network(model):
        raise ValueError(f"{path} holds a {model.name}, and not a network; open it with mf.load")
    return model


def predictor_of(model: Model) -> Predictor:
    """What `load` would give for this model's file."""
    return Predictor(model_to_bytes(model), user_objects=model.user_objects)


def model_of(fitted: Any) -> Model:
    """The model inside a `Predictor` or a fitted estimator, or in the file at this path.

    Those that hold one have a method `__milift_model__`, which gives `None` before a fit.
    """
    holder = load(fitted) if isinstance(fitted, str | PathLike) else fitted
    if not hasattr(type(holder), "__milift_model__"):
        raise TypeError(
            f"model is a {type(holder).__name__}; pass what mf.load returns, a model file's path, "
            "or a fitted UpliftEstimator, learner or DirectDecision"
        )
    model: Model | None = holder.__milift_model__()
    if model is None:
        raise TypeError(f"this {type(holder).__name__} is not fitted; call its fit first")
    return model
