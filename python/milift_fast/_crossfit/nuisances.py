"""Each row's propensities and expected outcomes, from models that have not seen its fold."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from .. import _inputs
from .._data import GroupDraws, Rows, cross_fitting_folds, row_draws
from .._encoding import Encoder, NumberCoding, Table
from .._inputs import Array
from .._results import Floats
from .models import blamed, fitted, require_finite, unwrapped
from .overlap import clipped, require_overlap
from .trees import boosted_trees

_SHARE_TO_STOP_ON = 0.2


class Predictions(NamedTuple):
    """Both have a column for each arm, from the control's on."""

    chances: Floats
    outcomes: Floats

    def adjusted(self, rows: Rows) -> Rows:
        """With this propensity and offset, a weighted difference of arms is doubly robust."""
        if rows.n_arms > 2:
            offset = (self.chances * self.outcomes).sum(1)
            return replace(rows, propensity=self.chances[:, 1:], offset=offset)
        offset = (self.chances[:, ::-1] * self.outcomes).sum(1)
        return replace(rows, propensity=self.chances[:, 1].copy(), offset=offset)


class Nuisances:
    def __init__(self, X: Any, table: Table, rows: Rows, n_folds: int = 5, seed: int = 0) -> None:
        """`X` is the table as the user gave it, for a pipeline to read."""
        self._X, self._table, self._rows, self._seed = X, table, rows, seed
        rows.require_two_groups()
        self.fold = cross_fitting_folds(rows, _inputs.whole_number("n_folds", n_folds, 2), seed)

    def predictions(self) -> Predictions:
        """By the default models, of data that was not randomised."""
        return Predictions(self.chances(), self.outcomes())

    def chances(self, model: Any = None) -> Floats:
        rows, everyone = self._rows, np.ones(self._rows.n_rows, bool)
        if model is not None and not hasattr(model, "predict_proba"):
            raise TypeError(
                f"propensity_model is {model!r}; pass a classifier that has predict_proba"
            )
        found = self._out_of_fold(
            "propensity_model", model, rows.arm.astype(int), everyone, rows.n_arms
        )
        require_overlap(self._table, rows, found)
        return clipped(rows, found)

    def outcomes(self, model: Any = None) -> Floats:
        rows = self._rows
        n_classes = 2 * (rows.is_binary and (model is None or hasattr(model, "predict_proba")))
        if model is not None and not n_classes and is_classifier(model):
            cause = (
                "has no predict_proba" if rows.is_binary else "is a classifier, but y holds amounts"
            )
            raise TypeError(f"outcome_model {type(model).__name__} {cause}; pass a regressor")
        y = rows.outcome.astype(int if n_classes else float)
        each = (
            self._out_of_fold("outcome_model", model, y, rows.arm == arm, n_classes)
            for arm in range(rows.n_arms)
        )
        return np.column_stack([found[:, -1] for found in each])

    def _out_of_fold(
        self, role: str, model: Any, y: Array, learns: Array, n_classes: int
    ) -> Floats:
        found, weight = np.empty((len(y), n_classes or 1)), self._rows.weights()
        for fold in range(self.fold.max() + 1):
            training = np.flatnonzero(learns & (self.fold != fold) & (weight > 0))
            at = np.flatnonzero(self.fold == fold)
            if model is None:
                given = self._encoded[training], y[training], weight[training]
                found[at] = boosted_trees(*given, self._is_check[training], n_classes)(
                    self._encoded[at]
                )
                continue
            with blamed(f"{role} {type(model).__name__}", fold):
                inputs = self._inputs_of(model)
                own = fitted(model, inputs(training), y[training], weight[training], self._seed)
                if n_classes:
                    found[at] = 0
                    found[np.ix_(at, own.classes_)] = own.predict_proba(inputs(at))
                else:
                    found[at, 0] = np.ravel(own.predict(inputs(at)))
                require_finite(found[at], at)
        return found

    def _inputs_of(self, model: Any) -> Callable[[Array], Any]:
        """A pipeline does its own encoding. Other models get numbers as they are, and flags."""
        if isinstance(unwrapped(model), Pipeline):
            return lambda at: _safe_indexing(self._X, at)
        return self._numbers.__getitem__

    @cached_property
    def _encoder(self) -> Encoder:
        with warnings.catch_warnings(action="ignore"):  # of rare labels, which the checks name
            return Encoder.learn(self._table, self._rows.counted())

    @cached_property
    def _encoded(self) -> Array:
        return self._encoder.encode(self._table)

    @cached_property
    def _numbers(self) -> Array:
        columns = [
            self._table.column(coding.name).values  # type: ignore[union-attr]
            if isinstance(coding, NumberCoding)
            else self._encoded[:, self._encoder.inputs_of([at])]
            for at, coding in enumerate(self._encoder.codings)
        ]
        return np.column_stack(columns).astype(np.float64)

    @cached_property
    def _is_check(self) -> Array:
        rows, seed = self._rows, self._seed + 1
        if rows.groups is None:
            return np.asarray(row_draws(np.arange(rows.n_rows), seed) < _SHARE_TO_STOP_ON)
        return GroupDraws.of(rows.groups, rows.arm, seed).of_rows(rows.groups) < _SHARE_TO_STOP_ON
