"""Encoded rows on disk, dealt at random into shards that each fit in memory.

Every shard is a uniform sample of all rows, so no order of the source can show in a batch.
"""

import math
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from .._inputs import Array
from .encoded_rows import EncodedRows
from .ranks import Ranks

SHARD_BYTES = 2**25
_MAX_SHARDS = 2_000  # past this they grow instead, since the index has their number squared


class Shards:
    """A sequence of `EncodedRows`, each read when it is asked for."""

    def __init__(self, file: IO[bytes], like: EncodedRows, n_rows: int, ranks: Ranks) -> None:
        """`n_rows` is for all ranks together, and `like` has the columns that the rows will."""
        self._file = file
        self._like = like
        self._ranks = ranks
        # A record is the inputs, the other columns, and the shard's number.
        self._width = 1 + sum(math.prod(column.shape[1:]) for column in like if column is not None)
        n_bytes = 4 * self._width * n_rows / ranks.size
        self._shard_bytes = max(SHARD_BYTES, math.ceil(n_bytes / _MAX_SHARDS))
        self._n_shards = math.ceil(n_bytes / self._shard_bytes)
        # For each write: the record at which each shard's rows start, and where the last ones end.
        self._bounds: list[Array] = []

    def fill(self, batches: Iterable[tuple[EncodedRows, Array]]) -> None:
        """Beside each batch is a random number in [0, 1) for each row, which decides its place."""
        addressed = (self._addressed(rows, draws) for rows, draws in batches)
        waiting: list[Array] = []
        for records in self._ranks.dealt(addressed, self._width):
            waiting.append(records)
            self._ranks.each(lambda: self._write(waiting, self._shard_bytes))
        self._ranks.each(lambda: self._write(waiting, 0))
        if not all(self._ranks.gather(bool(np.diff(self._bounds).sum(0).all()))):
            raise ValueError(f"there are too few rows for {self._ranks.size} processes; use fewer")

    def __len__(self) -> int:
        return self._n_shards

    def __iter__(self) -> Iterator[EncodedRows]:
        return (self[shard] for shard in range(len(self)))

    def __getitem__(self, shard: int) -> EncodedRows:
        spans = [bounds[shard : shard + 2].tolist() for bounds in self._bounds]
        records = np.empty((sum(end - start for start, end in spans), self._width), np.float32)
        filled = 0
        for start, end in spans:
            self._file.seek(4 * self._width * start)
            self._file.readinto(records[filled : filled + end - start])  # type: ignore[attr-defined]
            filled += end - start
        return self._unpacked(records)

    def _unpacked(self, records: Array) -> EncodedRows:
        columns: list[Array | None] = []
        start = 0
        for like in self._like:
            if like is None:
                columns.append(None)
                continue
            end = start + math.prod(like.shape[1:])
            column = np.ascontiguousarray(records[:, start:end], like.dtype)
            columns.append(column.reshape(-1, *like.shape[1:]))
            start = end
        return EncodedRows._make(columns)

    def _addressed(self, rows: EncodedRows, draws: Array) -> tuple[Array, Array]:
        """The rows' records, and the rank that each goes to."""
        places = (draws * len(self) * self._ranks.size).astype(int)
        shard, owner = np.divmod(places, self._ranks.size)
        columns = [np.c_[column] for column in (*rows, shard) if column is not None]
        records = np.empty((rows.n_rows, self._width), np.float32)
        np.concatenate(columns, axis=1, out=records, casting="unsafe")
        return records, owner

    def _write(self, waiting: list[Array], least_bytes: int) -> None:
        if sum(records.nbytes for records in waiting) < least_bytes:
            return
        records = np.concatenate([np.empty((0, self._width), np.float32), *waiting])
        waiting.clear()
        shards = records[:, -1].astype(np.min_scalar_type(len(self)))
        start = self._bounds[-1][-1] if self._bounds else 0
        self._bounds.append(start + np.r_[0, np.bincount(shards, minlength=len(self)).cumsum()])
        try:
            self._file.write(records[shards.argsort(kind="stable")].data)
            self._file.flush()
        except OSError as error:
            raise OSError(
                f"the encoded rows could not be written in {tempfile.gettempdir()} "
                f"({error.strerror}); free some space, or set TMPDIR to another folder"
            ) from error
