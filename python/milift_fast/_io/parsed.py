"""Numbers that were parsed from text, kept on disk so that no stage parses them again."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._inputs import Array
from . import cells
from .table import RawTable
from .workspace import batch_rows, overlapped

_CELL_BYTES = 8


class _Store:
    """A file of numbers, which stays open for the many small reads of a wide table."""

    def __init__(self, table: RawTable) -> None:
        self._file = table.workspace.temporary_file()
        self._lock = threading.Lock()

    def write(self, first: int, values: Array) -> None:
        self._file.seek(_CELL_BYTES * first)
        self._file.write(values.data)

    def read(self, first: int, n_values: int) -> Array:
        values = np.empty(n_values)
        with self._lock:
            self._file.seek(_CELL_BYTES * first)
            self._file.readinto(values.data)
        return values


class ParsedColumn(NamedTuple):
    """One column's float64 values, which lie end to end in a store from its `first` on.

    Attributes:
        n_null: Cells for which the SQL gave null, which are stored as NaN, or that were not read.
        n_numbers: Cells that are not NaN.
    """

    store: _Store
    first: int
    n_null: int
    n_numbers: int

    def read(self, span: range) -> Array:
        return self.store.read(self.first + span.start, len(span))


def parse(
    table: RawTable, expressions: Sequence[str], read: Callable[[Any], Array | None] | None = None
) -> list[ParsedColumn]:
    """Evaluates some SQL for every row, in one pass. It gives numbers, or Arrow cells to `read`."""
    if not expressions:
        return []
    selected = expressions if read else [f"({sql})::DOUBLE" for sql in expressions]
    query = f"SELECT {', '.join(selected)} FROM cells"
    batches = table.workspace.batches(query, batch_rows(len(expressions), scale=4))
    return _parsed(table, batches, len(expressions), read)


def _parsed(
    table: RawTable,
    batches: Iterable[Any],
    n_columns: int,
    read: Callable[[Any], Array | None] | None,
) -> list[ParsedColumn]:
    store = _Store(table)
    n_null = [0] * n_columns
    n_numbers = [0] * n_columns
    n_done = 0

    def keep(batch: Any) -> None:
        nonlocal n_done
        for place, column in enumerate(batch.columns):
            values = read(column) if read else column.to_numpy(zero_copy_only=False)
            n_null[place] += len(column) if values is None else column.null_count
            if values is not None:
                n_numbers[place] += len(values) - int(np.isnan(values).sum())
                store.write(place * table.n_rows + n_done, values)
        n_done += batch.num_rows

    with table.reading():
        overlapped(keep, batches)
    return [
        ParsedColumn(store, place * table.n_rows, *counts)
        for place, counts in enumerate(zip(n_null, n_numbers, strict=True))
    ]


def parse_plain_numbers(table: RawTable, names: Sequence[str]) -> list[ParsedColumn]:
    """Of these cells in SQL. One that is neither missing nor a plain number counts as null."""
    if table.marks != cells.Marks():
        return parse(table, [cells.plain_number(f"{cell}::VARCHAR", table.marks) for cell in names])
    if not table.parts or not names:
        return parse(table, [f"coalesce({cell}::VARCHAR, '')" for cell in names], _plain_numbers)
    batches = (batch for part in table.parts for batch in table.workspace.stored(part, list(names)))
    return _parsed(table, map(_with_nulls_blank, batches), len(names), _plain_numbers)


def _with_nulls_blank(batch: Any) -> Any:
    filled = [column.fill_null("") if column.null_count else column for column in batch.columns]
    return batch.from_arrays(filled, schema=batch.schema)


def offsets_and_bytes(texts: Any) -> tuple[Array, Array]:
    """An Arrow array of strings, as the core reads it."""
    _, offsets, letters = texts.buffers()
    ends = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return ends, np.frombuffer(letters, np.uint8)


def _plain_numbers(texts: Any) -> Array | None:
    return _core.plain_numbers(*offsets_and_bytes(texts), cells.MISSING)
