"""Writes a table's rows as they came, with new columns beside them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from .._files import replacing
from . import cells
from .paths import is_gzip, is_parquet
from .table import FileTable

_FORMULA = r"^[\t\r]|^\s*[-+=@]\s*\S"
_NUMBER = r"\s*[-+][.,]?\d[\d.,]*([eE][-+]?\d+)?%?\s*"


def write_rows(table: FileTable, added: Mapping[str, str], path: Path, which: str = "") -> None:
    """Writes the table beside the workspace's table `added`, which has as many rows.

    `added` gives the new headings and their columns. `which` is SQL that picks and orders rows.
    """
    source, new = f"cells POSITIONAL JOIN added {which}", list(added.values())
    old, headings = [f"c{at}" for at in range(len(table.headings))], [*table.headings, *added]

    def write(partial: Path) -> None:
        if is_parquet(path):
            _write_parquet(table, [*old, *new], source, headings, partial)
        else:
            _write_text(table, old, new, source, headings, partial, path)

    with replacing(path) as partial:
        try:
            table.workspace.interruptibly(lambda: write(partial))
        except duckdb.Error as error:
            is_halted = isinstance(error, duckdb.InterruptException | duckdb.OutOfMemoryException)
            if is_halted or table.damaged_part():
                with table.reading(table.source):
                    raise
            raise OSError(f"{path} was not written ({str(error).splitlines()[0]})") from error


def text_list(labels: Sequence[Any]) -> str:
    return f"[{', '.join(str(duckdb.ConstantExpression(str(label))) for label in labels)}]"


def _write_parquet(
    table: FileTable, columns: list[str], source: str, headings: list[str], partial: Path
) -> None:
    # Parquet needs a name for every column.
    names = [
        heading if heading.strip() else f"Unnamed: {at}" for at, heading in enumerate(headings)
    ]
    named = (f"{column} AS {_quoted(name)}" for column, name in zip(columns, names, strict=True))
    table.connection.sql(f"SELECT {', '.join(named)} FROM {source}").write_parquet(str(partial))


def _write_text(
    table: FileTable,
    old: list[str],
    new: list[str],
    source: str,
    headings: list[str],
    partial: Path,
    path: Path,
) -> None:
    mark = "." if is_parquet(table.files[0]) else table.options.decimal
    columns = [
        f"{cell}::VARCHAR" if cells.native_kind(kind) else _as_text(f"{cell}::VARCHAR")
        for cell, kind in zip(old, table.types, strict=True)
    ]
    for cell, kind in zip(
        new, table.connection.table("added").project(", ".join(new)).types, strict=True
    ):
        columns.append(
            _as_text(cell) if kind.id == "varchar" else f"replace({cell}::VARCHAR, '.', '{mark}')"
        )
    # The header is written as a row, since SQL would rename blank or repeated headings.
    header = ", ".join(_as_text(f"nullif(${at + 1}, '')") for at in range(len(headings)))
    table.connection.execute(f"CREATE OR REPLACE TABLE header AS SELECT {header}", headings)
    lines = table.connection.sql(
        f"FROM header UNION ALL (SELECT {', '.join(columns)} FROM {source})"
    )
    separator = (
        "\t"
        if path.name.lower().removesuffix(".gz").endswith(".tsv")
        else table.separator.replace("\t", ",")
    )
    lines.write_csv(
        str(partial), header=False, sep=separator, compression="gzip" if is_gzip(path) else "none"
    )


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    runs = f"regexp_matches({cell}, '{_FORMULA}') AND NOT regexp_full_match({cell}, '{_NUMBER}')"
    return f"CASE WHEN {runs} THEN '''' || {cell} ELSE {cell} END"


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
