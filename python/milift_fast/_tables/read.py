"""Reads a CSV or Parquet file whose columns are known."""

import contextlib
import glob
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    path: Path, *, numbers: Sequence[str] = (), text: Sequence[str] = (), rest: bool = False
) -> "pd.DataFrame":
    """The named columns, whatever their case or padding, and with `rest` all others too.

    One of the others is numeric if every value in the file is. Empty rows are left out.
    """
    with _opened(path) as cells:
        return _typed(cells, path, numbers, text, rest)


def column_names(path: Path) -> list[str]:
    with _opened(path) as cells:
        return [name.strip() for name in cells.columns]


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[duckdb.DuckDBPyRelation]:
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file; check the path")
    try:
        with duckdb.connect() as connection:
            connection.execute("SET enable_progress_bar = false")
            yield _cells(connection, path)
    except duckdb.Error as error:
        reason = " ".join(str(error).partition("Possible")[0].split())[:400]
        raise ValueError(
            f"{path} could not be read ({reason}); it must be Parquet, or UTF-8 CSV with a header "
            "and the same number of cells in every row"
        ) from error


def _cells(connection: duckdb.DuckDBPyConnection, path: Path) -> duckdb.DuckDBPyRelation:
    """Every cell as trimmed text, or null; DuckDB's own type guess can change values."""
    pattern = glob.escape(str(path))
    if path.suffix.lower() == ".parquet":
        source = connection.read_parquet(pattern)
    else:
        source = connection.read_csv(pattern, all_varchar=True, header=True)
    cells = source.project("nullif(trim(COLUMNS(*)::VARCHAR), '') AS \"\\0\"")
    return cells.filter(" OR ".join(f"{_quoted(name)} IS NOT NULL" for name in cells.columns))


def _typed(
    cells: duckdb.DuckDBPyRelation,
    path: Path,
    numbers: Sequence[str],
    text: Sequence[str],
    rest: bool,
) -> "pd.DataFrame":
    wanted = {name.lower(): name for name in (*numbers, *text)}
    names = {found: wanted.get(found.strip().lower(), found) for found in cells.columns}
    if absent := [name for name in wanted.values() if name not in names.values()]:
        header = textwrap.shorten(", ".join(repr(name[:60]) for name in cells.columns), 200)
        if len(cells.columns) == 1:
            raise ValueError(
                f"{path} reads as the single column {header}. A line with too few or too many "
                "cells, even one of only spaces, hides the separator; fix or remove that line"
            )
        raise ValueError(
            f"{path} has no column {absent[0]!r}; its header reads as {header}. Check "
            "that this is the right file, and that every row has as many cells as the header"
        )
    names = {found: name for found, name in names.items() if rest or name.lower() in wanted}
    if len(set(names.values())) < len(names):
        raise ValueError(f"{path} has two columns of one name in {list(names)}; remove one")

    candidates = [found for found, name in names.items() if name not in text]
    first_non_numbers = cells.aggregate(
        ", ".join(
            f"any_value({cell}) FILTER (try_cast({cell} AS DOUBLE) IS NULL)"
            for cell in map(_quoted, candidates)
        )
    ).fetchall()[0]
    numeric = set()
    for found, non_number in zip(candidates, first_non_numbers, strict=True):
        if non_number is None:
            numeric.add(found)
        elif names[found] in numbers:
            raise ValueError(
                f"column {found!r} of {path} holds {non_number!r}, which is not a number; write "
                "numbers as 1234.5, with no units or thousands separators"
            )
    columns = (
        f"{_quoted(found)}{'::DOUBLE' if found in numeric else ''} AS {_quoted(name)}"
        for found, name in names.items()
    )
    return cells.project(", ".join(columns)).df()


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
