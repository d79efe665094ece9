"""A user's table. SQL knows its columns only as c0, c1 and so on, so their names stay text."""

import contextlib
import difflib
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from .._inputs import warn
from . import cells, parquet
from .csv import CsvFile, CsvOptions, require_few_columns
from .paths import files_of, is_parquet, partitions
from .stray_rows import stray_rows
from .workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_NAMELESS = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")  # pandas' names for none


class FileTable:
    """One or more files as a table, whose columns are found whatever their case or padding.

    Attributes:
        headings: The header as it was written.
        names: The headings that are not blank, trimmed.
        n_empty_rows: How many rows of bare separators were left out.
        stray_rows: What each other row that was left out holds.
    """

    def __init__(
        self, source: Path, options: CsvOptions | None = None, memory: int | None = None
    ) -> None:
        self.source, self.options, self.files = source, options or CsvOptions(), files_of(source)
        self.workspace = Workspace(memory)
        self.connection = self.workspace.connection
        self.separator, self.n_empty_rows, self.headings = ",", 0, list[str]()
        self.marks = cells.Marks(self.options.decimal, self.options.thousands)
        self.stray_rows, self._ticks = list[str](), dict[int, float]()
        if is_parquet(self.files[0]):
            self._open_parquet()
        else:
            self._load_text()
        self.types = [kind.id for kind in self.connection.table("cells").types]
        self._positions = self._positions_by_key()
        self.names = [self.headings[position].strip() for position in self._positions.values()]
        (self.n_rows,) = self.fetch("SELECT count(*) FROM cells")[0]
        if not self.n_rows:
            raise ValueError(f"{source} has a header but no rows; check the export")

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

    def frames(self, columns: Mapping[Any, str], batch_scale: int = 1) -> Iterator["pd.DataFrame"]:
        """Batches of these SQL expressions, under these names, indexed by row number."""
        start = 0
        with self.reading(self.source):
            for frame in self.workspace.frames(_select(columns), batch_scale):
                frame.columns, frame.index = list(columns), frame.index + start
                start += len(frame)
                yield frame
        if start != self.n_rows:
            raise ValueError(f"{self.source} changed while it was being read; run this again")

    def frame(self, columns: Mapping[str, str]) -> "pd.DataFrame":
        """The same, all at once."""
        with self.reading(self.source):
            return self.connection.sql(_select(columns)).df().set_axis(list(columns), axis=1)

    def fetch(self, query: str) -> list[Any]:
        with self.reading(self.source):
            return self.connection.execute(query).fetchall()

    @contextlib.contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.OutOfMemoryException as error:
            raise MemoryError(str(error)) from error
        except duckdb.Error as error:
            if isinstance(error, duckdb.IOException) and "No space left" in str(error):
                raise OSError("a disk is full; free some space, or move TMPDIR") from error
            path = (path == self.source and self.damaged_part()) or path
            reason = " ".join(str(error).partition("LINE 1")[0].split())[:300]
            raise ValueError(f"{path} cannot be read ({reason}); export it again") from error

    def damaged_part(self) -> Path | None:
        """Parquet is read only when it is needed, so its faults can show at any time."""
        return parquet.first_damaged(self.connection, list(filter(is_parquet, self.files)))

    def _position(self, name: str) -> int:
        if name in self:
            return self._positions[_key(name)]
        if close := difflib.get_close_matches(_key(name), self._positions, 1):
            advice = f"did you mean {self.find(close[0])!r}?"
        else:
            header = textwrap.shorten(", ".join(repr(known[:60]) for known in self.names), 300)
            advice = f"its header reads as {header}. Check the name and the file"
            if not is_parquet(self.files[0]):
                advice += self.options.or_pass("--skip N if the header is further down")
        self._require_a_header()
        raise ValueError(f"{self.source} has no column {name!r}; {advice}")

    def _positions_by_key(self) -> dict[str, int]:
        positions: dict[str, int] = {}
        for position, heading in enumerate(self.headings):
            if _NAMELESS.fullmatch(heading.strip()):
                continue
            if positions.setdefault(_key(heading), position) != position:
                self._require_a_header()
                raise ValueError(
                    f"{self.files[0]} has two columns named {heading.strip()!r}; rename one"
                )
        return positions

    def _require_a_header(self) -> None:
        """Asked only once a name has failed, since numbers can be names."""
        numbers = [own for own in self.headings if re.fullmatch(r"[-+]?[\d.,]+", own.strip())]
        if len(numbers) > len(self.headings) / 3 and not is_parquet(self.files[0]):
            raise ValueError(
                f"{self.source} seems to have no header, since its first row holds values such as "
                f"{numbers[0][:60]!r}; put a row of column names above it"
            )

    def _partitions(self) -> dict[str, list[str | None]]:
        taken = set(map(_key, self.headings))
        found = partitions(self.source, self.files)
        return {key: values for key, values in found.items() if _key(key) not in taken}

    def _open_parquet(self) -> None:
        for path in self.files:
            with self.reading(path):
                names = parquet.one_part(self.connection, path).columns
            require_few_columns(path, len(names))
            self._take_header(path, names)
        with self.reading(self.source):
            parquet.require_alike_types(self.connection, self.files)
            added = self._partitions()
            rows = parquet.all_parts(self.files, len(self.headings), list(added.values()))
            self.connection.execute(f"CREATE VIEW cells AS {rows}")
            self.headings = [*self.headings, *added]
            if any(kind.id == "bigint" for kind in self.connection.table("cells").types):
                self._ticks = parquet.microseconds_per_tick(self.files)

    def _load_text(self) -> None:
        added, first = dict[str, list[str | None]](), 0
        for at, path in enumerate(self.files):
            with self.reading(path):
                copy = self.workspace.folder / "plain.csv"
                file = CsvFile(self.connection, path, self.options, copy)
                self._take_header(path, file.names)
                self.separator = file.separator
                if not at:
                    added = self._partitions()
                    columns = (f"c{at} VARCHAR" for at in range(len(self.headings) + len(added)))
                    self.connection.execute(f"CREATE TABLE cells ({', '.join(columns)})")
                beside = [str(duckdb.ConstantExpression(values[at])) for values in added.values()]
                file.copy_into("cells", beside)
                first = self._tidy(first)
        self.headings = [*self.headings, *added]

    def _tidy(self, first: int) -> int:
        """Deletes what is no customer, from this row id on. Returns the next part's first."""
        every_cell = ", ".join(f"c{at}" for at in range(len(self.headings)))
        # Two stray quotes make one cell of all the lines between them, which is still valid CSV.
        n_separators = f"len(string_split(line, {duckdb.ConstantExpression(self.separator)})) - 1"
        holds_rows = (
            f"contains(line, chr(10)) AND {n_separators} >= {max(len(self.headings) - 1, 1)}"
        )
        ((n_empty, merged, last),) = self.fetch(
            f"SELECT count_if(trim(line) = ''), min(line[:60]) FILTER ({holds_rows}), max(id) "
            f"FROM (SELECT rowid AS id, concat({every_cell}) AS line FROM cells WHERE rowid >= "
            f"{first})"
        )
        if merged:
            warn(
                f"a quoted cell of {self.source} spans lines that look like rows, near {merged!r}. "
                "If they are rows, they were not read; remove the stray quotes around them"
            )
        if n_empty:
            self.n_empty_rows += n_empty
            self.fetch(
                f"DELETE FROM cells WHERE rowid >= {first} AND trim(concat({every_cell})) = ''"
            )
        for number, held in list(
            stray_rows(self.connection, "cells", first, len(self.headings), self.marks)
        ):
            self.fetch(f"DELETE FROM cells WHERE rowid = {number}")
            self.stray_rows.append(held)
        return first if last is None else int(last) + 1

    def _take_header(self, path: Path, names: list[str]) -> None:
        if not self.headings:
            self.headings = names
            self.workspace.make_room_for(len(names))
        if list(map(_key, names)) != list(map(_key, self.headings)):
            raise ValueError(
                f"{path} has other columns than {self.files[0]}; give every part the same "
                "columns in the same order, or pick some parts with a glob"
            )


def _select(columns: Mapping[Any, str]) -> str:
    numbered = (f"{column} AS v{at}" for at, column in enumerate(columns.values()))
    return f"SELECT {', '.join(numbered)} FROM cells"


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()
