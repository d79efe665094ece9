"""Aggregated tables, in which a row stands for many identical ones."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from .._data import Batch, Column, Field, Table, row_hashes
from .._inputs import Array, is_binary
from .._io import Source, checked_numbers
from .._messages import option

MOST_CUSTOMERS = 10**9  # the core sorts at most 2^30 rows

_BATCH_CELLS = 2**20
_MIN_BATCH_ROWS = 2**12
_MOST_BATCH_ROWS = 2**17
_MOST_OUTCOMES = 20
_MIN_SHARE_IN_CELLS = 0.8
_MIN_TYPICAL_COUNT = 10
_COUNT_NAME = re.compile(
    r"(n|num|number)([\W_].*)?|(.*[\W_])?(count|cnt|freq|frequency)|customers|users|people|rows",
    re.I,
)


class CountedSource:
    """A `Source` whose batches hold each row as often as its count says. Nothing is stored.

    Rows are numbered as in the expanded table, so splits and folds divide a row's customers.
    """

    def __init__(self, summary: Source, name: str) -> None:
        self.summary = summary
        self.count = summary.field(name, "numbers")
        total = sum(self._counts(batch).sum() for batch in summary.batches([self.count]))
        if not 0 < total <= MOST_CUSTOMERS:
            raise ValueError(
                f"column {self.count.name!r} adds up to {total:,.0f}, and {option('count')} takes "
                f"from 1 to {MOST_CUSTOMERS:,} in all; check the column, or use a part of the test"
            )
        self.n_rows = int(total)

    @classmethod
    def of(cls, summary: Source, name: str | None) -> Source:
        """The table that the summary stands for; with no name, the summary itself."""
        return cast(Source, cls(summary, name)) if name else summary

    def __getattr__(self, name: str) -> Any:
        return getattr(self.summary, name)

    def __contains__(self, name: str) -> bool:
        return name in self.summary

    def batches(self, fields: Iterable[Field], *, scale: int = 1) -> Iterator[Batch]:
        needed = [*fields, self.count]
        size = scale * int(np.clip(_BATCH_CELLS // len(needed), _MIN_BATCH_ROWS, _MOST_BATCH_ROWS))
        first = 0
        for batch in self.summary.batches(needed):
            ends = first + self._counts(batch).astype(np.int64).cumsum()
            last = int(ends[-1]) if len(ends) else first
            for start in range(first, last, size):
                span = range(start, min(start + size, last))
                copies = np.diff(ends.clip(span.start, span.stop), prepend=span.start)
                places = np.repeat(np.arange(batch.n_rows), copies)
                yield Batch(span, partial(_load, batch, places), origins=batch.span.start + places)
            first = last

    def read(self, fields: Sequence[Field]) -> Table:
        return Table.joined([batch.table(fields) for batch in self.batches(fields)])

    def _counts(self, batch: Batch) -> Array:
        counts = checked_numbers(batch, self.count, self.summary.title).astype(np.float64)
        if (is_wrong := (counts < 0) | (counts != counts.round())).any():
            place = is_wrong.argmax()
            raise ValueError(
                f"column {self.count.name!r} of {self.summary.title} is {counts[place]:g} in data "
                f"row {batch.numbers[place] + 1:,}; it must hold whole numbers of 0 or more. For "
                f"sampling weights, use {option('weight')}"
            )
        return counts


def _load(summary: Batch, places: Array, field: Field, selected: Array | None) -> Any:
    wanted = places if selected is None else places[selected]
    # Each cell is converted once, however often it is repeated.
    is_new = np.diff(wanted, prepend=-1) != 0
    cells = summary.load(field, wanted[is_new])
    return cells.take(is_new.cumsum() - 1)


def require_sampling_weights(source: Source, *, weight: Field, outcome: Field, arm: Field) -> None:
    """Raises if the weights look like counts, whose errors would be far too wide."""
    batch = next(iter(source.batches([weight])))
    weights = batch.column(weight).values_present()
    if (weights != weights.round()).any() or len(np.unique(weights)) < 3:
        return
    if not _COUNT_NAME.fullmatch(weight.name):
        weights, outcomes, arms, cells = _head(source, weight, outcome, arm)
        is_tally = (
            _n_distinct(outcomes) <= _MOST_OUTCOMES
            and _n_distinct(cells, arms, outcomes) == len(cells)
            and _share_repeated(cells) >= _MIN_SHARE_IN_CELLS
            and _n_distinct(cells, weights) > _n_distinct(cells)
        )
        if not is_tally:
            return
    raise ValueError(
        f"{option('weight', weight.name)} holds whole numbers, on rows that look aggregated. If a "
        f"row stands for that many customers who were all observed, use "
        f"{option('count', weight.name)} instead. If it is one sampled customer, add "
        f"{option('weight_kind', 'sampling')}"
    )


def require_outcomes_of_one(source: Source, *, count: Field, outcome: Field, arm: Field) -> None:
    """Raises if each row's outcome looks like its customers' total or mean."""
    counts, outcomes, arms, cells = _head(source, count, outcome, arm)
    is_pivot = (
        not is_binary(outcomes[np.isfinite(outcomes)])
        and np.median(counts) >= _MIN_TYPICAL_COUNT
        and _n_distinct(cells, arms) == len(cells)
        and _share_repeated(cells) >= _MIN_SHARE_IN_CELLS
    )
    if is_pivot:
        raise ValueError(
            f"each segment has one row in each arm, so {outcome.name!r} looks like a total or a "
            f"mean, and {option('count')} needs the outcome that each of a row's customers had. "
            "Give a row for each outcome: those who responded with 1, and the others with 0"
        )


def _head(
    source: Source, size: Field, outcome: Field, arm: Field
) -> tuple[Array, Array, Array, Array]:
    """Those three fields in the first batch, and a key for the segment that other columns give."""
    roles = [size, outcome, arm]
    taken = {field.name for field in roles}
    others = source.fields_as_found([name for name in source.names if name not in taken])
    batch = next(iter(source.batches([*roles, *others])))
    columns: list[Column] = [batch.column(field) for field in others]
    # Row numbers and totals differ in every row, and describe no segment.
    traits = [column for column in columns if _n_distinct(column.comparable()) < batch.n_rows]
    cells = row_hashes(traits) if traits else np.zeros(batch.n_rows, np.uint64)
    sizes, outcomes, arms = (batch.column(field).comparable() for field in roles)
    return sizes, outcomes, arms, cells


def _n_distinct(*columns: Array) -> int:
    codes = [np.unique(column, return_inverse=True)[1] for column in columns]
    return len(np.unique(np.column_stack(codes), axis=0))


def _share_repeated(keys: Array) -> float:
    sizes = np.unique(keys, return_counts=True)[1]
    return float(sizes[sizes > 1].sum() / len(keys))
