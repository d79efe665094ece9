"""Opens Parquet parts as one table, and finds the part that is to blame for a failure."""

import json
import re
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from . import cells
from .paths import for_duckdb

_TICKS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_DURATIONS = "interval day", "interval hour", "interval minute", "interval second"


def one_part(connection: DuckDBPyConnection, path: Path) -> DuckDBPyRelation:
    return connection.read_parquet(for_duckdb(path), hive_partitioning=False)


def all_parts(files: list[Path], n_columns: int, partitions: list[list[str | None]]) -> str:
    """SQL for the columns c0, c1 and so on, which end with those that folders hold."""
    paths = duckdb.ConstantExpression([for_duckdb(path) for path in files])
    names = ", ".join(f"c{at}" for at in range(n_columns))
    added = (
        f", ({duckdb.ConstantExpression(values)}::{_type_of(values)}[])[file_index::BIGINT + 1] "
        f"AS c{at}"
        for at, values in enumerate(partitions, n_columns)
    )
    parts = f"read_parquet({paths}, union_by_name = true, hive_partitioning = false)"
    return f"SELECT {names}{''.join(added)} FROM {parts} AS parts({names})"


def _type_of(values: list[str | None]) -> str:
    for name, pattern in (
        ("BIGINT", r"0|-?[1-9]\d{0,17}"),
        ("DATE", r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"),
    ):
        if all(re.fullmatch(pattern, own) for own in values if own is not None):
            return name
    return "VARCHAR"


def microseconds_per_tick(files: list[Path]) -> dict[int, float]:
    """By position, of Arrow's and Spark's durations, which DuckDB reads as bare counts."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    found = []
    for path in files:
        schema = pq.read_schema(path)
        kinds = enumerate(schema.types)
        found.append({at: _TICKS[kind.unit] for at, kind in kinds if pa.types.is_duration(kind)})
        of_spark = json.loads((schema.metadata or {}).get(_SPARK_SCHEMA, "{}"))
        for column in of_spark.get("fields", []):
            if str(column["type"]).startswith(_SPARK_DURATIONS) and column["name"] in schema.names:
                found[-1][schema.names.index(column["name"])] = _TICKS["us"]
        if found[-1] != found[0]:
            raise ValueError(
                f"{path} holds durations in other units than {files[0]}; export the parts alike"
            )
    return found[0]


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
