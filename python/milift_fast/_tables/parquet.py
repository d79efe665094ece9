"""Opens Parquet parts as one table, and finds the part that is to blame for a failure."""

import glob
import itertools
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from . import cells
from .paths import for_duckdb


def one_part(connection: DuckDBPyConnection, path: Path) -> DuckDBPyRelation:
    return connection.read_parquet(for_duckdb(path), hive_partitioning=False)


def all_parts(connection: DuckDBPyConnection, source: Path, files: list[Path]) -> DuckDBPyRelation:
    # Folders such as arm=treated hold a column, but those above the source do not.
    fixed = itertools.takewhile(lambda part: not glob.has_magic(part), source.absolute().parts)
    options: dict[str, Any] = {
        "hive_partitioning": not source.is_file() and "=" not in "".join(fixed),
        "union_by_name": True,
    }
    return connection.read_parquet([for_duckdb(path) for path in files], **options)


def require_alike_types(connection: DuckDBPyConnection, files: list[Path]) -> None:
    """DuckDB would turn a column into text if one part holds it so. Widths may differ."""
    kinds = [
        [cells.native_kind(kind.id) or "text" for kind in one_part(connection, path).types]
        for path in files
    ]
    for position, column in enumerate(zip(*kinds, strict=True)):
        if len(set(column)) == 1:
            continue
        # A column with no values has an arbitrary type.
        filled = [
            (path, kind)
            for path, kind in zip(files, column, strict=True)
            if one_part(connection, path).filter(f"#{position + 1} IS NOT NULL").limit(1).fetchall()
        ]
        for path, kind in filled:
            if kind != filled[0][1]:
                raise ValueError(
                    f"column {one_part(connection, path).columns[position]!r} holds {kind} in "
                    f"{path}, but {filled[0][1]} in {filled[0][0]}; export the parts alike"
                )


def first_damaged(connection: DuckDBPyConnection, files: list[Path]) -> Path | None:
    for path in files:
        try:
            one_part(connection, path).aggregate("max(hash(*COLUMNS(*)))").fetchall()
        except duckdb.Error:
            return path
    return None
