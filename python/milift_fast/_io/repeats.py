"""Finds the rows of a table that repeat an identifier. It holds none of them in memory."""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data import Column, Labels, Numbers
from .._inputs import Array
from . import cells
from .table import RawTable
from .workspace import batch_rows


class Repeats(NamedTuple):
    """Of one identifier.

    Attributes:
        n_copies: Rows that equal an earlier one in every named column.
        n_conflicts: Other rows that have an earlier one's identifier.
        rows_in_conflict: The numbers, from 1, of two such rows of one identifier.
    """

    n_copies: int = 0
    n_conflicts: int = 0
    rows_in_conflict: tuple[int, ...] = ()


class RepeatFinder:
    """Identifiers are known by heading, and may be columns or levels of an index.

    Attributes:
        is_copy: For each row, once any copy has been found. It lies on disk.
    """

    def __init__(self, table: RawTable) -> None:
        self._table = table
        self._cells = {name: table.cell(name) for name in table.names} | table.index_cells
        self.is_copy: Array | None = None

    def first_rows(self, headings: Sequence[str], n_rows: int) -> dict[str, Column]:
        """Enough of these columns to tell what they are, without parsing any."""
        selected = ", ".join(self._cells[heading] for heading in headings)
        table = self._table
        with table.reading():
            rows = table.connection.sql(f"SELECT {selected} FROM {table.with_index} LIMIT {n_rows}")
            kinds = [cells.native_kind(kind.id) for kind in rows.types]
            texts = rows.project(f"{cells.text('COLUMNS(*)')}").to_arrow_table().columns
        columns: dict[str, Column] = {}
        for heading, kind, text in zip(headings, kinds, texts, strict=True):
            labels = Labels.of(text.to_numpy(zero_copy_only=False))
            is_time = kind in ("dates", "durations")
            columns[heading] = Numbers(labels.codes * 1.0, "dates") if is_time else labels
        return columns

    def search(self, headings: Sequence[str]) -> Repeats:
        """The repeats of the identifier that these columns make together. A blank one is none."""
        table = self._table
        parts = [self._cells[heading] for heading in headings]
        is_present = " AND ".join(map(cells.is_present, parts))
        key = f"concat_ws(chr(0), {', '.join(map(cells.identifier, parts))})"
        table.workspace.make_room_for(len(table.headings), sorting=True)
        ((n_named, n_people),) = table.fetch(
            f"SELECT count(*), count(DISTINCT {key}) FROM {table.with_index} WHERE {is_present}"
        )
        if n_named == n_people:
            return Repeats()
        others = [table.cell(name) for name in table.names if table.cell(name) not in parts]
        contents = f"hash([{', '.join(['NULL', *map(cells.text, others)])}]::VARCHAR)"
        numbered = (
            f"(FROM (SELECT row_number() OVER () AS n, {key} AS key, {contents} AS contents, "
            f"{is_present} AS is_present FROM {table.with_index}) WHERE is_present)"
        )
        n_copies = self._mark_copies(numbered)
        if not (n_conflicts := n_named - n_people - n_copies):
            return Repeats(n_copies)
        (rows,) = table.fetch(
            f"SELECT min(n), max(n) FROM (SELECT key, min(n) AS n FROM {numbered} "
            "GROUP BY key, contents) GROUP BY key HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
        )
        return Repeats(n_copies, n_conflicts, rows)

    def _mark_copies(self, numbered: str) -> int:
        table = self._table
        query = (
            f"SELECT n - 1 FROM {numbered} "
            "QUALIFY row_number() OVER (PARTITION BY key, contents ORDER BY n) > 1"
        )
        n_copies = 0
        with table.reading():
            for batch in table.workspace.batches(query, batch_rows(1)):
                if self.is_copy is None:
                    path = table.workspace.folder / f"{uuid.uuid4()}.flags"
                    self.is_copy = np.memmap(path, bool, "w+", shape=table.n_rows)
                self.is_copy[batch.column(0).to_numpy()] = True
                n_copies += batch.num_rows
        return n_copies
