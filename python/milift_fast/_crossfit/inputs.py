"""A table in the form that each kind of model reads."""

import sys
import warnings
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from .._data import Encoder, Rows, Table
from .._inputs import Array


class Inputs:
    """A pipeline gets the table as it came, the default trees its encoding, and others numbers."""

    def __init__(self, X: Any, table: Table, encoder: Encoder) -> None:
        self._X, self.table, self.encoder = X, table, encoder

    @classmethod
    def learnt(cls, X: Any, table: Table, rows: Rows) -> "Inputs":
        with warnings.catch_warnings(action="ignore"):  # of rare labels, which the checks name
            counted = slice(0, None) if rows.weight is None else rows.counted()
            return cls(X, table, Encoder.learn(table, counted))

    def for_model(self, model: Any, at: Array | None = None, arm: Array | None = None) -> Any:
        """Of these rows, or all. `arm` is a matrix of flags, which become columns too."""
        if holds_a_pipeline(model):
            x = self.raw if at is None else _safe_indexing(self.raw, at)
            return x if arm is None else _with_flags(x, arm)
        x = self._encoded if model is None else self.numbers
        x = x if at is None else x[at]
        return x if arm is None else np.concatenate([x, arm], 1, dtype=x.dtype)

    def shuffled(self, position: int, order: Array) -> Any:
        """The table with one of the encoder's columns in another order."""
        if isinstance(self.raw, np.ndarray):
            copy = self.raw.copy()
            copy[:, position] = copy[order, position]
            return copy
        frame = nw.from_native(self.raw, eager_only=True)
        return frame.with_columns(frame[:, position][order]).to_native()

    @cached_property
    def raw(self) -> Any:
        """With the columns that were learnt from, in their order."""
        given = self._X
        if self.table.is_records:
            import pandas as pd

            given = pd.DataFrame([given] if isinstance(given, dict) else given)
        elif (arrow := sys.modules.get("pyarrow")) and isinstance(given, arrow.RecordBatch):
            given = arrow.table(given)
        if not isinstance(frame := nw.from_native(given, pass_through=True), nw.DataFrame):
            return np.asarray(given, object if isinstance(given, list) else None)
        places = list(map(self.table.names.index, self.encoder.names_in(self.table)))
        return frame[:, places].to_native()

    @cached_property
    def numbers(self) -> Array:
        return self.encoder.numbers(self.table)

    @cached_property
    def _encoded(self) -> Array:
        return self.encoder.encode(self.table)


def holds_a_pipeline(model: Any) -> bool:
    """Also inside a search, a calibration or another wrapper."""
    parts = model.get_params().values() if hasattr(model, "get_params") else ()
    return any(isinstance(own, Pipeline) for own in (model, *parts))


def _with_flags(x: Any, flags: Array) -> Any:
    if isinstance(x, np.ndarray):
        return np.concatenate([x, flags], 1)
    frame = nw.from_native(x, eager_only=True).rename(
        {name: str(name) for name in nw.from_native(x).columns}
    )
    each = (
        nw.new_series(f"arm {at}", own.astype(float), backend=frame.implementation)
        for at, own in enumerate(flags.T)
    )
    return frame.with_columns(*each).to_native()
