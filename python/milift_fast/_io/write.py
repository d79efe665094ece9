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
# A number or a phone number can call no function, and read no other cell.
_HARMLESS = r"\s*([-+][.,]?\d[\d.,]*([eE][-+]?\d+)?%?|\+[\d(][\d\pZ()./-]*\d)\s*"


def write_rows(
    table: FileTable, added: Mapping[str, str], path: Path, where: str = "true", order: str = ""
) -> int:
    """Writes the table beside the workspace's table `added`, which has as many rows.

    `added` gives the new headings and their columns. `where` and `order` are SQL.
    Returns how many cells gained an apostrophe.
    """
    rows, new = f"cells POSITIONAL JOIN added WHERE {where}", list(added.values())
    source = f"{rows} ORDER BY {order}" if order else rows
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
    return 0 if is_parquet(path) else _n_formulas(table, new, rows, headings)


def _n_formulas(table: FileTable, new: list[str], rows: str, headings: list[str]) -> int:
    texts = [f"c{at}" for at, kind in enumerate(table.types) if not cells.native_kind(kind)]
    texts += [cell for cell in new if _is_text(table, cell)]
    in_header = f"SELECT count_if({_runs('name')}) FROM unnest(?) AS header(name)"
    count = table.connection.execute(in_header, [headings]).fetchall()[0][0]
    if texts:
        in_a_row = ", ".join(f"{cell}::VARCHAR" for cell in texts)
        each = f"SELECT unnest([{in_a_row}]) AS cell FROM {rows}"
        count += table.fetch(f"SELECT count(*) FROM ({each}) WHERE {_runs('cell')}")[0][0]
    return int(count)


def _is_text(table: FileTable, new: str) -> bool:
    return table.connection.table("added").project(new).types[0].id == "varchar"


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
    ] + [
        _as_text(cell) if _is_text(table, cell) else f"replace({cell}::VARCHAR, '.', '{mark}')"
        for cell in new
    ]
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
    return f"CASE WHEN {_runs(cell)} THEN '''' || {cell} ELSE {cell} END"


def _runs(cell: str) -> str:
    return f"regexp_matches({cell}, '{_FORMULA}') AND NOT regexp_full_match({cell}, '{_HARMLESS}')"


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
