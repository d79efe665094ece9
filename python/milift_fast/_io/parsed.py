"""Numbers that were parsed from text, kept on disk so that no stage parses them again."""

import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array
from .table import RawTable
from .workspace import batch_rows

_CELL_BYTES = 8


class ParsedColumn(NamedTuple):
    """One column's float64 values, which lie end to end in a file.

    Attributes:
        n_null: Cells for which the SQL gave null. They are stored as NaN.
        n_numbers: Cells that are not NaN.
    """

    file: Path
    first_byte: int
    n_null: int
    n_numbers: int

    def read(self, span: range) -> Array:
        offset = self.first_byte + _CELL_BYTES * span.start
        return np.fromfile(self.file, np.float64, len(span), offset=offset)


def parse(
    table: RawTable, expressions: Sequence[str], read: Callable[[Any], Array] | None = None
) -> list[ParsedColumn]:
    """Evaluates some SQL for every row, in one pass. It gives numbers, or Arrow cells to `read`."""
    if not expressions:
        return []
    path = table.workspace.folder / f"{uuid.uuid4()}.numbers"
    first_bytes = [_CELL_BYTES * table.n_rows * place for place in range(len(expressions))]
    n_null = [0] * len(expressions)
    n_numbers = [0] * len(expressions)
    selected = expressions if read else [f"({sql})::DOUBLE" for sql in expressions]
    query = f"SELECT {', '.join(selected)} FROM cells"
    n_done = 0
    with table.reading(), path.open("wb") as file:
        for batch in table.workspace.batches(query, batch_rows(len(expressions), scale=2)):
            for place, cells in enumerate(batch.columns):
                values = read(cells) if read else cells.to_numpy(zero_copy_only=False)
                n_null[place] += cells.null_count
                n_numbers[place] += len(values) - int(np.isnan(values).sum())
                file.seek(first_bytes[place] + _CELL_BYTES * n_done)
                file.write(values.data)
            n_done += batch.num_rows
    counts = zip(first_bytes, n_null, n_numbers, strict=True)
    return [ParsedColumn(path, *of_column) for of_column in counts]
