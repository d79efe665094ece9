"""One view of pandas, polars, Arrow and NumPy features, or of records, read a column at a time."""

import copy
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _inputs
from .._inputs import Array
from .arms import labelled_rows
from .column import (
    Column,
    Labels,
    Notation,
    Numbers,
    from_array,
    from_objects,
    from_series,
    joined_column,
)
from .rows import Rows
from .written import WrittenKind, read_written

if TYPE_CHECKING:
    import pandas as pd

ALL_ROWS = slice(0, None)  # narwhals 2.0 refuses a slice with neither end
NO_TREATMENT = (
    "treatment is missing; pass 1 for treated rows and 0 for control rows. In scikit-learn's model "
    "selection, call sklearn.set_config(enable_metadata_routing=True) and pass it by name"
)


class _TypedColumns(NamedTuple):
    """Columns that are already read, as `Table` takes them."""

    by_name: dict[str, Column]
    n_rows: int
    has_names: bool = True


class Table:
    """Features as the user gave them, or another `Table`, whose columns it then shares.

    Attributes:
        names: Of the columns. A matrix's are x0, x1 and so on.
        has_names: Whether the names are the user's own.
    """

    def __init__(self, features: Any) -> None:
        self.has_names = True
        self._data: Any = [features] if isinstance(features, Mapping) else features
        self._keys: dict[str, Any]
        self._written: dict[tuple[str, WrittenKind | None, Notation | None], Numbers | None] = {}
        self._labels: dict[str, Labels] = {}  # a frame's text is slow to number again
        if isinstance(features, Table):
            vars(self).update(vars(features))
            return
        if isinstance(features, _TypedColumns):
            self._layout = "columns"
            self._data, self.n_rows, self.has_names = features
            self._keys = {name: name for name in self._data}
        elif _are_records(self._data):
            self._layout = "records"
            self._keys = _keys_of(self._data)
            self.n_rows = len(self._data)
        elif (frame := _frame(features)) is not None:
            self._layout = "frame"
            self._data, self.has_names = frame
            self._keys = {name: name for name in self._data.columns}
            self.n_rows = len(self._data)
        else:
            self._layout = "matrix"
            self._data = _matrix(features)
            self.has_names = False
            self._keys = {f"x{position}": position for position in range(self._data.shape[1])}
            self.n_rows = len(self._data)
        self.names = list(self._keys)
        if not self.names:
            raise ValueError("X has no columns; pass at least one feature")

    @classmethod
    def of_columns(cls, columns: Mapping[str, Column], *, has_names: bool = True) -> "Table":
        n_rows = next(iter(columns.values())).n_rows
        return cls(_TypedColumns(dict(columns), n_rows, has_names))

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        """The rows of several tables with the same names, whose types may differ."""
        columns = {
            name: joined_column([table.column(name) for table in tables])
            for name in tables[0].names
        }
        return cls.of_columns(columns, has_names=tables[0].has_names)

    def take(self, rows: Array) -> "Table":
        """A copy of these rows, which keeps none of the source's memory alive."""
        # Whole rows are read far faster than scattered cells, but text is judged from all rows.
        if self._layout == "matrix" and self._data.dtype.kind not in "OSUT":
            taken = Table(np.asfortranarray(self._data[rows]))
            columns = {name: taken.column(name) for name in self.names}
        else:
            columns = {name: self.column(name, rows) for name in self.names}
        return Table.of_columns(columns, has_names=self.has_names)

    def only(self, names: list[str]) -> "Table":
        table = copy.copy(self)
        table.names = names
        return table

    def column(self, name: str, rows: slice | Array = ALL_ROWS) -> Column:
        """Text that spells amounts or dates is read as those, unless its type is categorical."""
        if written := self._written.get((name, None, None)):
            return written.take(rows)
        column = self._as_typed(name, rows)
        if isinstance(column, Numbers) or self._declares_labels(name):
            return column
        written = self._read_written(name, None, None, column if rows is ALL_ROWS else None)
        return column if written is None else written.take(rows)

    def column_like(
        self, name: str, kind: str, notation: Notation | None = None, rows: slice | Array = ALL_ROWS
    ) -> Column:
        """The column for a model in whose training it held this `kind`, in this notation.

        Text becomes `"numbers"` or `"dates"` if all of it spells those, and else stays labels.
        """
        column = self._as_typed(name, rows)
        if isinstance(column, Numbers) or (kind != "numbers" and kind != "dates"):
            return column
        wanted: WrittenKind = "numbers" if kind == "numbers" else "dates"
        written = self._read_written(name, wanted, notation, column if rows is ALL_ROWS else None)
        return column if written is None else written.take(rows)

    def _read_written(
        self, name: str, kind: WrittenKind | None, notation: Notation | None, whole: Column | None
    ) -> Numbers | None:
        """Every row decides, and only once, so that all batches of rows are read alike."""
        key = name, kind, notation
        if key not in self._written:
            whole = whole or self._as_typed(name, ALL_ROWS)
            self._written[key] = (
                read_written(name, whole, kind, notation) if isinstance(whole, Labels) else None
            )
        return self._written[key]

    def _declares_labels(self, name: str) -> bool:
        if self._layout != "frame":
            return self._layout == "columns"
        import narwhals.stable.v2 as nw

        return self._data.get_column(self._keys[name]).dtype in (nw.Categorical, nw.Enum)

    def _as_typed(self, name: str, rows: slice | Array) -> Column:
        key = self._keys[name]
        if self._layout == "frame":
            if rows is ALL_ROWS and name in self._labels:
                return self._labels[name]
            read = from_series(name, self._data.get_column(key)[rows])
            if rows is ALL_ROWS and isinstance(read, Labels):
                self._labels[name] = read
            return read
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
        """The values that a table of records holds under one key, as they were given."""
        some = self._data[rows] if isinstance(rows, slice) else map(self._data.__getitem__, rows)
        return [record.get(self._keys[name]) for record in some]

    def to_frame(self) -> "pd.DataFrame":
        """A pandas data frame of floats, text, dates and durations, for another library's model."""
        import pandas as pd

        return pd.DataFrame({name: self.column(name).to_array() for name in self.names})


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


def _are_records(features: Any) -> bool:
    return (
        isinstance(features, list | tuple) and bool(features) and isinstance(features[0], Mapping)
    )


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
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(features):
        features = features.toarray()
    if isinstance(features, np.ma.MaskedArray):
        dtype = float if features.dtype.kind in "biuf" else object
        features = np.ma.filled(features.astype(dtype), np.nan)
    # Objects keep a list's numbers from turning into text beside its strings.
    is_list = isinstance(features, list | tuple)
    matrix = np.array(features, object) if is_list else _inputs.to_numpy("X", features)
    if matrix.ndim != 2:
        found = f"has shape {matrix.shape}" if matrix.ndim else f"is a {type(features).__name__}"
        raise ValueError(
            f"X {found}; pass a data frame or a (rows, features) array. "
            "Call .collect() on a lazy frame"
        )
    return matrix
