"""Prepares an experiment that comes in batches, on one rank or several, in two passes.

The first pass draws a uniform sample, which is prepared like any experiment in memory. The second
encodes the other rows, and deals them into shards on disk along with the sample's training rows.
"""

import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import torch

from .. import _inputs
from .._encoding import Encoder
from .._encoding.table import Numbers
from .._hashes import row_draws
from .._inputs import Array
from .._training.ranks import Ranks
from .._training.shards import Shards
from ..nn._batch import Batch
from .preparation import Prepared
from .sample import Sample

Batches = Callable[[], Iterable[tuple[Any, ...]]]

SAMPLE_ROWS = 1_000_000
_SAMPLE_CELLS = 2**24
_MIN_SAMPLE_ROWS = 20_000
_ENCODED_CELLS = 2**22
_CHECKED_FEATURES = 3
_FOR_SAMPLE, _FOR_SHARD, _FOR_FOLD, _FOR_SHARD_OF_SAMPLE = range(4)


class Source:
    """Reads the batches once when it is made.

    Attributes:
        sample: The same rows on every rank.
        n_rows: How many rows of all ranks have a weight above 0.
    """

    def __init__(self, batches: Batches, seed: int, ranks: Ranks) -> None:
        if not callable(batches):
            raise TypeError(
                f"batches is a {type(batches).__name__}; pass a function that yields them, since "
                "they are read twice"
            )
        self._batches, self._seed, self._ranks = batches, seed, ranks
        self._is_binary, self._cut = True, 1.0
        self._first_pass: tuple[int, list[int]] | None = None
        kept = ranks.each(self._lowest_draws)
        n_own, _ = self._first_pass or (0, [])
        counts, flags, cuts = zip(*ranks.gather((n_own, self._is_binary, self._cut)), strict=True)
        self.n_rows, self._cut = sum(counts), min(cuts)
        if not self.n_rows:
            raise ValueError("the batches hold no rows (with a weight above 0); check their source")
        # Lowering the cut first keeps what is gathered small, however many ranks there are.
        n_columns = max(ranks.gather(len(kept[0][0].table.names) if kept else 0))
        self._cut = min(self._cut, 1.1 * _sample_rows(n_columns) / self.n_rows)
        shared = ranks.gather([self._under_cut(*own) for own in kept])
        sample, draws = self._trimmed([own for pieces in shared for own in pieces], n_columns)
        with warnings.catch_warnings(action="ignore"):  # the real encoder gives the same ones
            width = Encoder.learn(sample.table, slice(_MIN_SAMPLE_ROWS)).width
        self.sample = self._trimmed([(sample, draws)], width)[0]._replace(binary=all(flags))
        with _inputs.located(f"among {self.sample.table.n_rows:,} rows drawn from the batches"):
            self.sample.require_both_arms()

    def sharded(self, data: Prepared, file: IO[bytes], n_folds: int) -> Prepared:
        """`data` is the prepared sample, whose validation rows serve for the whole."""
        n_rows = self.n_rows - self.sample.table.n_rows + data.training.n_rows
        shards = Shards(file, data.training, n_rows, self._ranks)
        shards.fill(self._encoded(data, n_folds))
        return replace(data, parts=[shards[0]] if len(shards) == 1 else shards)

    def _checked(self) -> Iterator[tuple[Sample, Array, Array]]:
        """Each batch, with the places in it of the rows that count, and their numbers."""
        start, checksums = 0, [0] * (2 + _CHECKED_FEATURES)
        for number, batch in enumerate(self._batches(), 1):
            with _inputs.located(f"in batch {number}"):
                part = Sample.of_tuple(batch)
            if len(rows := part.counted_rows()):
                yield part, rows, start + np.arange(len(rows))
                start += len(rows)
                checksums = list(map(zlib.crc32, _telling_columns(part, rows), checksums))
        # Rows are known by their place, so another order would lose some and repeat others.
        self._first_pass = self._first_pass or (start, checksums)
        if self._first_pass != (start, checksums):
            raise ValueError(
                f"the batches held {self._first_pass[0]:,} rows and then {start:,}, which differ; "
                "the function must yield the same rows in the same order each time, so turn off "
                "any shuffling, and give a query an ORDER BY"
            )

    def _draws(self, numbers: Array, purpose: int) -> Array:
        return row_draws(numbers, self._seed, self._ranks.rank, purpose)

    def _lowest_draws(self) -> list[tuple[Sample, Array]]:
        kept: list[tuple[Sample, Array]] = []
        for part, rows, numbers in self._checked():
            self._is_binary &= part.binary
            draws, n_columns = self._draws(numbers, _FOR_SAMPLE), len(part.table.names)
            kept.append((part.take(rows[draws < self._cut]), draws[draws < self._cut]))
            if sum(len(own) for _, own in kept) > 1.5 * _sample_rows(n_columns) or len(kept) > 1000:
                kept = [self._trimmed(kept, n_columns)]
        return kept

    def _under_cut(self, sample: Sample, draws: Array) -> tuple[Sample, Array]:
        rows = np.flatnonzero(draws < self._cut)
        return (sample, draws) if len(rows) == len(draws) else (sample.take(rows), draws[rows])

    def _trimmed(self, pieces: list[tuple[Sample, Array]], width: int) -> tuple[Sample, Array]:
        """The rows that a sample this wide may have, lowest draws first. Lowers the cut to fit."""
        draws = np.concatenate([own for _, own in pieces])
        order = draws.argsort()
        if len(order) > (n_rows := _sample_rows(width)):
            self._cut = float(draws[order[n_rows]])
        order = order[draws[order] < self._cut]
        return Sample.joined([own for own, _ in pieces]).take(order), draws[order]

    def _encoded(self, data: Prepared, n_folds: int) -> Iterator[tuple[Batch, Array]]:
        if self._ranks.rank == 0:
            yield data.training, self._draws(np.arange(data.training.n_rows), _FOR_SHARD_OF_SAMPLE)
        if self.sample.table.n_rows == self.n_rows:
            return
        weight = self.sample.rows.weight
        unit = 1.0 if weight is None else float(weight.mean(dtype=np.float64))
        for part, rows, numbers in self._checked():
            part.require_columns_of(self.sample)
            others = np.flatnonzero(self._draws(numbers, _FOR_SAMPLE) >= self._cut)
            step = max(_ENCODED_CELLS // data.encoder.width, 1)
            for own in (others[start : start + step] for start in range(0, len(others), step)):
                with warnings.catch_warnings(action="ignore"):  # one batch need not be typical
                    batch = part.encoded(rows[own], data.encoder, data.scaling, unit)
                if n_folds:
                    folds = (self._draws(numbers[own], _FOR_FOLD) * n_folds).astype(np.int64)
                    batch = batch._replace(fold=torch.from_numpy(folds))
                yield batch, self._draws(numbers[own], _FOR_SHARD)


def _telling_columns(part: Sample, rows: Array) -> Iterator[bytes]:
    """Enough of each row to show its order, in a form that does not depend on the batch."""
    for own in part.rows[:2]:
        yield own[rows].astype(np.float32).tobytes()
    for name in part.table.names[:_CHECKED_FEATURES]:
        if isinstance(column := part.table.column(name, rows), Numbers):
            yield column.values.tobytes()
        else:
            yield np.array([*map(hash, column.labels), 0])[column.codes].tobytes()


def _sample_rows(width: int) -> int:
    return min(max(_SAMPLE_CELLS // width, _MIN_SAMPLE_ROWS), SAMPLE_ROWS)
