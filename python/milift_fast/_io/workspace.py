"""A private DuckDB database that keeps to a memory limit by spilling to a temporary folder."""

import itertools
import os
import tempfile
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
    import pandas as pd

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
        self._memory, self._spill = memory, tempfile.TemporaryDirectory(prefix="milift-")
        self._n_columns, self.folder = 1, Path(self._spill.name)
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "allocator_flush_threshold": "8MB",
            "allocator_bulk_deallocation_flush_threshold": "8MB",
            "temp_directory": self._spill.name,
        }
        self.connection = duckdb.connect(config=settings)
        # DuckDB's threads abort the process if they outlive Python.
        weakref.finalize(self, self.connection.close)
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
            self.connection.execute(f"SET threads = {n_threads}; SET memory_limit = '{limit}B'")

    def frames(self, query: str, batch_scale: int = 1) -> Iterator["pd.DataFrame"]:
        """The result in order, a batch at a time. Other queries may run in between."""
        import pyarrow as pa

        with self.connection.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            result = cursor.sql(query)
            # Arrow's form of an interval has no NumPy equal, so it travels as microseconds.
            types = dict(zip(result.columns, result.types, strict=True))
            spans = {name: "m8[us]" for name, kind in types.items() if kind.id == "interval"}
            columns = (f"epoch_us({name}) AS {name}" if name in spans else name for name in types)
            n_rows = batch_scale * _BATCH_CELLS // len(types)
            n_rows = min(max(n_rows, _MIN_BATCH_ROWS), _MAX_BATCH_ROWS)
            try:
                for batch in result.project(", ".join(columns)).to_arrow_reader(n_rows):
                    frame = batch.to_pandas(split_blocks=True)
                    yield frame.astype(spans) if spans else frame
            except (OSError, pa.ArrowException) as error:
                # Arrow keeps only the text of DuckDB's error.
                is_full = "Out of Memory" in str(error)
                raise (duckdb.OutOfMemoryException if is_full else duckdb.Error)(
                    str(error)
                ) from error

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
        tables, path = map(pa.table, batches), self.folder / f"{uuid.uuid4()}.parquet"
        if (first := next(tables, None)) is None:
            return False
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(path, first.schema, **plain) as file:
            for table in itertools.chain([first], tables):
                file.write_table(table)
        one_part(self.connection, path).create_view(view)
        return True

    def ranked(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        """The rows by their column `priority`, highest first, and then by `tiebreak`."""
        if self.store("unranked", batches):
            self.make_room_for(self._n_columns, sorting=True)
            for frame in self.frames("FROM unranked ORDER BY priority DESC, tiebreak"):
                yield {name: frame[name].to_numpy() for name in frame}
