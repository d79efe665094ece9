"""A user's table. SQL knows its columns only as c0, c1 and so on, so their names stay text."""

import contextlib
import difflib
import re
import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import duckdb
import numpy as np

from .._inputs import Array
from . import cells
from .csv import CsvFile, CsvOptions, explained, require_few_columns
from .paths import files_of, for_duckdb, is_parquet

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["numbers", "dates", "durations", "text"]

_NAMELESS = re.compile(r"(Unnamed: \d+)?")
_MOST_CODES = 20


class FileTable:
    """One or more files as a table, whose columns are found whatever their case or padding.

    Attributes:
        headings: The header as it was written.
        names: The headings that are not blank, trimmed.
        n_empty_rows: How many rows of bare separators were left out.
    """

    def __init__(self, source: Path, options: CsvOptions | None = None) -> None:
        self.source, self.options, self.files = source, options or CsvOptions(), files_of(source)
        self._spill = tempfile.TemporaryDirectory(prefix="milift-")
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "temp_directory": self._spill.name,
        }
        self.connection = duckdb.connect(config=settings)
        self.connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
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

    def numbers(self, name: str, needed: Array | None = None) -> Array:
        """A column that must have a number in every row, or in those that are `needed`."""
        return self._complete(name, self._array(self._checked(name, "numbers")), needed)

    def flags(self, name: str, needed: Array | None = None) -> Array:
        """The same, where yes and no also stand for 1 and 0."""
        return self._complete(name, self._array(self._checked(name, "flags")), needed)

    def commonest(self, name: str, limit: int) -> list[tuple[str | None, int]]:
        """Values as trimmed text, each with its count."""
        counted = f"SELECT c{(at := self._position(name))}, count(*) AS n FROM cells GROUP BY ALL"
        query = f"SELECT {cells.text(f'c{at}')}, sum(n) FROM ({counted}) GROUP BY 1"
        return self.fetch(f"{query} ORDER BY 2 DESC, 1 LIMIT ?", [limit])

    def which_of(self, name: str, groups: Sequence[Sequence[str]]) -> Array:
        """For each row, the number of the group that holds its value, or -1."""
        cell = f"c{self._position(name)}"
        # Looked up once per distinct value, since turning every cell into text is slow.
        distinct = self.fetch(f"SELECT {cell}, {cells.text(cell)} FROM cells GROUP BY {cell}")
        found = [
            (at, raw) for raw, label in distinct for at, own in enumerate(groups) if label in own
        ]
        branches = " ".join(f"WHEN {cell} = ? THEN {at}" for at, _ in found)
        return self._array(f"(CASE {branches} ELSE -1 END)::TINYINT", [raw for _, raw in found])

    def kind(self, name: str) -> Kind:
        """What the column holds, judged from every row."""
        position = self._position(name)
        if native := cells.native_kind(self.types[position]):
            return native
        cell, decimal = f"c{position}", self.options.decimal
        n_values, n_numbers, n_dates, n_formatted, n_padded = self.fetch(
            f"SELECT count(*), count({cells.number(cell, decimal)}), count({cells.date(cell)}), "
            f"count_if({cells.is_formatted_number(cell)}), count_if({cells.is_zero_padded(cell)}) "
            f"FROM (SELECT DISTINCT {cell} FROM cells) WHERE {cells.is_present(cell)}"
        )[0]
        if not n_values:  # only empty cells, or only words such as NA
            return "numbers" if self.commonest(name, 2)[0] == (None, self.n_rows) else "text"
        if n_padded:
            return "text"
        # Stray words among numbers are a fault to report, unless they all look like codes.
        if n_values in (n_numbers, n_formatted) or n_formatted > max(n_values / 2, _MOST_CODES):
            return "numbers"
        return "dates" if n_dates == n_values else "text"

    def is_all_numbers(self, name: str) -> bool:
        cell = f"c{self._position(name)}"
        lost = f"{cells.is_present(cell)} AND {cells.number(cell, self.options.decimal)} IS NULL"
        return self.kind(name) == "numbers" and not self.fetch(f"FROM cells WHERE {lost} LIMIT 1")

    def frame(self, kinds: Mapping[str, Kind]) -> "pd.DataFrame":
        """These columns, under these names."""
        columns = ", ".join(self._checked(name, kind) for name, kind in kinds.items())
        with self.reading(self.source):
            frame = self.connection.sql(f"SELECT {columns} FROM cells").df()
        return frame.set_axis(list(kinds), axis=1)

    def fetch(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        with self.reading(self.source):
            return self.connection.execute(query, values).fetchall()

    @contextlib.contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            raise ValueError(f"{path} cannot be read: {explained(error, self.options)}") from error

    def _position(self, name: str) -> int:
        if name in self:
            return self._positions[_key(name)]
        if close := difflib.get_close_matches(_key(name), self._positions, 1):
            advice = f"did you mean {self.find(close[0])!r}?"
        else:
            header = textwrap.shorten(", ".join(repr(own[:60]) for own in self.names), 300)
            advice = f"its header reads as {header}. Check the name and the file"
        raise ValueError(f"{self.source} has no column {name!r}; {advice}")

    def _complete(self, name: str, values: Array, needed: Array | None) -> Array:
        lacking = ~np.isfinite(values) if needed is None else ~np.isfinite(values) & needed
        if lacking.any():
            raise ValueError(
                f"column {self.find(name)!r} of {self.source} has no finite number in data row "
                f"{np.argmax(lacking) + 1:,}; fill it in, with 0 if that is what it means, or "
                "remove the row"
            )
        return values

    def _array(self, expression: str, values: Sequence[Any] = ()) -> Array:
        with self.reading(self.source):
            query = f"SELECT {expression} AS wanted FROM cells"
            array: Any = self.connection.execute(query, values).fetchnumpy()["wanted"]
        return (
            np.ma.filled(array.astype(float), np.nan)
            if np.ma.is_masked(array)
            else np.asarray(array)
        )

    def _checked(self, name: str, kind: Kind | Literal["flags"]) -> str:
        """SQL for the column as this kind, once no value is seen to be lost that way."""
        position = self._position(name)
        cell, own_type = f"c{position}", self.types[position]
        if kind == "text":
            return cells.text(cell)
        if cells.native_kind(own_type) == ("numbers" if kind == "flags" else kind):
            return cells.native(cell, own_type)
        expression = cells.CONVERTERS[kind](cell, self.options.decimal)
        lost = f"{cells.is_present(cell)} AND {expression} IS NULL"
        for (value,) in self.fetch(f"SELECT {cells.text(cell)} FROM cells WHERE {lost} LIMIT 1"):
            advice = f"write numbers as 1234{self.options.decimal}5, with no units or grouping"
            if kind in ("dates", "durations"):
                advice = "write dates as 2024-12-31, and durations as 5 days"
            elif "," in value and self.options.decimal == ".":
                advice += self.options.or_pass("--decimal , if its comma is the decimal mark")
            elif kind == "flags":
                advice += "; yes, no, true and false also work"
            raise ValueError(
                f"column {self.find(name)!r} of {self.source} holds {value[:60]!r}, where "
                f"{'numbers' if kind == 'flags' else kind} belong; {advice}"
            )
        return expression

    def _open_parquet(self) -> None:
        # Folders such as arm=treated hold a column, but those above the source do not.
        options: dict[str, Any] = {
            "hive_partitioning": self.source.is_dir() and "=" not in str(self.source.absolute()),
            "union_by_name": True,
        }
        for path in self.files:
            with self.reading(path):
                names = self.connection.read_parquet(
                    for_duckdb(path), hive_partitioning=False
                ).columns
            require_few_columns(path, len(names))
            self._take_header(path, names)
        with self.reading(self.source):
            parts = self.connection.read_parquet(
                [for_duckdb(path) for path in self.files], **options
            )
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
        (self.n_empty_rows,) = self.fetch(f"SELECT count(*) FROM lines WHERE NOT {filled}")[0]
        where = f"WHERE {filled}" if self.n_empty_rows else ""
        self.connection.execute(f"CREATE VIEW cells AS FROM lines {where}")

    def _take_header(self, path: Path, names: list[str]) -> None:
        self.headings = self.headings or names
        if list(map(_key, names)) != list(map(_key, self.headings)):
            raise ValueError(
                f"{path} has other columns than {self.files[0]}; give every part the same "
                "columns in the same order, or pick some parts with a glob"
            )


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
