"""An experiment's rows, which every stage of a task reads in batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._checks import Names, is_sampled
from .._data import Baseline, Batch, Column, Field, Rows, Table, joined_column
from .._inputs import Array
from .._io import RowsWith
from .._messages import option
from .adjustments import Adjustments
from .doses import DoseArms
from .split import Groups, Split
from .strata import Levels, Reader, Strata


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The rows of the arms, or those of them on one side of a split.

    Attributes:
        title: What errors call the table.
        read: Gives the rows of the arms as they were recorded, each beside its batch.
        labels: Of the arms, from the control's on; `None` for 0 and 1.
        counts: Each arm's rows with a zero outcome, and its responders, that have any weight. These
            and `n_whole` are of the whole experiment, before any split.
        is_weighted: Whether rows have weights or propensities.
        roles: The columns that describe the design, and so are no features.
        among: Which rows of the table are in the arms; the others may hold anything.
        line: Of the outcome on the `baseline`, once that is to be subtracted (CUPED).
        blocks: The strata, whose shares `read` gives as propensities. Their `levels` are
            subtracted when the line is.
        is_counted: Whether the rows are the expansion of an aggregated table, and so repeat.
    """

    title: str
    read: Reader
    names: Names
    labels: tuple[Any, ...] | None
    lower_is_better: bool
    is_binary: bool
    is_weighted: bool
    counts: Array
    n_whole: int
    n_rows: int
    roles: frozenset[str] = frozenset()
    among: RowsWith | None = None
    groups: Groups | None = None
    baseline: Field | None = None
    line: Baseline | None = None
    nuisances: Adjustments | None = None
    split: Split | None = None
    is_held_out: bool = False
    blocks: Strata | None = None
    levels: Levels | None = None
    is_counted: bool = False
    others: tuple[Field, ...] = ()  # the cost outcome, if there is one, and the guardrails
    doses: DoseArms | None = None
    received: Field | None = None
    has_certain_rows: bool = False  # whether its logged chances may be 0 or 1

    @property
    def strata(self) -> tuple[Field, ...]:
        """The columns within which the arms were drawn. They may be features too."""
        return self.blocks.fields if self.blocks else ()

    @property
    def arms(self) -> Sequence[Any]:
        """The labels of the treated arms."""
        return self.labels[1:] if self.labels else (1,)

    @property
    def share(self) -> float:
        """Of the whole experiment's rows."""
        return self.n_rows / self.n_whole

    def sides(self, split: Split) -> tuple["Trial", "Trial"]:
        """The rows to train on, and the held-out ones."""
        held_out = replace(self, split=split, is_held_out=True)
        if not (n_held_out := sum(rows.n_rows for rows, _ in held_out.batches())):
            raise ValueError(f"no rows would be held out; raise {option('holdout')}")
        training = replace(self, split=split, n_rows=self.n_rows - n_held_out)
        return training, replace(held_out, n_rows=n_held_out)

    def with_baseline(self) -> "Trial":
        """For judging: the rows then carry the offset of their baseline and their stratum."""
        if self.blocks:
            return self if self.levels else self._with_levels(self.blocks)
        if not (baseline := self.baseline) or self.line or self.nuisances:
            return self
        pairs = ((rows, batch.array(baseline)) for rows, batch in self.batches([baseline]))
        return replace(self, line=Baseline.of(pairs))

    def _with_levels(self, strata: Strata) -> "Trial":
        """From both sides of any split, as the shares are, since one side may lack an arm."""
        whole = replace(self, split=None)
        if (baseline := self.baseline) and not self.nuisances:
            line = strata.line(partial(whole.batches, [baseline]), baseline)
            whole = replace(whole, line=line)
        return replace(self, line=whole.line, levels=Levels.of(strata, whole.batches))

    def batches(self, fields: Sequence[Field] = ()) -> Iterator[tuple[Rows, Batch]]:
        """The rows, beside batches from which these fields can be read."""
        return ((rows, batch) for rows, batch in self.every_batch(fields) if rows.n_rows)

    def every_batch(self, fields: Sequence[Field]) -> Iterator[tuple[Rows, Batch]]:
        """The same, with the batches that hold none of the rows."""
        groups = [self.groups, self.split.groups if self.split else None]
        needed = [*fields, *(field for each in groups if each for field in each.needed)]
        if self.baseline and self.line:
            needed.append(self.baseline)
        for rows, batch in self.read(needed):
            if self.split:
                is_kept = self.split.is_held_out(batch) == self.is_held_out
                rows = rows.take(is_kept)
                batch = batch.where(is_kept)
            if self.groups:
                rows = replace(rows, groups=self.groups.numbers(batch))
            if self.nuisances:
                rows = self.nuisances.added_to(rows, batch)
            elif self.baseline and self.line:
                before = batch.array(self.baseline).astype(np.float64)
                rows = replace(rows, offset=self.line.offset(before))
            if self.levels:
                rows = self.levels.added_to(rows, batch)
            yield rows, batch

    def sample(self, fields: Sequence[Field], n_rows: int | None = None) -> "Sample":
        """About this many rows from all over the table, or by default all of them."""
        share = 1.0 if n_rows is None else n_rows / self.n_rows

        def sampled() -> Iterator[tuple[Rows, Batch]]:
            n_seen = 0
            for rows, batch in self.batches(fields):
                n_seen += rows.n_rows
                is_kept = is_sampled(np.arange(n_seen - rows.n_rows, n_seen), share)
                yield rows.take(is_kept), batch.where(is_kept)

        return Sample.of(sampled() if share < 1 else self.batches(fields), fields)

    def tally(self, fields: Sequence[Field]) -> "Sample":
        """All of an aggregated table's unweighted rows, with their copies as frequency weights."""

        def tallied() -> Iterator[tuple[Rows, Batch]]:
            for rows, batch in self.batches(fields):
                is_first = np.diff(batch.table_rows, prepend=-1) != 0
                copies = np.diff(np.flatnonzero(is_first), append=rows.n_rows).astype(np.float64)
                first = replace(rows.take(is_first), weight=copies, frequency_weights=True)
                yield first, batch.where(is_first)

        return Sample.of(tallied(), fields)


class Sample(NamedTuple):
    """Rows in memory, with their numbers in the table."""

    rows: Rows
    numbers: Array
    columns: dict[Field, Column]

    @classmethod
    def of(cls, batches: Iterable[tuple[Rows, Batch]], fields: Sequence[Field]) -> "Sample":
        each_rows = []
        numbers = []
        columns: dict[Field, list[Column]] = {field: [] for field in fields}
        for rows, batch in batches:
            each_rows.append(rows)
            numbers.append(batch.numbers)
            for field, parts in columns.items():
                parts.append(batch.column(field))
        joined = {field: joined_column(columns.pop(field)) for field in list(columns)}
        return cls(Rows.joined(each_rows), np.concatenate(numbers), joined)

    def table(self, fields: Sequence[Field] = ()) -> Table:
        """Some of the fields that were read, or by default all of them."""
        return Table.of_columns(
            {field.name: self.columns[field] for field in fields or self.columns}
        )


def arm_names(labels: Sequence[Any] | None) -> list[str]:
    """What messages call each arm."""
    return list(map(repr, labels)) if labels else ["control", "treated"]
