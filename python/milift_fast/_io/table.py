"""A user's table as it came. SQL knows its columns as c0, c1 and so on, so names stay text."""

import contextlib
import difflib
import os
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb

from .._data import shown_decimal_mark
from .._inputs import Array, warn
from .._messages import option
from . import cells, parquet
from .csv import CsvFile, TextOptions, require_few_columns
from .frames import Frame
from .index import UNNAMED, ranges_in_parquet
from .paths import files_of, is_parquet, is_workbook, partitions
from .stray_rows import stray_rows
from .workspace import Workspace, batch_rows

_GLANCED_CELLS = 5_000
_NAMELESS = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")  # pandas' names for none


class RawTable:
    """Files or a data frame as the view `cells`. Names match whatever their case or padding.

    Attributes:
        path: With `files`, where it is; or else it has a `frame`.
        title: What errors call it. Reports use the shorter `name`.
        headings: The header as it was written.
        names: The headings that are not blank, trimmed.
        parts: The stored view of each text file.
        shown_marks: The decimal marks that the first rows of a text file prove.
        n_empty_rows: How many rows of bare separators were left out.
        stray_rows: What each other row that was left out holds.
        index_cells: By heading, what SQL calls each level of pandas' index that is no column.
        named_index: The headings of a frame's index, if it has names.
    """

    def __init__(
        self, data: Any, options: TextOptions | None = None, memory: int | None = None
    ) -> None:
        self.options = options or TextOptions()
        self.marks = cells.Marks(self.options.decimal or ".", self.options.thousands)
        self.path = path_of(data)
        self.files = files_of(self.path) if self.path else []
        self.frame = None if self.path else Frame(data)
        self.title = str(self.path or "the data frame")
        self.name = self.path.name if self.path else self.title
        self.is_text = bool(self.files) and not is_parquet(self.files[0])
        self.is_sheet = any(map(is_workbook, self.files))
        self.shown_marks: set[str] = set()
        self._stamps = {path.absolute(): _stamp(path) for path in self.files if is_parquet(path)}
        self.workspace = Workspace(memory)
        self.connection = self.workspace.connection
        self.separator = ","
        self.headings: list[str] = []
        self.parts: list[str] = []
        self.n_empty_rows = 0
        self.stray_rows: list[str] = []
        self._ticks: dict[int, float] = {}
        if self.frame:
            self._take_header(self.title, self.frame.headings)
            self.connection.from_arrow(self.frame.cells).create_view("cells")
        elif self.is_text:
            self._load_text()
        else:
            self._open_parquet()
        self.types = [kind.id for kind in self.connection.table("cells").types]
        self._positions = self._positions_by_key()
        self.names = [self.headings[position].strip() for position in self._positions.values()]
        self.n_rows: int = self.fetch("SELECT count(*) FROM cells")[0][0]
        if not self.n_rows:
            raise ValueError(f"{self.title} has a header but no rows; check its source")
        levels = self.frame.index if self.frame and self.frame.has_named_index else ()
        self.named_index = [self.find(name) if name in self else name for name in levels]

    @cached_property
    def index_cells(self) -> dict[str, str]:
        import pyarrow as pa

        if self.frame:
            levels = {name: level for name, level in self.frame.index.items() if name not in self}
            names = {heading: f"i{place}" for place, heading in enumerate(levels)}
            if levels:
                index = pa.table(list(levels.values()), list(names.values()))
                self.connection.from_arrow(index).create_view("row_index")
            return names
        ranges = ranges_in_parquet(list(self._stamps))
        if not ranges or (heading := ranges[0].name or UNNAMED) in self:
            return {}
        pieces = (piece for stored in ranges for piece in stored.pieces(batch_rows(1)))
        self.workspace.store("row_index", ({"i0": piece} for piece in pieces))
        return {heading: "i0"}

    @property
    def with_index(self) -> str:
        """SQL for the rows, with both their cells and their `index_cells`."""
        return "cells POSITIONAL JOIN row_index" if self.index_cells else "cells"

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._positions

    def find(self, name: str) -> str:
        """The column's name as the file spells it."""
        return self.headings[self._position(name)].strip()

    def cell(self, name: str) -> str:
        """The column's name in SQL."""
        return f"c{self._position(name)}"

    def type_of(self, name: str) -> str:
        return str(self.types[self._position(name)])

    def microseconds_per_tick(self, name: str) -> float | None:
        """`None` unless the column's whole numbers stand for durations."""
        return self._ticks.get(self._position(name))

    def is_categorical(self, name: str) -> bool:
        """Whether a data frame declares the column's values to be labels."""
        return self.frame is not None and self._position(name) in self.frame.categorical

    def as_given(self, names: Sequence[str], rows: Array) -> Any:
        """These rows of a data frame's columns, in its own types. A file has none."""
        return self.frame.part(rows, list(map(self._position, names))) if self.frame else None

    def add_columns(self, columns: Mapping[str, Array]) -> None:
        """Puts columns of numbers, by heading, after the table's own."""
        added = {f"c{at}": values for at, values in enumerate(columns.values(), len(self.headings))}
        self.workspace.store("joined", [added])
        self.connection.execute("ALTER VIEW cells RENAME TO own_cells")
        self.connection.execute("CREATE VIEW cells AS FROM own_cells POSITIONAL JOIN joined")
        self.headings = [*self.headings, *columns]
        self.names += list(columns)
        self.types += ["double"] * len(columns)
        self._positions = self._positions_by_key()
        if self.frame:
            self.frame.add_columns(columns)

    def to_arrow(self) -> Any:
        """The named columns, whole, as they came."""
        selected = ", ".join(map(self.cell, self.names))
        with self.reading(), self.workspace.lock:
            rows = self.connection.sql(f"SELECT {selected} FROM cells").to_arrow_table()
        return rows.rename_columns(self.names)

    def require_unchanged(self) -> None:
        """Parquet is read anew each time, so that another file would mix with what is known."""
        for path, stamp in self._stamps.items():
            if not path.exists() or _stamp(path) != stamp:
                raise ValueError(f"{path} has changed since it was opened; start again from it")

    def fetch(self, query: str) -> list[Any]:
        with self.reading(), self.workspace.lock:
            return self.connection.execute(query).fetchall()

    def first_row(self, value: str, condition: str) -> tuple[int, Any] | None:
        """The number, from 1, and the value of the first row that meets a condition in SQL."""
        # Numbering rows takes one thread, so it waits until there is something to find.
        if not self.fetch(f"SELECT 1 FROM cells WHERE {condition} LIMIT 1"):
            return None
        numbered = f"SELECT row_number() OVER () AS n, {value} AS v, {condition} AS met FROM cells"
        return tuple(self.fetch(f"SELECT n, v FROM ({numbered}) WHERE met LIMIT 1")[0])

    @contextlib.contextmanager
    def reading(self, part: Path | None = None) -> Iterator[None]:
        """Turns DuckDB's errors into ones that name the cause, and the part that is to blame."""
        try:
            yield
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.OutOfMemoryException as error:
            raise MemoryError(str(error)) from error
        except duckdb.Error as error:
            if isinstance(error, duckdb.IOException) and "No space left" in str(error):
                raise OSError("a disk is full; free some space, or move TMPDIR") from error
            blamed = part or self.damaged_part() or self.title
            reason = " ".join(str(error).partition("LINE 1")[0].split())[:300]
            raise ValueError(f"{blamed} cannot be read ({reason}); export it again") from error

    def damaged_part(self) -> Path | None:
        """Parquet is read only when it is needed, so its faults can show at any time."""
        return parquet.first_damaged(self.connection, list(self._stamps))

    def _position(self, name: str) -> int:
        if name in self:
            return self._positions[_key(name)]
        if close := difflib.get_close_matches(_key(name), self._positions, 1):
            advice = f"did you mean {self.find(close[0])!r}?"
        else:
            header = textwrap.shorten(", ".join(repr(known[:60]) for known in self.names), 300)
            advice = f"its header reads as {header}. Check the name and the file"
            if self.is_text:
                advice += self.options.or_pass(f"{option('skip')} if the header is further down")
        self._require_a_header()
        raise ValueError(f"{self.title} has no column {name!r}; {advice}")

    def _positions_by_key(self) -> dict[str, int]:
        positions: dict[str, int] = {}
        for position, heading in enumerate(self.headings):
            if _NAMELESS.fullmatch(heading.strip()):
                continue
            if positions.setdefault(_key(heading), position) != position:
                self._require_a_header()
                raise ValueError(
                    f"{self.title} has two columns named {heading.strip()!r}; rename one"
                )
        return positions

    def _require_a_header(self) -> None:
        """Asked only once a name has failed, since numbers can be names."""
        numbers = [own for own in self.headings if re.fullmatch(r"[-+]?[\d.,]+", own.strip())]
        if len(numbers) > len(self.headings) / 3 and self.is_text:
            raise ValueError(
                f"{self.title} seems to have no header, since its first row holds values such as "
                f"{numbers[0][:60]!r}; put a row of column names above it"
            )

    def _partitions(self) -> dict[str, list[str | None]]:
        assert self.path
        taken = set(map(_key, self.headings))
        found = partitions(self.path, self.files)
        return {key: values for key, values in found.items() if _key(key) not in taken}

    def _open_parquet(self) -> None:
        for path in self.files:
            with self.reading(path):
                names = parquet.one_part(self.connection, path).columns
            self._take_header(path, names)
        with self.reading():
            parquet.require_alike_types(self.connection, self.files)
            added = self._partitions()
            rows = parquet.all_parts(self.files, len(self.headings), list(added.values()))
            self.connection.execute(f"CREATE VIEW cells AS {rows}")
            self.headings = [*self.headings, *added]
            if any(kind.id == "bigint" for kind in self.connection.table("cells").types):
                self._ticks = parquet.microseconds_per_tick(self.files)

    def _load_text(self) -> None:
        added: dict[str, list[str | None]] = {}
        self.parts = parts = [f"part{number}" for number in range(len(self.files))]
        for number, (path, part) in enumerate(zip(self.files, parts, strict=True)):
            with self.reading(path):
                file = CsvFile(self.workspace, path, self.options)
                self._take_header(path, file.names)
                self.separator = file.separator
                if not number:
                    added = self._partitions()
                beside = (duckdb.ConstantExpression(values[number]) for values in added.values())
                file.store(part, list(map(str, beside)))
                if not number and not self.is_sheet and not self.options.decimal:
                    self._find_decimal_mark(part)
                if file.has_quotes:
                    self._warn_of_merged_lines(part)
                self._tidy(part, path, len(self.headings) + len(added))
        self.headings = [*self.headings, *added]
        rows = " UNION ALL ".join(f"SELECT * EXCLUDE rowid FROM {part}" for part in parts)
        self.connection.execute(f"SET max_expression_depth = {1_000 + 2 * len(parts)}")
        self.connection.execute(f"CREATE VIEW cells AS {rows}")

    def _find_decimal_mark(self, part: str) -> None:
        """A later cell that does not fit it is an error, so the first rows are enough."""
        n_rows = max(_GLANCED_CELLS // len(self.headings), 20)
        rows = self.fetch(f"SELECT * EXCLUDE rowid FROM {part} LIMIT {n_rows}")
        columns = zip(*rows, strict=True)
        shown = (shown_decimal_mark(filter(None, column)) for column in columns)
        self.shown_marks = set(filter(None, shown))
        if self.shown_marks == {","}:
            self.marks = self.marks._replace(decimal=",")

    @property
    def _whole_line(self) -> str:
        return f"concat({', '.join(f'c{position}' for position in range(len(self.headings)))})"

    def _warn_of_merged_lines(self, part: str) -> None:
        """Two stray quotes make one cell of all the lines between them, and that is valid CSV."""
        n_separators = f"len(string_split(line, {duckdb.ConstantExpression(self.separator)})) - 1"
        ((merged,),) = self.fetch(
            f"SELECT min(line[:60]) FROM (SELECT {self._whole_line} AS line FROM {part}) "
            f"WHERE contains(line, chr(10)) AND {n_separators} >= {max(len(self.headings) - 1, 1)}"
        )
        if merged:
            warn(
                f"a quoted cell of {self.title} spans lines that look like rows, near {merged!r}. "
                "If they are rows, they were not read; remove the stray quotes around them"
            )

    def _tidy(self, part: str, path: Path, n_columns: int) -> None:
        """Takes what is no customer out of a part."""

        def keep(condition: str) -> None:
            kept = f"SELECT * EXCLUDE rowid FROM {part} WHERE {condition}"
            self.workspace.store_rows(part, kept, n_columns)

        is_empty = f"{cells.text('c0')} IS NULL"
        # Asking the first cell first spares joining up every other row.
        if self.fetch(f"SELECT 1 FROM {part} WHERE {is_empty} LIMIT 1"):
            is_empty += f" AND trim({self._whole_line}) = ''"
            if n_empty := self.fetch(f"SELECT count(*) FROM {part} WHERE {is_empty}")[0][0]:
                self.n_empty_rows += n_empty
                keep(f"NOT ({is_empty})")
        strays = list(stray_rows(self.connection, part, len(self.headings), self.marks))
        for stray in strays:
            if not stray.is_proven:
                raise ValueError(
                    f"data row {stray.row_id + 1:,} of {path} could be a customer, or hold "
                    f"{stray.holds}; remove it, or if it is a customer, move it to the top"
                )
            self.stray_rows.append(stray.holds)
        if strays:
            keep(f"rowid NOT IN {[stray.row_id for stray in strays]}")

    def _take_header(self, path: Path | str, names: list[str]) -> None:
        require_few_columns(path, len(names))
        if not self.headings:
            self.headings = names
            self.workspace.make_room_for(len(names))
        if list(map(_key, names)) != list(map(_key, self.headings)):
            raise ValueError(
                f"{path} has other columns than {self.files[0]}; give every part the same "
                "columns in the same order, or pick some parts with a glob"
            )


def path_of(data: Any) -> Path | None:
    """`None` if the data is not given by its path."""
    return Path(data).expanduser() if isinstance(data, str | os.PathLike) else None


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()
