"""A saved model, for scoring only."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import Findings
from .._data import Table
from .._files import write_atomically
from .._results import Floats
from .model import Model
from .storage import model_from_bytes, model_to_bytes


class Predictor:
    """What `load` returns. It never changes, so any number of threads may share one. It pickles.

    Attributes:
        feature_names: The columns that the model reads. Any others are passed over.
        arms: The labels of the treated arms. Several give uplifts a column for each.
        lower_is_better: Whether it came from `milift fit --lower-is-better`.
    """

    __module__ = "milift_fast"

    def __init__(self, content: bytes, source: str = "this model") -> None:
        """`content` is a model file's, and `source` is what errors call it."""
        self._content, (self._model, _) = content, model_from_bytes(content, source)
        self.feature_names = tuple(self._model.encoder.names)
        self.arms, self.lower_is_better = self._model.arms, self._model.lower_is_better

    def predict(self, X: Any) -> Floats:
        """Each row's uplift. `X` is a table, a matrix, a list of dicts or one dict."""
        return self._model.uplift(self._table(X))

    def predict_outcomes(self, X: Any) -> tuple[Floats, Floats]:
        """Each row's expected outcome in both arms.

        Returns:
            `(treated, control)`: probabilities or amounts, as they were recorded.
        """
        return self._model.recorded_outcomes(self._table(X))

    def predict_one(self, record: Mapping[str, Any]) -> float | list[float]:
        """One row's uplift, from a dict by column name. Give a missing value as `None`."""
        return self._model.uplift_of_record(record)

    def drift(self, X: Any) -> Findings:
        """A finding for each feature that is clearly unlike in training, with the likely cause."""
        return self._model.drift(self._table(X))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole model to one file, atomically."""
        write_atomically(Path(path).expanduser(), self._content)

    def _table(self, X: Any) -> Table:
        if isinstance(X, list) and not X:  # no records, so nothing names the columns
            return Table([dict.fromkeys(self.feature_names)]).take(np.arange(0))
        return Table(X)

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self._content,)

    def __repr__(self) -> str:
        return f"<Predictor: {self._model.recipe.architecture}, {len(self.feature_names)} features>"


def load(path: str | PathLike[str]) -> Predictor:
    """Opens a model that `UpliftEstimator.save` or `milift fit` wrote. No code in it is run.

    The default network needs only NumPy and safetensors. The paper's networks load torch.
    """
    return Predictor(Path(path).expanduser().read_bytes(), str(path))


def predictor_of(model: Model) -> Predictor:
    """The public face of a model."""
    return Predictor(model_to_bytes(model, model.parameters))


def model_of(fitted: Any) -> Model:
    """The model inside a `Predictor` or a fitted estimator, or in the file at this path."""
    holder = load(fitted) if isinstance(fitted, str | PathLike) else fitted
    return holder._model
