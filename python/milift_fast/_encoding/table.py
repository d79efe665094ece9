"""One view of pandas, polars, Arrow and NumPy features, read a column at a time."""

import copy
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .. import _inputs
from .._data import Rows
from .._inputs import Array

NumberKind = Literal["numbers", "dates", "durations"]


@dataclass(frozen=True)
class Numbers:
    values: Array  # float64, NaN where missing; times are in seconds
    kind: NumberKind = "numbers"

    def take(self, rows: slice | Array) -> "Numbers":
        return Numbers(self.values[rows], self.kind)

    @property
    def n_rows(self) -> int:
        return len(self.values)

    def values_present(self) -> Array:
        return self.values[~np.isnan(self.values)]

    def comparable(self) -> Array:
        """Equal where the cells are, missing ones too."""
        return np.where(np.isnan(self.values), -np.inf, self.values)


@dataclass(frozen=True)
class Labels:
    codes: Array  # indexes into `labels`, -1 where missing
    labels: list[str]

    @classmethod
    def of(cls, values: Array) -> "Labels":
        codes, distinct = pd.factorize(values)
        # 1, 1.0 and "1" are one label, whichever type a library happened to give the column.
        merged, labels = pd.factorize(np.array([_label(value) for value in distinct], object))
        return cls(np.append(merged, -1)[codes], list(labels))

    def take(self, rows: slice | Array) -> "Labels":
        used, codes = np.unique(np.r_[-1, self.codes[rows]], return_inverse=True)
        return Labels(codes[1:] - 1, [self.labels[code] for code in used[1:]])

    @property
    def n_rows(self) -> int:
        return len(self.codes)

    def values_present(self) -> Array:
        return self.codes[self.codes >= 0]

    def comparable(self) -> Array:
        return self.codes + 1


Column = Numbers | Labels


ALL_ROWS = slice(0, None)  # narwhals 2.0 refuses a slice with neither end


class Table:
    def __init__(self, features: Any) -> None:
        self.has_names = True
        if isinstance(features, pd.DataFrame):
            # Labels 0, 1, 2 are pandas' stand-ins for names, but still follow their columns.
            self.has_names = set(features.columns) != set(range(features.shape[1]))
            features = features.rename(columns=str if self.has_names else "x{}".format)
        elif isinstance(features, dict):
            features = pd.DataFrame(features).rename(columns=str)
        self._data: Any = nw.from_native(features, eager_only=True, pass_through=True)
        if isinstance(self._data, nw.DataFrame):
            self.names = list(self._data.columns)
        else:
            self._data, self.has_names = _matrix(features), False
            self.names = [f"x{position}" for position in range(self._data.shape[1])]
        self.n_rows = int(self._data.shape[0])
        if not self.names:
            raise ValueError("X has no columns; pass at least one feature")
        self._positions = {name: position for position, name in enumerate(self.names)}

    def take(self, rows: Array) -> "Table":
        """A copy of these rows, which keeps none of the source's memory alive."""
        return self._holding({name: self.column(name, rows) for name in self.names}, len(rows))

    def only(self, names: list[str]) -> "Table":
        table = copy.copy(self)
        table.names = names
        return table

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        """Of tables with the same names, whose types may differ."""
        columns = {
            name: _joined([table.column(name) for table in tables]) for name in tables[0].names
        }
        return tables[0]._holding(columns, sum(table.n_rows for table in tables))

    def column(self, name: str, rows: slice | Array = ALL_ROWS) -> Column:
        if isinstance(self._data, nw.DataFrame):
            return _from_series(name, self._data.get_column(name)[rows])
        if isinstance(self._data, dict):
            column: Column = self._data[name]
            return column if rows is ALL_ROWS else column.take(rows)
        return _from_array(name, self._data[rows, self._positions[name]])

    def _holding(self, columns: dict[str, Column], n_rows: int) -> "Table":
        table = copy.copy(self)
        table._data, table.n_rows = columns, n_rows
        return table


def table_and_rows(
    X: Any, y: Any, treatment: Any, sample_weight: Any = None, propensity: Any = None
) -> tuple[Table, Rows]:
    """A model's arguments, checked. They may be part of an experiment, and lack an arm."""
    if treatment is None:
        raise TypeError(
            "treatment is missing; pass 1 for treated rows and 0 for control rows. In "
            "scikit-learn's model selection, call sklearn.set_config("
            "enable_metadata_routing=True) and pass it by name"
        )
    _inputs.require_same_index({"X": X, "y": y})
    table = Table(X)
    rows = Rows.of(y, treatment, sample_weight, propensity, beside={"X": X}, outcome_name="y")
    if table.n_rows != rows.n_rows:
        raise ValueError(f"X has {table.n_rows} rows but y has {rows.n_rows}; pass the same rows")
    return table, rows.checked("y")


def _joined(parts: list[Column]) -> Column:
    numeric = [part for part in parts if isinstance(part, Numbers)]
    if any(isinstance(part, Labels) and part.labels for part in parts) or not numeric:
        texts = (part if isinstance(part, Labels) else Labels.of(part.values) for part in parts)
        return Labels.of(
            np.concatenate([np.array([*text.labels, None], object)[text.codes] for text in texts])
        )
    # A part with no values has no type of its own.
    kind = max(numeric, key=lambda part: np.count_nonzero(~np.isnan(part.values))).kind
    values = [part.values if isinstance(part, Numbers) else part.codes * np.nan for part in parts]
    return Numbers(np.concatenate(values), kind)


def _matrix(features: Any) -> Array:
    if isinstance(features, np.ma.MaskedArray):
        dtype = float if features.dtype.kind in "biuf" else object
        features = np.ma.filled(features.astype(dtype), np.nan)
    # Objects keep a list's numbers from turning into text beside its strings.
    is_list = isinstance(features, list | tuple)
    matrix = np.array(features, object) if is_list else _inputs.to_numpy("X", features)
    if matrix.ndim != 2:
        found = f"has shape {matrix.shape}" if matrix.ndim else f"is a {type(features).__name__}"
        raise ValueError(
            f"X {found}; pass a data frame or a dense (rows, features) array. "
            "Call .collect() on a lazy frame, and .toarray() on a sparse matrix"
        )
    return matrix


def _from_series(name: str, series: "nw.Series[Any]") -> Column:
    dtype = series.dtype
    if dtype.is_nested():
        raise _unusable(name, str(dtype))
    if dtype in (nw.Int64, nw.UInt64):  # Arrow's own cast refuses to round past 2^53
        return _from_array(name, series.to_numpy())
    if dtype.is_numeric() or dtype == nw.Boolean:
        return Numbers(series.cast(nw.Float64).to_numpy().astype(np.float64, copy=False))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    values = series.to_numpy()
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        missing = series.is_null().to_numpy()
        return Labels.of(np.where(missing, None, values.astype(object)))  # type: ignore[call-overload]
    return _from_array(name, values)


def _from_array(name: str, values: Array) -> Column:
    if values.dtype.kind in "biuf":
        return Numbers(values.astype(np.float64))
    if values.dtype.kind == "M":
        return Numbers((values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), "dates")
    if values.dtype.kind == "m":
        return Numbers(values / np.timedelta64(1, "s"), "durations")
    values = values.astype(object)
    missing = pd.isna(values)
    contents = pd.api.types.infer_dtype(values[~missing])
    if contents in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        return Numbers(np.where(missing, np.nan, values).astype(np.float64))
    if contents in ("date", "datetime", "datetime64"):
        return _from_array(name, pd.to_datetime(values, utc=True).tz_localize(None).to_numpy())
    if contents == "timedelta":
        return _from_array(name, pd.to_timedelta(values).to_numpy())
    if contents == "complex":
        raise _unusable(name, "complex numbers")
    try:
        return Labels.of(values)
    except TypeError as error:
        raise _unusable(name, "lists or other containers") from error


def _label(value: object) -> str:
    if isinstance(value, numbers.Real | np.bool_) and float(value).is_integer():
        return str(int(value))  # type: ignore[arg-type]
    return str(value)


def _unusable(name: str, contents: str) -> TypeError:
    return TypeError(
        f"column {name!r} holds {contents}; turn it into numbers, text or dates, or drop it"
    )
