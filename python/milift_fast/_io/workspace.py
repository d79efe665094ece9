"""A private DuckDB database that keeps to a memory limit by spilling to a temporary folder."""

import itertools
import os
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from .._inputs import Array
from .parquet import one_part

if TYPE_CHECKING:
    import pyarrow as pa

Columns = Mapping[str, Array]

_BATCH_CELLS = 2**19
_MIN_BATCH_ROWS, _MAX_BATCH_ROWS = 2**11, 2**18
_BYTES_PER_THREAD = 48_000_000
_SORTING_FACTOR = 3
_WIDE = 100
_BYTES_PER_COLUMN = 1_000_000  # for each thread, which holds a block or two of every column


class Workspace:
    def __init__(self, memory: int | None = None) -> None:
        """`memory` is in bytes. `None` leaves the limit to DuckDB."""
        self._memory = memory
        self._n_columns = 1
        self.lock = threading.RLock()  # the connection runs one query at a time
        self._spill = tempfile.TemporaryDirectory(prefix="milift-")
        self.folder = Path(self._spill.name)
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "allocator_flush_threshold": "8MB",
            "allocator_bulk_deallocation_flush_threshold": "8MB",
            "temp_directory": self._spill.name,
        }
        self.connection = duckdb.connect(config=settings)
        # DuckDB's threads abort the process if they outlive Python.
        weakref.finalize(self, _close, self.connection, self._spill)
        self.connection.execute("SET enable_progress_bar = false; SET GLOBAL TimeZone = 'UTC'")
        # Reading local files ahead takes 140 MB, and gains nothing.
        self.connection.execute("SET GLOBAL disable_parquet_prefetching = true")

    def make_room_for(self, n_columns: int, *, sorting: bool = False) -> None:
        """Sets the limit. DuckDB fails below some least amount, which then takes its place."""
        self._n_columns = n_columns
        if n_columns > _WIDE:  # that search takes time in the square of the columns
            self.connection.execute("SET GLOBAL disabled_optimizers = 'common_subexpressions'")
        if self._memory is not None:
            n_threads = min(max(self._memory // _BYTES_PER_THREAD, 2), os.cpu_count() or 1)
            least = n_threads * (_BYTES_PER_THREAD + n_columns * _BYTES_PER_COLUMN)
            limit = max(self._memory, least) * (_SORTING_FACTOR if sorting else 1)
            with self.lock:
                self.connection.execute(f"SET threads = {n_threads}; SET memory_limit = '{limit}B'")

    def batches(self, query: str, n_rows: int) -> Iterator["pa.RecordBatch"]:
        """The result in order, so many rows at a time. Other queries may run in between."""
        import pyarrow as pa

        with self.lock:
            cursor = self.connection.cursor()
        with cursor:
            cursor.execute("SET enable_progress_bar = false")
            try:
                yield from cursor.sql(query).to_arrow_reader(n_rows)
            except (OSError, pa.ArrowException) as error:
                # Arrow keeps only the text of DuckDB's error.
                is_full = "Out of Memory" in str(error)
                kind = duckdb.OutOfMemoryException if is_full else duckdb.Error
                raise kind(str(error)) from error

    def interruptibly(self, work: Callable[[], None]) -> None:
        """DuckDB sees no Ctrl-C during one long task, unless another thread tells it."""
        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(work)
            try:
                done.result()
            finally:
                while not wait([done], 0.1).done:
                    self.connection.interrupt()

    def store(self, view: str, batches: Iterable[Columns]) -> bool:
        """Makes a view of the batches, whose columns have plain names. Says if there were any."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        # A file, since DuckDB would fill its whole limit with a table before it spilled.
        path = self.folder / f"{uuid.uuid4()}.parquet"
        tables = map(pa.table, batches)
        if (first := next(tables, None)) is None:
            return False
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(path, first.schema, **plain) as file:
            for table in itertools.chain([first], tables):
                file.write_table(table)
        with self.lock:
            one_part(self.connection, path).create_view(view)
        return True

    def ranked(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        """The rows by their column `priority`, highest first, and then by `tiebreak`."""
        if self.store("unranked", batches):
            self.make_room_for(self._n_columns, sorting=True)
            in_order = "FROM unranked ORDER BY priority DESC, tiebreak"
            for batch in self.batches(in_order, _MAX_BATCH_ROWS // 2):
                yield {name: batch[name].to_numpy() for name in batch.schema.names}


def _close(connection: duckdb.DuckDBPyConnection, spill: tempfile.TemporaryDirectory[str]) -> None:
    connection.close()
    spill.cleanup()


def batch_rows(n_columns: int, scale: int = 1) -> int:
    """How many rows of this width to read at a time."""
    return min(max(scale * _BATCH_CELLS // n_columns, _MIN_BATCH_ROWS), _MAX_BATCH_ROWS)
