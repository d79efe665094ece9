"""A private DuckDB database that keeps to a memory limit by spilling to a temporary folder."""

import contextlib
import contextvars
import itertools
import os
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from io import BufferedRandom
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from .._inputs import Array
from .paths import for_duckdb

if TYPE_CHECKING:
    import pyarrow as pa

Columns = Mapping[str, Array]

_BATCH_CELLS = 2**19
_MIN_BATCH_ROWS, _MAX_BATCH_ROWS = 2**11, 2**18
_BYTES_PER_THREAD = 48_000_000
_SORTING_FACTOR = 3
_WIDE = 100
_ERRORS = {
    "Out of Memory": duckdb.OutOfMemoryException,
    "Invalid Input Error": duckdb.InvalidInputException,
}
_BYTES_PER_COLUMN = 1_000_000  # for each thread, which holds a block or two of every column


class Workspace:
    def __init__(self, memory: int | None = None) -> None:
        """`memory` is in bytes. `None` leaves the limit to DuckDB."""
        self._memory = memory
        self._n_columns = 1
        self._paths: dict[str, Path] = {}  # by the view that reads it
        self.lock = threading.RLock()  # the connection runs one query at a time
        self._files = contextlib.ExitStack()
        self.folder = Path(self._files.enter_context(tempfile.TemporaryDirectory(prefix="milift-")))
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "allocator_flush_threshold": "8MB",
            "allocator_bulk_deallocation_flush_threshold": "8MB",
            "temp_directory": str(self.folder),
        }
        self.connection = duckdb.connect(config=settings)
        # DuckDB's threads abort the process if they outlive Python.
        weakref.finalize(self, _close, self.connection, self._files)
        self.connection.execute("SET enable_progress_bar = false; SET GLOBAL TimeZone = 'UTC'")
        self.connection.execute("SET GLOBAL enable_external_file_cache = false")
        # Reading local files ahead takes 140 MB, and gains nothing.
        self.connection.execute("SET GLOBAL disable_parquet_prefetching = true")

    def temporary_file(self) -> BufferedRandom:
        """One that is closed with the workspace."""
        return self._files.enter_context((self.folder / str(uuid.uuid4())).open("w+b"))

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
                kinds = (kind for words, kind in _ERRORS.items() if words in str(error)[:100])
                kind = next(kinds, duckdb.Error)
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

        tables = (pa.record_batch(dict(columns)) for columns in batches)
        if (first := next(tables, None)) is None:
            return False
        self._store(view, first.schema, itertools.chain([first], tables))
        return True

    def store_rows(self, view: str, query: str, n_columns: int) -> None:
        """Makes a view of a query's text columns c0, c1 and so on, after a `rowid` from 0."""
        import pyarrow as pa

        schema = pa.schema([(f"c{place}", pa.string()) for place in range(n_columns)])
        self._store(view, schema, self.batches(query, batch_rows(n_columns, 4)), numbered=True)

    def stored(self, view: str, columns: list[str]) -> Iterator["pa.RecordBatch"]:
        """Some columns of a stored view. DuckDB would check their UTF-8 once more."""
        import pyarrow.parquet as pq

        with pq.ParquetFile(self._paths[view]) as file:
            for group in range(file.num_row_groups):
                yield from file.read_row_group(group, columns, use_threads=False).to_batches()

    def _store(
        self,
        view: str,
        schema: "pa.Schema",
        batches: Iterable["pa.RecordBatch"],
        *,
        numbered: bool = False,
    ) -> None:
        """In a file, since DuckDB would fill its limit with a table, and is slow to spill it."""
        import pyarrow.parquet as pq

        path = self.folder / f"{uuid.uuid4()}.parquet"
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(path, schema, **plain) as file:
            overlapped(file.write_batch, batches)
        self._paths[view] = path
        rows = f"read_parquet({duckdb.ConstantExpression(for_duckdb(path))}, hive_partitioning = 0)"
        selected = "file_row_number AS rowid, *" if numbered else "*"
        with self.lock:
            self.connection.execute(
                f"CREATE OR REPLACE VIEW {view} AS FROM {rows} SELECT {selected}"
            )

    def ranked(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        """The rows by their column `priority`, highest first, and then by `tiebreak`."""
        if self.store("unranked", batches):
            self.make_room_for(self._n_columns, sorting=True)
            in_order = "FROM unranked ORDER BY priority DESC, tiebreak"
            for batch in self.batches(in_order, _MAX_BATCH_ROWS // 2):
                yield {name: batch[name].to_numpy() for name in batch.schema.names}


def overlapped(consume: Callable[[Any], object], batches: Iterable[Any]) -> None:
    """Consumes each batch in another thread, while the next one is made."""
    with ThreadPoolExecutor(1) as thread:
        pending = None
        for batch in batches:
            if pending:
                pending.result()
            pending = thread.submit(contextvars.copy_context().run, consume, batch)
        if pending:
            pending.result()


def _close(connection: duckdb.DuckDBPyConnection, files: contextlib.ExitStack) -> None:
    connection.close()
    files.close()


def batch_rows(n_columns: int, scale: int = 1) -> int:
    """How many rows of this width to read at a time."""
    return min(max(scale * _BATCH_CELLS // n_columns, _MIN_BATCH_ROWS), _MAX_BATCH_ROWS)
