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
from . import parquet
from .csv import CsvFile, CsvOptions, explained, require_few_columns
from .paths import files_of, is_parquet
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
    """

    def __init__(
        self, source: Path, options: CsvOptions | None = None, memory: int | None = None
    ) -> None:
        self.source, self.options, self.files = source, options or CsvOptions(), files_of(source)
        self.workspace = Workspace(memory)
        self.connection = self.workspace.connection
        self.separator, self.n_empty_rows, self.headings = ",", 0, list[str]()
        if is_parquet(self.files[0]):
            self._open_parquet()
        else:
            self._load_text()
        self.types = [kind.id for kind in self.connection.table("cells").types]
        self._positions = _positions(self.headings, self.files[0])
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

    def frames(self, columns: Mapping[Any, str]) -> Iterator["pd.DataFrame"]:
        """Batches of these SQL expressions, under these names, indexed by row number."""
        start = 0
        with self.reading(self.source):
            for frame in self.workspace.frames(_select(columns)):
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
            if "No space left" in str(error):
                raise OSError("a disk is full; free some space, or move TMPDIR") from error
            path = (path == self.source and self.damaged_part()) or path
            raise ValueError(f"{path} cannot be read: {explained(error, self.options)}") from error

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
        raise ValueError(f"{self.source} has no column {name!r}; {advice}")

    def _open_parquet(self) -> None:
        for path in self.files:
            with self.reading(path):
                names = parquet.one_part(self.connection, path).columns
            require_few_columns(path, len(names))
            self._take_header(path, names)
        with self.reading(self.source):
            parquet.require_alike_types(self.connection, self.files)
            parts = parquet.all_parts(self.connection, self.source, self.files)
            self.headings = parts.columns
            numbered = ", ".join(f"#{at + 1} AS c{at}" for at in range(len(self.headings)))
            parts.project(numbered).create_view("cells")

    def _load_text(self) -> None:
        for path in self.files:
            with self.reading(path):
                file = CsvFile(self.connection, path, self.options)
                self._take_header(path, file.names)
                file.copy_into("lines", is_first=path == self.files[0])
            self.separator = file.separator
        every_cell = ", ".join(f"c{at}" for at in range(len(self.headings)))
        filled = f"trim(concat({every_cell})) <> ''"
        # Two stray quotes make one cell of all the lines between them, which is still valid CSV.
        n_separators = f"len(string_split(line, {duckdb.ConstantExpression(self.separator)})) - 1"
        holds_rows = (
            f"contains(line, chr(10)) AND {n_separators} >= {max(len(self.headings) - 1, 1)}"
        )
        ((self.n_empty_rows, merged),) = self.fetch(
            f"SELECT count_if(trim(line) = ''), min(line[:60]) FILTER ({holds_rows}) "
            f"FROM (SELECT concat({every_cell}) AS line FROM lines)"
        )
        if merged:
            warn(
                f"a quoted cell of {self.source} spans lines that look like rows, near {merged!r}. "
                "If they are rows, they were not read; remove the stray quotes around them"
            )
        where = f"WHERE {filled}" if self.n_empty_rows else ""
        self.connection.execute(f"CREATE VIEW cells AS FROM lines {where}")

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


def _positions(headings: list[str], path: Path) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, heading in enumerate(headings):
        if _NAMELESS.fullmatch(heading.strip()):
            continue
        if positions.setdefault(_key(heading), position) != position:
            raise ValueError(f"{path} has two columns named {heading.strip()!r}; rename one")
    return positions
