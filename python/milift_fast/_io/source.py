"""A user's table as typed columns. Text is parsed once, and then read in batches at will."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import duckdb
import numpy as np
from tqdm.auto import tqdm

from .. import _core
from .._data import (
    Batch,
    Field,
    Labels,
    Notation,
    Numbers,
    Table,
    group_ids,
    holds_contact_details,
    is_named_for_people,
    likely_kind,
)
from .._inputs import Array, warn
from . import cells, kinds
from .csv import TextOptions
from .kinds import Kind
from .parsed import ParsedColumn, offsets_and_bytes, parse, parse_plain_numbers
from .table import RawTable
from .typed_labels import Respelling, respelling
from .workspace import batch_rows
from .written_cells import WrittenCells, read_written_cells, surveyed

# Flags are numbers among which yes and no are 1 and 0. Ids are those of `group_ids`.
Reading = Kind | Literal["flags", "ids", "hashes"]

_HEAD_ROWS = 100
_SECONDS_BEFORE_A_BAR = 0.5
_LARGEST_EXACT_INTEGER = 2**53


class RowsWith(NamedTuple):
    """The rows in which a column holds one of these labels."""

    name: str
    labels: Collection[str]


@dataclass(frozen=True, eq=False)
class _Stored(Field):
    reading: Reading
    place: ParsedColumn | str  # or SQL, for cells that need no parsing
    notation: Notation | None = None
    respelt: Respelling | None = None


class Source(RawTable):
    """`fields` checks and parses columns, and `batches` reads them."""

    def __init__(
        self, data: Any, options: TextOptions | None = None, memory: int | None = None
    ) -> None:
        super().__init__(data, options, memory)
        # By the cell's name in SQL. `None` marks a column that holds more than plain numbers.
        self._plain: dict[str, ParsedColumn | None] = {}
        self._parsed: dict[str, ParsedColumn] = {}  # by the SQL that parsed it
        self._written: dict[tuple[object, ...], WrittenCells] = {}
        self._kinds: dict[str, Kind] = {}
        self.hides_progress: bool | None = None  # by default, unless on a terminal

    def kinds(self, names: Iterable[str]) -> dict[str, Kind]:
        """What each column holds, judged from every row."""
        names = list(names)
        self._parse_plain_numbers(names)
        for name in names:
            if name not in self._kinds:
                self._kinds[name] = self._kind_of(name)
        return {name: self._kinds[name] for name in names}

    def fields(
        self,
        readings: Mapping[str, Reading],
        among: RowsWith | None = None,
        notations: Mapping[str, Notation | None] | None = None,
    ) -> list[Field]:
        """The columns, each read as asked. `among` these rows, an unreadable cell is an error.

        `notations` are those that a model was fitted on, for columns that do not show their own.
        """
        counts = self._condition(among)
        self._parse_plain_numbers(
            [name for name, reading in readings.items() if reading in ("numbers", "flags")]
        )
        places = {name: self._in_place(name, reading, counts) for name, reading in readings.items()}
        converters = {}
        found: dict[str, Notation | None] = {}
        for name, reading in readings.items():
            if places[name] is None:
                known = (notations or {}).get(name)
                if written := self._written_cells(name, reading, counts, known):
                    places[name], found[name] = written
                    continue
                converters[name] = cells.CONVERTERS[reading](self.cell(name), self.marks)
            if reading in ("numbers", "flags") and not cells.native_kind(self.type_of(name)):
                kinds.refuse_doubtful_points(self, name, self._head[self.cell(name)])
        unparsed = [sql for sql in converters.values() if sql not in self._parsed]
        self._parsed.update(zip(unparsed, parse(self, unparsed), strict=True))
        return [
            _Stored(name, reading, places[name] or self._parsed[converters[name]], found.get(name))
            for name, reading in readings.items()
        ]

    def like_categories(self, field: Field, categories: Sequence[str]) -> Field:
        """A field of text, whose typed cells are spelt as these categories of a model are."""
        assert isinstance(field, _Stored)
        tick = self.microseconds_per_tick(field.name)
        return replace(field, respelt=respelling(categories, self.type_of(field.name), tick))

    def field(self, name: str, reading: Reading, among: RowsWith | None = None) -> Field:
        return self.fields({self.find(name): reading}, among)[0]

    def flags_of(self, name: str, ones: Collection[str], zeros: Collection[str]) -> Field:
        """A column of labels as 1 and 0. All others are missing."""
        is_one = self._condition(RowsWith(name, ones))
        is_zero = self._condition(RowsWith(name, zeros))
        flags = f"(CASE WHEN {is_one} THEN 1 WHEN {is_zero} THEN 0 END)::DOUBLE"
        return _Stored(name, "flags", parse(self, [flags])[0])

    def hashes(self, name: str, salt: str, *, loosely: bool = False) -> Field:
        """Each identifier's hash, as `docs/formats.md` defines it, as uint64. None may be blank.

        With `loosely`, case and leading zeros do not count.
        """
        cell, own_type = self.cell(name), self.type_of(name)
        if cells.is_whole_number_type(own_type):
            text, is_missing = f"{cell}::VARCHAR", f"{cell} IS NULL"
        else:
            text, is_missing = cells.identifier(cell), f"{cells.is_present(cell)} IS NOT TRUE"
        if own_type in ("float", "double"):  # which print 1e+16
            text = f"CASE WHEN {cell} % 1 = 0 THEN {cell}::HUGEINT::VARCHAR ELSE {text} END"
        if missing := self.first_row("1", is_missing):
            raise ValueError(
                f"column {self.find(name)!r} of {self.title} has no identifier in data row "
                f"{missing[0]:,}; give every row one, or remove the row"
            )
        if loosely:
            text = f"ltrim(lower({text}), '0')"
        salted = f"{duckdb.ConstantExpression(f'{salt}:')} || {text}"
        return _Stored(self.find(name), "hashes", salted)

    def starts_with_words(self, name: str) -> bool:
        return not self._has_type(name) and not all(
            map(_may_be_number, self._head[self.cell(name)] or ["a"])
        )

    def fields_as_found(self, names: Sequence[str]) -> list[Field]:
        """Typed columns and plain numbers as they are, and all else as text. It cannot fail."""
        self._parse_plain_numbers(names)
        fields: list[Field] = []
        for name in names:
            cell = self.cell(name)
            if kind := cells.native_kind(self.type_of(name)):
                fields.append(_Stored(name, kind, cells.native(cell, self.type_of(name))))
            elif (plain := self._plain[cell]) and not self._has_long_integers(name):
                fields.append(_Stored(name, "numbers", plain))
            else:
                fields.append(_Stored(name, "text", cells.text(cell)))
        return fields

    def holds_only_numbers(self, name: str) -> bool:
        if self.kinds([name])[name] != "numbers":
            return False
        is_plain = self._plain.get(self.cell(name))
        return bool(is_plain) or not kinds.first_unreadable(self, name, "numbers")

    def is_plain(self, cell: str) -> bool:
        """Whether a column, by its name in SQL, was found to hold nothing but plain numbers."""
        return bool(self._plain.get(cell))

    def stray_word(self, name: str) -> tuple[int, str] | None:
        """A row and its cell, if only a few cells keep a column from being numbers or dates."""
        return None if self.is_categorical(name) else kinds.stray_word(self, name)

    def has_repeats(self, name: str) -> bool:
        cell = self.cell(name)
        return bool(self.fetch(f"SELECT count({cell}) > count(DISTINCT {cell}) FROM cells")[0][0])

    def rows_with_one(self, name: str) -> RowsWith:
        """The rows in which a column of flags says yes."""
        cell = self.cell(name)
        is_one = f"{cells.flag(cell, self.marks)} = 1"
        found = self.fetch(f"SELECT DISTINCT {cells.text(cell)} FROM cells WHERE {is_one}")
        return RowsWith(name, [label for (label,) in found] or ["1"])

    def ranked(self, batches: Iterable[Mapping[str, Array]]) -> Iterator[Mapping[str, Array]]:
        """Sorts any rows on disk, as a `Ranker` must."""
        with self.reading():
            yield from self.workspace.ranked(batches)

    def label_counts(
        self, name: str, most: int, among: RowsWith | None = None
    ) -> dict[str | None, int]:
        """The rows of each of the commonest labels, commonest first. `None` is an empty cell."""
        cell = self.cell(name)
        # Counted first, since turning every cell into text is slow.
        counted = (
            f"SELECT {cell}, count(*) AS n FROM cells WHERE {self._condition(among)} GROUP BY ALL"
        )
        return dict(
            self.fetch(
                f"SELECT {cells.text(cell)}, sum(n) FROM ({counted}) GROUP BY ALL "
                f"ORDER BY 2 DESC, 1 LIMIT {most}"
            )
        )

    def batches(self, fields: Iterable[Field], *, scale: int = 1) -> Iterator[Batch]:
        """Every row, in order. `scale` enlarges the batches, for work that holds little else."""
        self.require_unchanged()
        stored = [field for field in fields if isinstance(field, _Stored)]
        with tqdm(
            total=self.n_rows,
            unit="row",
            unit_scale=True,
            disable=self.hides_progress,
            leave=False,
            delay=_SECONDS_BEFORE_A_BAR,
        ) as bar:
            for batch in self._batches(stored, scale):
                yield batch
                bar.update(batch.n_rows)

    def _batches(self, stored: list[_Stored], scale: int) -> Iterator[Batch]:
        queried = list(dict.fromkeys(f.place for f in stored if isinstance(f.place, str)))
        n_rows = batch_rows(len(stored) or 1, scale)
        if not queried:
            for start in range(0, self.n_rows, n_rows):
                span = range(start, min(start + n_rows, self.n_rows))
                yield Batch(span, partial(_load, span, {}))
            return
        span = range(0)
        with self.reading():
            for batch in self.workspace.batches(f"SELECT {', '.join(queried)} FROM cells", n_rows):
                span = range(span.stop, span.stop + batch.num_rows)
                arrays = dict(zip(queried, batch.columns, strict=True))
                yield Batch(span, partial(_load, span, arrays))
        if span.stop != self.n_rows:
            raise ValueError(f"{self.title} changed while it was being read; run this again")

    def read(self, fields: Sequence[Field]) -> Table:
        """Every row at once."""
        return Table.joined([batch.table(fields) for batch in self.batches(fields, scale=2)])

    @cached_property
    def _head(self) -> dict[str, list[str]]:
        """The first cells that are not missing, of each column that has no type."""
        untyped = [self.cell(name) for name in self.names if not self._has_type(name)]
        rows = self.fetch(
            f"SELECT {', '.join(f'{cell}::VARCHAR' for cell in untyped)} FROM cells "
            f"LIMIT {_HEAD_ROWS}"
        )
        head = {}
        for cell, column in zip(untyped, zip(*rows, strict=True), strict=True):
            texts = (text.strip() for text in column if text)
            head[cell] = [text for text in texts if text.lower() not in cells.MISSING]
        return head

    def _condition(self, rows: RowsWith | None) -> str:
        if rows is None:
            return "true"
        labels = ", ".join(str(duckdb.ConstantExpression(label)) for label in rows.labels)
        return f"{cells.text(self.cell(rows.name))} IN ({labels or 'NULL'})"

    def _has_type(self, name: str) -> bool:
        return cells.native_kind(self.type_of(name)) is not None

    def _parse_plain_numbers(self, names: Sequence[str]) -> None:
        """Parses, in one pass, those of the columns whose first cells look like numbers."""
        untried = {self.cell(name) for name in names if not self._has_type(name)} - {*self._plain}
        self._plain |= dict.fromkeys(untried)
        likely = [cell for cell in sorted(untried) if all(map(_may_be_number, self._head[cell]))]
        for cell, column in zip(likely, parse_plain_numbers(self, likely), strict=True):
            if column.n_numbers and not column.n_null:
                self._plain[cell] = column

    def _kind_of(self, name: str) -> Kind:
        if self.is_categorical(name):
            return "text"
        if self.microseconds_per_tick(name):
            return "durations"
        if native := cells.native_kind(self.type_of(name)):
            return native
        return "numbers" if self._plain[self.cell(name)] else kinds.kind_of_text(self, name)

    def _written_cells(
        self, name: str, reading: Reading, counts: str, known: Notation | None
    ) -> WrittenCells | None:
        """`None` if SQL can read every cell, which is faster."""
        key = self.cell(name), reading, counts, known
        if key in self._written:
            return self._written[key]
        if not (unreadable := kinds.first_unreadable(self, name, reading, counts)):
            return None
        if reading != "durations" and not self._has_type(name):
            column = surveyed(self, name, "dates" if reading == "dates" else "numbers", counts)
            if written := read_written_cells(self, name, column, known):
                self._written[key] = written
                return written
            # A cell such as $5 is not to blame for one that is no amount at all.
            if column.stray and likely_kind([unreadable[1]]) == column.kind:
                unreadable = kinds.row_with(self, name, column.stray) or unreadable
        row, text = unreadable
        raise kinds.unreadable_cell(self, name, reading, row, text)

    def _has_long_integers(self, name: str) -> bool:
        """Whether float64 would merge some of a plain column's values, as it does long ids."""
        plain = self._plain[self.cell(name)]
        assert plain
        spans = (batch.span for batch in self.batches([]))
        return any((np.abs(plain.read(span)) >= _LARGEST_EXACT_INTEGER).any() for span in spans)

    def _in_place(self, name: str, reading: Reading, counts: str) -> ParsedColumn | str | None:
        """Where a column can be read as asked, or `None` if it must be parsed first."""
        cell = self.cell(name)
        own_type = self.type_of(name)
        if reading == "ids":
            return self._group_labels(name, counts)
        if reading == "text":
            return cell if cells.is_whole_number_type(own_type) else cells.text(cell)
        if tick := self.microseconds_per_tick(name):
            if reading == "durations":
                return f"({cell} * {tick}::DOUBLE)::BIGINT / 1e6::DOUBLE"
            warn(
                f"column {self.find(name)!r} holds durations, which are read here as counts of "
                f"{tick / 1e6:g} seconds. If a model was fitted on another unit, fit it again"
            )
        kind = "numbers" if reading == "flags" else reading
        if cells.native_kind(own_type) == kind:
            return cells.native(cell, own_type)
        return self._plain.get(cell) if kind == "numbers" else None

    def _group_labels(self, name: str, counts: str) -> str:
        """SQL for a label in every row that counts, spelt the same in any format of the file."""
        cell = label = self.cell(name)
        is_missing = f"{cell} IS NULL"
        if not cells.is_whole_number_type(self.type_of(name)):
            label = f"regexp_replace({cells.text(cell)}, '^(-?\\d+)\\.0+$', '\\1')"
            is_missing = f"{label} IS NULL"
            if self.kinds([name])[name] != "text":
                is_missing += f" OR NOT {cells.is_present(cell)}"
        if missing := self.first_row(label, f"{counts} AND ({is_missing})"):
            if self._names_people(name):  # of whom nothing says that two such rows are one
                alone = "'row ' || row_number() OVER ()"
                return f"CASE WHEN {is_missing} THEN {alone} ELSE {label}::VARCHAR END"
            raise ValueError(
                f"column {self.find(name)!r} of {self.title} has no label in data row "
                f"{missing[0]:,}; give every row one, or remove the row"
            )
        return f"coalesce({label}, '0')"

    def _names_people(self, name: str) -> bool:
        commonest = [label for label in self.label_counts(name, _HEAD_ROWS) if label]
        labels = Labels(np.arange(len(commonest)), commonest)
        return is_named_for_people(name) or holds_contact_details(labels)


def _may_be_number(text: str) -> bool:
    return not re.search(r"(?i)[^\W\deinf]|\d[-/:]\d", text)


def _load(span: range, arrays: Mapping[str, Any], field: Field, selected: Array | None) -> Any:
    """A field's cells in one batch. `arrays` holds what DuckDB gave for it, in Arrow."""
    import pyarrow as pa

    assert isinstance(field, _Stored)
    if isinstance(field.place, ParsedColumn):
        values = field.place.read(span)
        values = values if selected is None else values[selected]
    else:
        stored = arrays[field.place] if selected is None else arrays[field.place].take(selected)
        if field.reading == "hashes":
            return _core.md5_prefixes(*offsets_and_bytes(stored.cast(pa.string())))
        if field.reading == "ids" and pa.types.is_integer(stored.type):
            return stored.to_numpy().astype(np.int64, copy=False)
        if field.reading in ("text", "ids"):
            encoded = stored.dictionary_encode()
            codes = encoded.indices.fill_null(-1).to_numpy()
            labels = encoded.dictionary.cast(pa.string()).to_pylist()
            if field.reading == "ids":
                return group_ids(np.array(labels, object), len(labels))[codes]
            if field.respelt:
                return Labels.of_distinct(codes, field.respelt(labels))
            return Labels(codes, labels)
        values = stored.to_numpy(zero_copy_only=False)
        values = values.astype(np.result_type(values, np.float32), copy=False)
    is_time = field.reading == "dates" or field.reading == "durations"
    kind = field.reading if is_time else "numbers"
    return Numbers(values, kind, field.notation)  # type: ignore[arg-type]
