"""Opens a text table as DuckDB sees it, and refuses what DuckDB would misread or skip."""

import re
import statistics
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from .paths import for_duckdb, is_gzip

MAX_COLUMNS = 2_000
_MAX_LINE_BYTES = 2_000_000
_MAX_TITLE_LINES = 10
_SEPARATORS = ",;\t|"
# Left to guess these, DuckDB may drop rows that start with #, or take ' for a quote.
_DIALECT = {"quote": '"', "escape": '"', "comment": "", "strict_mode": True}


class CsvOptions(NamedTuple):
    """`None` leaves it to DuckDB. Without `has_flags`, messages name no command-line flag."""

    separator: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"
    skip: int | None = None
    has_flags: bool = False

    def or_pass(self, flag: str) -> str:
        return f", or pass {flag}" if self.has_flags else ""


class CsvFile:
    """Its cells are the text columns c0, c1 and so on, whose headings are `names`."""

    def __init__(self, connection: DuckDBPyConnection, path: Path, options: CsvOptions) -> None:
        self._connection, self._path, self._options = connection, path, options
        self._shape = self._layout(self._head())
        self.separator = self._shape[0]
        (header,) = self._read("FROM {} LIMIT 1", *self._shape, header=False)
        self.names = [name or "" for name in header]

    def copy_into(self, table: str, *, is_first: bool) -> None:
        start = f"CREATE TABLE {table} AS" if is_first else f"INSERT INTO {table}"
        self._read(start + " FROM {}", *self._shape)

    def _head(self) -> list[str]:
        whole = {"sep": "\x1f", "quote": "", "escape": "", "strict_mode": False, "header": False}
        n_skipped = self._options.skip or 0
        query = f"FROM {{}} LIMIT {n_skipped + 3 * _MAX_TITLE_LINES}"
        lines = self._run(
            query, "read_csv", auto_detect=False, columns={"line": "VARCHAR"}, **whole
        )
        # Quoted text holds no separators that count.
        head = [re.sub('"[^"]*"', "text", line or "") for (line,) in lines]
        if not any(line.strip() for line in head[n_skipped:]):
            raise ValueError(f"{self._path} is empty; check the export")
        return head

    def _layout(self, head: list[str]) -> tuple[str, int, int]:
        """The separator, the lines above the header, and the number of columns."""
        given, lines = self._options, [line for line in head if line.strip()]
        likely = given.separator or max(_SEPARATORS, key="".join(head).count)
        likely_width = statistics.median_high(line.count(likely) for line in lines) + 1
        require_few_columns(self._path, likely_width)  # the sniffer takes seconds over thousands
        try:
            separator, skip, width = self._sniff()
        except duckdb.InvalidInputException:
            self._raise_at_a_ragged_line(head, likely, likely_width)
            raise
        if given.skip is None:
            # A spreadsheet pads its title and its empty rows to the table's width.
            title = f"[^{separator}]*" if width > 2 else ""
            padded = re.compile(f"{title}[{separator} ]*")
            while width > 1 and skip + 1 < len(head) and padded.fullmatch(head[skip]):
                skip += 1
        skipped_rows = given.skip is None and (
            skip > _MAX_TITLE_LINES
            or any(
                line.count(separator) >= width / 2
                for line in head[:skip]
                if line.strip(separator + " ").count(separator)
            )
        )
        if skipped_rows or (width == 1 and likely_width > 1):
            self._raise_at_a_ragged_line(head, likely, likely_width)
            raise ValueError(
                f"{self._path} has lines of different widths, so its header is unclear; remove "
                f"the lines above the header{given.or_pass('--skip N and --separator')}"
            )
        return separator, skip, width

    def _sniff(self) -> tuple[str, int, int]:
        given = {"sep": self._options.separator, "skip": self._options.skip}
        options = {name: value for name, value in given.items() if value is not None}
        query = "SELECT Delimiter, SkipRows, len(Columns) FROM {}"
        (found,) = self._run(
            query, "sniff_csv", header=True, all_varchar=True, **options, **_DIALECT
        )
        return tuple(found)

    def _raise_at_a_ragged_line(self, head: list[str], separator: str, width: int) -> None:
        """One such line defeats the sniffer. Told what to expect, DuckDB says which it is."""
        skip = self._options.skip
        if skip is None:
            skip = next(at for at, line in enumerate(head) if line.count(separator) >= width // 2)
        self._read("SELECT count(*) FROM {}", separator, skip, head[skip].count(separator) + 1)

    def _read(
        self, query: str, separator: str, skip: int, width: int, *, header: bool = True
    ) -> list[Any]:
        columns = {f"c{position}": "VARCHAR" for position in range(width)}
        layout = {"sep": separator, "skip": skip, "columns": columns, "header": header}
        return self._run(query, "read_csv", auto_detect=False, **layout, **_DIALECT)

    def _run(self, query: str, function: str, **options: Any) -> list[Any]:
        """Runs the query with a call of the function on this file in place of its braces."""
        options |= {
            "encoding": self._options.encoding,
            "compression": "gzip" if is_gzip(self._path) else "none",
            "max_line_size": _MAX_LINE_BYTES,
            "hive_partitioning": False,
        }
        call = f"{function}(?, {', '.join(f'{name} = ?' for name in options)})"
        values = [for_duckdb(self._path), *options.values()]
        return self._connection.execute(query.format(call), values).fetchall()


def require_few_columns(path: Path, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"{path} has {n_columns:,} columns, past the limit of {MAX_COLUMNS:,}; export fewer"
        )


def explained(error: duckdb.Error, options: CsvOptions) -> str:
    """The cause and the remedy, without DuckDB's advice on options of its own."""
    text = str(error)
    line = f"line {found[1]}" if (found := re.search(r"on Line: (\d+)", text)) else "a line"
    if "unicode" in text or "encoded" in text:
        flag = options.or_pass("--encoding latin-1 or utf-16")
        return f"{line} is not {options.encoding} text; save the file as CSV UTF-8{flag}"
    if "Maximum line size" in text:
        return (
            f"a line is past the limit of {_MAX_LINE_BYTES:,} bytes; shorten it, or close its quote"
        )
    if cells := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", text):
        return (
            f"{line} has {'more' if int(cells[2]) > int(cells[1]) else 'fewer'} cells than the "
            f"header's {cells[1]}, or holds only spaces; every row needs the same number, so fix "
            f"or remove it{options.or_pass('--skip N if the header is further down')}"
        )
    if "unterminated quote" in text:
        return (
            f"{line} has a quote that is not closed; close it, and double any quote inside a cell"
        )
    if "sniffing" in text or "state machine" in text:
        return (
            "its layout is unclear; remove any quotes above the header, and give every row the "
            "same number of cells and the same line ending"
            + options.or_pass("--separator, --skip or --encoding")
        )
    reason = " ".join(text.partition("Possible")[0].partition("LINE 1")[0].split())[:300]
    return f"{reason}; it must be a whole Parquet file, or CSV with a header"
