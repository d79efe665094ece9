"""One view of pandas, polars, Arrow and NumPy features, or of records, read a column at a time."""

import copy
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _inputs
from .._inputs import Array
from .arms import labelled_rows
from .column import Column, from_array, from_objects, from_series, joined_column
from .rows import Rows

ALL_ROWS = slice(0, None)  # narwhals 2.0 refuses a slice with neither end

NO_TREATMENT = (
    "treatment is missing; pass 1 for treated rows and 0 for control rows. In scikit-learn's model "
    "selection, call sklearn.set_config(enable_metadata_routing=True) and pass it by name"
)


class Table:
    def __init__(self, features: Any) -> None:
        if isinstance(features, Mapping):
            features = [features]
        self._data: Any = features
        self.has_names = True
        self._keys: dict[str, Any]
        if isinstance(features, list | tuple) and features and isinstance(features[0], Mapping):
            self._layout, self._keys = "records", _keys_of(features)
            self.n_rows = len(features)
        elif (frame := _frame(features)) is not None:
            self._layout, (self._data, self.has_names) = "frame", frame
            self._keys, self.n_rows = {name: name for name in self._data.columns}, len(self._data)
        else:
            self._layout, self._data, self.has_names = "matrix", _matrix(features), False
            self._keys = {f"x{position}": position for position in range(self._data.shape[1])}
            self.n_rows = len(self._data)
        self.names = list(self._keys)
        if not self.names:
            raise ValueError("X has no columns; pass at least one feature")

    @classmethod
    def of_columns(cls, columns: Mapping[str, Column]) -> "Table":
        n_rows = next(iter(columns.values())).n_rows
        return cls([dict.fromkeys(columns)])._holding(dict(columns), n_rows)

    def take(self, rows: Array) -> "Table":
        """A copy of these rows, which keeps none of the source's memory alive."""
        if self._layout == "matrix":  # whole rows are read far faster than scattered cells
            table = Table(np.asfortranarray(self._data[rows])).only(self.names)
            return table._holding({name: table.column(name) for name in self.names}, len(rows))
        return self._holding({name: self.column(name, rows) for name in self.names}, len(rows))

    def only(self, names: list[str]) -> "Table":
        table = copy.copy(self)
        table.names = names
        return table

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        """Of tables with the same names, whose types may differ."""
        columns = {
            name: joined_column([table.column(name) for table in tables])
            for name in tables[0].names
        }
        return tables[0]._holding(columns, sum(table.n_rows for table in tables))

    def column(self, name: str, rows: slice | Array = ALL_ROWS) -> Column:
        key = self._keys[name]
        if self._layout == "frame":
            return from_series(name, self._data.get_column(key)[rows])
        if self._layout == "matrix":
            return from_array(name, self._data[rows, key])
        if self.is_records:
            return from_objects(name, self.cells(name, rows))
        column: Column = self._data[name]
        return column if rows is ALL_ROWS else column.take(rows)

    @property
    def is_records(self) -> bool:
        return self._layout == "records"

    def cells(self, name: str, rows: slice | Array) -> list[Any]:
        """Of records."""
        some = self._data[rows] if isinstance(rows, slice) else map(self._data.__getitem__, rows)
        return [record.get(self._keys[name]) for record in some]

    def _holding(self, columns: dict[str, Column], n_rows: int) -> "Table":
        table = copy.copy(self)
        table._layout, table._data, table.n_rows = "columns", columns, n_rows
        return table


def table_and_rows(
    X: Any,
    y: Any,
    treatment: Any,
    sample_weight: Any = None,
    propensity: Any = None,
    groups: Any = None,
    *,
    control: Any = None,
    **options: Any,
) -> tuple[Table, Rows]:
    """A model's arguments, checked. A batch may lack an arm."""
    if treatment is None:
        raise TypeError(NO_TREATMENT)
    _inputs.require_same_index({"X": X, "y": y})
    table = Table(X)
    options |= {"groups": groups, "beside": {"X": X}, "outcome_name": "y"}
    rows = labelled_rows(y, treatment, control, sample_weight, propensity, **options)
    if table.n_rows != rows.n_rows:
        raise ValueError(f"X has {table.n_rows} rows but y has {rows.n_rows}; pass the same rows")
    return table, rows


def _keys_of(records: Sequence[Any]) -> dict[str, Any]:
    """A key that only some records have is missing in the others, as in a data frame."""
    keys: dict[Any, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise TypeError(f"row {row} of X is a {type(record).__name__}; make every row a dict")
        keys.update(record)
    return {str(key): key for key in keys}


def _frame(features: Any) -> tuple[Any, bool] | None:
    """As narwhals' data frame, and whether its names are real ones."""
    if isinstance(features, np.ndarray | list | tuple):
        return None
    import narwhals.stable.v2 as nw

    has_names, pandas = True, sys.modules.get("pandas")
    if pandas and isinstance(features, pandas.DataFrame):
        # Labels 0, 1, 2 are pandas' stand-ins for names, but still follow their columns.
        has_names = set(features.columns) != set(range(features.shape[1]))
        features = features.rename(columns=str if has_names else "x{}".format)
    if (arrow := sys.modules.get("pyarrow")) and isinstance(features, arrow.RecordBatch):
        features = arrow.Table.from_batches([features])
    frame = nw.from_native(features, eager_only=True, pass_through=True)
    return (frame, has_names) if isinstance(frame, nw.DataFrame) else None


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
