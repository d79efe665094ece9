"""A data frame of any library as an Arrow table, and some of its rows as a frame again."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .._data import Labels
from .._inputs import Array
from .index import UNNAMED, index_levels, stored_range

if TYPE_CHECKING:
    import pyarrow as pa


class Frame:
    """A user's data frame.

    Attributes:
        cells: Its columns in Arrow, named c0, c1 and so on. Numbers are shared, and not copied.
        categorical: The positions of the columns whose type says that they hold labels.
        index: The levels of pandas' index in Arrow, by heading, unless it only counts the rows.
        has_named_index: Whether each of those has a name of its own.
    """

    def __init__(self, data: Any) -> None:
        import narwhals.stable.v2 as nw
        import pyarrow as pa

        if isinstance(data, pa.RecordBatch):
            data = pa.table(data)
        self.index: dict[str, pa.Array] = {}
        self.has_named_index = False
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(data, pandas.DataFrame):
            self._native = data.copy(deep=False)
            names = list(data.columns)
            # Labels 0, 1, 2 are pandas' stand-ins for names. Models know them as x0, x1, x2.
            is_unnamed = names == list(range(len(names)))
            self.headings = [f"x{name}" if is_unnamed else str(name) for name in names]
            columns = [_from_pandas(series) for _, series in data.items()]
            for heading, level in index_levels(data).items():
                self.index[heading] = _readable(_from_pandas(level))
            self.has_named_index = None not in data.index.names
        else:
            frame = nw.from_native(data, eager_only=True, pass_through=True)
            if not isinstance(frame, nw.DataFrame):
                raise TypeError(
                    f"the table is a {type(data).__name__}; pass a path, or a pandas, polars or "
                    "Arrow data frame. Call .collect() on a lazy frame"
                )
            self._native = frame.clone().to_native()  # a polars frame can be changed in place
            if isinstance(data, pa.Table):
                self._take_stored_index(data)
            self.headings = frame.columns
            columns = frame.to_arrow().columns
        if not columns:
            raise ValueError("the data frame has no columns; check its source")
        self.categorical = {
            position for position, cells in enumerate(columns) if pa.types.is_dictionary(cells.type)
        }
        self.cells = pa.table(
            {f"c{position}": _readable(cells) for position, cells in enumerate(columns)}
        )

    def _take_stored_index(self, table: "pa.Table") -> None:
        """Rows that are taken from an Arrow table would lose a range index, so it is a column."""
        import pyarrow as pa

        stored = stored_range(table.schema, table.num_rows)
        if not stored or stored.only_counts_rows or not table.num_rows:
            return
        if (heading := stored.name or UNNAMED) not in table.column_names:
            self.index[heading] = pa.array(next(stored.pieces(table.num_rows)))
            self._native = table.add_column(0, heading, self.index[heading])

    def add_columns(self, columns: Mapping[str, Array]) -> None:
        self._native = self.rows_with(slice(0, None), columns)
        self.headings = [*self.headings, *columns]

    def part(self, rows: Array, positions: list[int]) -> Any:
        """These rows of these columns, as they were given."""
        import narwhals.stable.v2 as nw

        frame = nw.from_native(self._native, eager_only=True)
        n_added = len(frame.columns) - len(self.headings)
        return frame[:, [n_added + position for position in positions]][rows].to_native()

    def rows_with(self, rows: Array | slice, added: Mapping[str, Array]) -> Any:
        """These rows as a frame of the same kind, with their index and with new columns."""
        import narwhals.stable.v2 as nw

        frame = nw.from_native(self._native, eager_only=True)[rows]
        new_columns = (
            nw.new_series(name, values.tolist(), nw.String(), backend=frame.implementation)
            if values.dtype == object
            else nw.new_series(name, values, backend=frame.implementation)
            for name, values in added.items()
        )
        return frame.with_columns(*new_columns).to_native()


def _from_pandas(series: Any) -> "pa.Array":
    import pyarrow as pa

    try:
        cells = pa.array(series)
    except (pa.ArrowException, OverflowError):  # cells of several types, which a file holds as text
        return pa.array(series.astype("string"))
    is_categorical = pa.types.is_dictionary(cells.type)
    value_type = cells.type.value_type if is_categorical else cells.type
    if not getattr(value_type, "extension_name", "").startswith("pandas."):
        return cells
    # Arrow holds an interval as a pair and a period as a count. Models know them by their text.
    text = pa.array(Labels.of(series.to_numpy().astype(object)).to_array(), pa.string())
    return text.dictionary_encode() if is_categorical else text


def _readable(cells: Any) -> Any:
    """The same cells in a type that DuckDB reads by their values."""
    import pyarrow as pa

    if pa.types.is_dictionary(cells.type):
        return cells.cast(cells.type.value_type)
    return cells.cast(pa.float32()) if pa.types.is_float16(cells.type) else cells
