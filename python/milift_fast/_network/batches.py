"""Prepares an experiment that comes in batches, on one rank or several, in two passes.

The first pass draws a uniform sample, which is prepared like any experiment in memory. The second
encodes the other rows, and deals them into shards on disk along with the sample's training rows.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np

from .. import _inputs
from .._data import (
    MOST_ARMS,
    Encoder,
    Numbers,
    Rows,
    Table,
    distinct_labels,
    row_draws,
    table_and_rows,
    treated_arms,
)
from .._inputs import Array, silenced
from .encoded_rows import EncodedRows
from .preparation import Prepared, encoded
from .ranks import Ranks
from .shards import Shards

Batches = Callable[[], Iterable[tuple[Any, ...]]]

MIN_ROWS_PER_ARM = 2
SAMPLE_ROWS = 1_000_000
_SAMPLE_CELLS = 2**24
_MIN_SAMPLE_ROWS = 20_000
_ENCODED_CELLS = 2**22
_CHECKED_FEATURES = 3
_FOR_SAMPLE, _FOR_SHARD, _FOR_FOLD, _FOR_SHARD_OF_SAMPLE = range(4)


class _Drawn(NamedTuple):
    """Rows with a random number each. A sample is those whose number is under a cut."""

    table: Table
    rows: Rows
    draws: Array

    def take(self, numbers: Array) -> "_Drawn":
        return _Drawn(self.table.take(numbers), self.rows.take(numbers), self.draws[numbers])

    def under(self, cut: float) -> "_Drawn":
        return self.take(np.flatnonzero(self.draws < cut))


def read_batch(columns: Any, labels: Sequence[Any] | None) -> tuple[Table, Rows]:
    """The table and rows of a user's tuple, whose arms have these labels, or of one read before."""
    if isinstance(columns, tuple) and len(columns) == 2 and isinstance(columns[1], Rows):
        return columns
    _require_tuple(columns)
    control, *arms = labels or [None]
    return table_and_rows(*columns, control=control, arms=arms)


def labels_in(batches: Batches, control: Any, ranks: Ranks) -> tuple[Any, ...] | None:
    """The arms' labels, which take a pass of their own."""

    def of_this_rank() -> list[Any]:
        found: dict[Any, None] = {}
        for number, columns in enumerate(batches(), 1):
            with _inputs.located(f"in batch {number}"):
                _require_tuple(columns)
                found |= dict.fromkeys(distinct_labels(columns[2]))
            if len(found) > MOST_ARMS + 1:
                break
        return list(found)

    if control is None:
        return None
    found = [label for of_rank in ranks.gather(ranks.each(of_this_rank)) for label in of_rank]
    return control, *treated_arms(list(dict.fromkeys(found)), control)


def _require_tuple(columns: Any) -> None:
    if not isinstance(columns, tuple | list) or not 3 <= len(columns) <= 6:
        raise TypeError("the rows must be a tuple; give (X, y, treatment)")


def joined(parts: Sequence[tuple[Table, Rows]]) -> tuple[Table, Rows]:
    for part in parts:
        _require_same_columns(part, parts[0])
    tables, rows = zip(*parts, strict=True)
    return Table.joined(tables), Rows.joined(rows)


def _require_same_columns(*parts: tuple[Table, Rows]) -> None:
    first, second = (
        (table.names, rows.weight is None, rows.propensity is None, rows.groups is None)
        for table, rows in parts
    )
    if first != second:
        raise ValueError(
            "the batches differ in their columns, or in whether they have weights, propensities "
            "or groups; give every batch the same ones, in the same order"
        )


class Source:
    """Reads the batches once when it is made.

    Attributes:
        table: With `rows`, the sample, which is the same on every rank.
        is_binary: Whether every outcome of every rank is 0 or 1.
        n_rows: How many rows of all ranks have a weight above 0.
    """

    def __init__(
        self,
        batches: Batches,
        seed: int,
        ranks: Ranks,
        labels: Sequence[Any] | None,
        style: Mapping[str, Any],
    ) -> None:
        self._batches = batches
        self._seed = seed
        self._ranks = ranks
        self._labels = labels
        self.is_binary = True
        self._cut = 1.0
        self._first_pass: tuple[int, list[int]] | None = None
        kept = ranks.each(self._lowest_draws)
        self.n_rows = sum(ranks.gather(self._first_pass[0] if self._first_pass else 0))
        self.is_binary = all(ranks.gather(self.is_binary))
        self._cut = min(ranks.gather(self._cut))
        if not self.n_rows:
            raise ValueError("the batches hold no rows (with a weight above 0); check their source")
        # Lowering the cut first keeps what is gathered small, however many ranks there are.
        n_columns = max(ranks.gather(len(kept[0].table.names) if kept else 0))
        self._cut = min(self._cut, 1.1 * _sample_rows(n_columns) / self.n_rows)
        shared = ranks.gather([piece.under(self._cut) for piece in kept])
        sample = self._trimmed([piece for pieces in shared for piece in pieces], n_columns)
        with silenced():  # the real encoder gives the same ones
            width = Encoder.learn(sample.table, slice(_MIN_SAMPLE_ROWS), **style).width
        self.table, self.rows, _ = self._trimmed([sample], width)
        with _inputs.located(f"among {self.rows.n_rows:,} rows drawn from the batches"):
            self.rows.require_both_arms(MIN_ROWS_PER_ARM)

    def sharded(self, data: Prepared, file: IO[bytes]) -> Prepared:
        """All rows in shards, given the prepared sample, whose validation rows serve for all."""
        n_rows = self.n_rows - self.rows.n_rows + data.training.n_rows
        shards = Shards(file, data.training, n_rows, self._ranks)
        shards.fill(self._encoded(data))
        return replace(data, parts=[shards[0]] if len(shards) == 1 else shards)

    def _checked(self) -> Iterator[tuple[Table, Rows, Array, Array]]:
        """Each batch, with the places in it of the rows that count, and their numbers."""
        start = 0
        checksums = [0] * (2 + _CHECKED_FEATURES)
        for number, batch in enumerate(self._batches(), 1):
            with _inputs.located(f"in batch {number}"):
                table, rows = read_batch(batch, self._labels)
            if len(counted := rows.counted()):
                yield table, rows, counted, start + np.arange(len(counted))
                start += len(counted)
                columns = _telling_columns(table, rows, counted)
                checksums = list(map(zlib.crc32, columns, checksums))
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

    def _lowest_draws(self) -> list[_Drawn]:
        kept: list[_Drawn] = []
        for table, rows, counted, numbers in self._checked():
            self.is_binary &= rows.is_binary
            n_columns = len(table.names)
            draws = np.ones(rows.n_rows)
            draws[counted] = self._draws(numbers, _FOR_SAMPLE)
            kept.append(_Drawn(table, rows, draws).under(self._cut))
            n_kept = sum(len(piece.draws) for piece in kept)
            if n_kept > 1.5 * _sample_rows(n_columns) or len(kept) > 1000:
                kept = [self._trimmed(kept, n_columns)]
        return kept

    def _trimmed(self, pieces: list[_Drawn], width: int) -> _Drawn:
        """The rows that a sample this wide may have, lowest draws first. Lowers the cut to fit."""
        draws = np.concatenate([piece.draws for piece in pieces])
        order = draws.argsort()
        if len(order) > (n_rows := _sample_rows(width)):
            self._cut = float(draws[order[n_rows]])
        table, rows = joined([(piece.table, piece.rows) for piece in pieces])
        return _Drawn(table, rows, draws).take(order[draws[order] < self._cut])

    def _encoded(self, data: Prepared) -> Iterator[tuple[EncodedRows, Array]]:
        """This rank's training rows, batch by batch, with the draws that pick their shards."""
        if self._ranks.rank == 0:
            yield data.training, self._draws(np.arange(data.training.n_rows), _FOR_SHARD_OF_SAMPLE)
        if self.rows.n_rows == self.n_rows:
            return
        weight = self.rows.weight
        unit = 1.0 if weight is None else float(weight.mean(dtype=np.float64))
        for table, rows, counted, numbers in self._checked():
            _require_same_columns((table, rows), (self.table, self.rows))
            is_other = self._draws(numbers, _FOR_SAMPLE) >= self._cut
            if data.draws and rows.groups is not None:
                for_fold = data.draws.of_rows(rows.groups[counted])
                is_other &= for_fold > data.share_set_aside
            else:
                for_fold = self._draws(numbers, _FOR_FOLD)
            others = np.flatnonzero(is_other)
            step = max(_ENCODED_CELLS // data.encoder.width, 1)
            for chunk in (others[start : start + step] for start in range(0, len(others), step)):
                with silenced():  # one batch need not be typical
                    batch = encoded(table, rows, counted[chunk], data.encoder, data.scaling, unit)
                if data.n_folds:
                    batch = batch._replace(fold=(for_fold[chunk] * data.n_folds).astype(np.int64))
                yield batch, self._draws(numbers[chunk], _FOR_SHARD)


def _telling_columns(table: Table, rows: Rows, counted: Array) -> Iterator[bytes]:
    """Enough of each row to show its order, in a form that does not depend on the batch."""
    for values in (rows.outcome, rows.arm):
        yield values[counted].astype(np.float32).tobytes()
    for name in table.names[:_CHECKED_FEATURES]:
        if isinstance(column := table.column(name, counted), Numbers):
            yield column.values.astype(np.float64).tobytes()
        else:
            yield np.array([*map(hash, column.labels), 0])[column.codes].tobytes()


def _sample_rows(width: int) -> int:
    return min(max(_SAMPLE_CELLS // width, _MIN_SAMPLE_ROWS), SAMPLE_ROWS)
