"""A text table or a sheet, copied as UTF-8 from its header on, for DuckDB to read strictly."""

import codecs
import gzip
import itertools
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import duckdb

from .._inputs import require_choice, whole_number
from .._messages import UsageError, option
from .layout import layout_of
from .paths import for_duckdb, is_gzip, is_workbook
from .workbook import sheet_as_text
from .workspace import Workspace

MAX_COLUMNS = 2_000
_MAX_LINE_BYTES = 2_000_000
_HEAD_LINES = 60
_SPACES_ALONE = re.compile("\n +(?=\n|$)")
_TOO_LONG = f"a line is past the limit of {_MAX_LINE_BYTES:,} bytes; shorten it, or close its quote"


class TextOptions(NamedTuple):
    """How to read a text table or a sheet. Messages advise an option only if `is_settable`."""

    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    skip: int | None = None
    is_settable: bool = False

    def checked(self) -> "TextOptions":
        """The options as a user gave them, with what they imply filled in."""
        separator = "\t" if self.separator in ("tab", "\\t") else self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise UsageError(
                f"{option('separator')} is {separator!r}; give one character, or the word tab"
            )
        if self.decimal is not None:
            require_choice("decimal", self.decimal, (".", ","))
        if self.thousands is not None:
            require_choice("thousands", self.thousands, (",", ".", " ", "'"))
        decimal = {".": ",", ",": self.decimal or "."}.get(self.thousands or "", self.decimal)
        if decimal and decimal == self.thousands:
            raise UsageError(
                f"{option('decimal')} and {option('thousands')} are the same mark; change one"
            )
        try:
            "text".encode(self.encoding)
        except (LookupError, ValueError):
            raise UsageError(
                f"{self.encoding!r} is no encoding of text; try cp1252 or utf-16"
            ) from None
        if self.skip is not None:
            whole_number("skip", self.skip, 0, 10**6)
        return self._replace(separator=separator, decimal=decimal, is_settable=True)

    def or_pass(self, advice: str) -> str:
        return f", or pass {advice}" if self.is_settable else ""


class CsvFile:
    """Its cells are the text columns c0, c1 and so on, whose headings are `names`."""

    def __init__(self, workspace: Workspace, path: Path, options: TextOptions) -> None:
        self._workspace = workspace
        self._path = path
        self._options = options
        self._copy = copy = workspace.folder / "plain.csv"
        self.has_quotes = False
        try:
            with self._opened() as text, copy.open("w", encoding="utf-8", newline="") as plain:
                for lines in self._from_the_header(text):
                    self.has_quotes |= '"' in lines
                    plain.write(lines)
        except UnicodeError as error:
            raise self._not_text() from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self._refusal(f"{error}; export it again") from error
        self.names = [name or "" for name in self._read(self._header, header=False)]

    def store(self, view: str, beside: list[str]) -> None:
        """Makes a view of the rows. `beside` is SQL for more columns."""
        added = (f"{sql}::VARCHAR AS c{place}" for place, sql in enumerate(beside, self._width))
        selected = ", ".join(["*", *added])

        def stored(rows: str) -> None:
            query = f"SELECT {selected} FROM {rows}"
            self._workspace.store_rows(view, query, self._width + len(beside))

        self._read(stored, header=True)
        self._copy.unlink()

    def _header(self, rows: str) -> Any:
        return self._workspace.connection.execute(f"FROM {rows} LIMIT 1").fetchall()[0]

    def _read(self, reader: Callable[[str], Any], *, header: bool) -> Any:
        """Gives the reader SQL for this file's rows."""
        columns = {f"c{position}": "VARCHAR" for position in range(self._width)}
        path, separator = map(duckdb.ConstantExpression, (for_duckdb(self._copy), self.separator))
        faults = []
        for escape in '"\\':  # Spark writes a quote inside a cell as \"
            rows = (
                f"read_csv({path}, sep = {separator}, columns = {columns}, header = {header}, "
                f"escape = '{escape}', quote = '\"', comment = '', strict_mode = true, "
                "auto_detect = false, hive_partitioning = false, "
                f"max_line_size = {_MAX_LINE_BYTES}, buffer_size = {2 * _MAX_LINE_BYTES})"
            )
            try:
                return reader(rows)
            except duckdb.InvalidInputException as error:
                faults.append(self._fault(str(error)))
        raise self._refusal(max(faults, key=lambda fault: fault[0])[1])

    def _opened(self) -> TextIO:
        if is_workbook(self._path):
            return sheet_as_text(self._path, self._options.sheet, self._options.decimal or ".")
        opener = gzip.open if is_gzip(self._path) else open
        encoding = self._options.encoding
        start = self._start()
        if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            encoding = "utf-32"
        elif start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        elif encoding == "utf-16":
            encoding = "utf-16-le"  # which needs no mark
        return opener(self._path, "rt", encoding=encoding)

    def _start(self) -> bytes:
        with (gzip.open if is_gzip(self._path) else open)(self._path, "rb") as file:
            return file.read(1_000)

    def _from_the_header(self, text: TextIO) -> Iterator[str]:
        lines = iter(lambda: text.readline(_MAX_LINE_BYTES), "")
        self._n_above = n_skipped = self._options.skip or 0
        head = list(itertools.islice(lines, n_skipped, n_skipped + _HEAD_LINES))
        if "".join(head).count("\0") > _HEAD_LINES / 10:
            raise self._not_text()
        if any(len(line) >= _MAX_LINE_BYTES for line in head):
            raise self._refusal(_TOO_LONG)
        head = [line.removeprefix("\ufeff") for line in head]
        self._find_the_header("".join(head))
        yield _SPACES_ALONE.sub("\n", "".join(head[self._n_above - n_skipped :]))
        while some := text.read(2**20) + text.readline(_MAX_LINE_BYTES):
            yield _SPACES_ALONE.sub("\n", "\n" + some)[1:] if " " in some else some

    def _find_the_header(self, head: str) -> None:
        if not head.strip():
            raise ValueError(f"{self._path} is empty; check the export")
        given = "," if is_workbook(self._path) else self._options.separator
        if not (layout := layout_of(head, given, self._options.skip is None)):
            flags = self._options.or_pass(f"{option('skip')} and {option('separator')}")
            raise self._refusal(f"its header is unclear; remove the lines above it{flags}")
        require_few_columns(self._path, layout.width)
        self.separator, self._width = layout.separator, layout.width
        self._n_above += layout.n_title_lines

    def _fault(self, message: str) -> tuple[int, str]:
        """Its line, and its cause and remedy. DuckDB quotes the line, which may hold any words."""
        number = int(found[1]) if (found := re.search(r"CSV Error on Line: (\d+)", message)) else 0
        line = f"line {number + self._n_above}" if number else "a line"
        if counts := re.search(r"^Expected Number of Columns: (\d+) Found: (\d+)", message, re.M):
            return number, (
                f"{line} has {'more' if int(counts[2]) > int(counts[1]) else 'fewer'} cells than "
                f"the header's {counts[1]}; every row needs the same number, so fix or remove it"
                + self._options.or_pass(f"{option('skip')} if the header is further down")
            )
        if re.search("^Maximum line size", message, re.M):
            return number, _TOO_LONG
        return (
            number,
            f"{line} has a quote that is not closed; close it, and double any quote inside a cell",
        )

    def _not_text(self) -> ValueError:
        start = self._start()
        is_wide = b"\n\0" in start and start.count(0) > len(start) / 3
        if 0 in start and not is_wide:
            return self._refusal(
                "it is a binary file; save it as CSV, or as Parquet named .parquet"
            )
        likely = (
            "utf-16"
            if is_wide
            else "cp1252, which Excel writes on Windows in Western Europe and the Americas"
        )
        flag = self._options.or_pass(f"its {option('encoding')}, such as {likely}")
        return self._refusal(f"it is not {self._options.encoding} text; save it as CSV UTF-8{flag}")

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self._path} cannot be read: {reason}")


def require_few_columns(path: Path | str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"{path} has {n_columns:,} columns, past the limit of {MAX_COLUMNS:,}; export fewer"
        )
