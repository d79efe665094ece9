"""pandas' index, which names a table's rows although it is none of its columns."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._inputs import Array

if TYPE_CHECKING:
    import pyarrow as pa

UNNAMED = "index"  # as `reset_index` heads it


class StoredRange(NamedTuple):
    """A range index, which Arrow and Parquet keep in their metadata alone."""

    name: str | None
    numbers: range

    @property
    def only_counts_rows(self) -> bool:
        return self.name is None and self.numbers == range(len(self.numbers))

    def pieces(self, n_rows: int) -> Iterator[Array]:
        for first in range(0, len(self.numbers), n_rows):
            piece = self.numbers[first : first + n_rows]
            yield np.arange(piece.start, piece.stop, piece.step)


def stored_range(schema: "pa.Schema", n_rows: int) -> StoredRange | None:
    """`None` too if rows were taken away since, which leaves the metadata as it was."""
    for level in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(level, dict) and level.get("kind") == "range":
            numbers = range(level["start"], level["stop"], level["step"])
            name = None if level["name"] is None else str(level["name"])
            return StoredRange(name, numbers) if len(numbers) == n_rows else None
    return None


def ranges_in_parquet(files: list[Path]) -> list[StoredRange]:
    """That of each part, if all have one under the same name, and they do more than count rows."""
    import pyarrow.parquet as pq

    ranges = []
    for metadata in map(pq.read_metadata, files):
        found = stored_range(metadata.schema.to_arrow_schema(), metadata.num_rows)
        if found is None:
            return []
        ranges.append(found)
    is_alike = all(one.name == other.name for one, other in itertools.pairwise(ranges))
    return ranges if is_alike and not all(found.only_counts_rows for found in ranges) else []


def index_levels(frame: Any) -> dict[str, Any]:
    """The levels of a pandas frame's index by heading, unless it only counts the rows."""
    index = frame.index
    is_unnamed_number = index.names == [None] and index.dtype.kind == "i"
    if is_unnamed_number and np.array_equal(index, np.arange(len(index))):
        return {}
    levels = {}
    for place, name in enumerate(index.names):
        unnamed = UNNAMED if index.nlevels == 1 else f"level_{place}"
        levels[unnamed if name is None else str(name)] = index.get_level_values(place)
    return levels
