"""Columns of a table in which amounts or dates are written as for people, such as `$1,150.50`."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._data import Notation, WrittenColumn, WrittenKind, likely_kind, written_values
from .._inputs import Array
from .._messages import option
from . import cells
from .parsed import ParsedColumn, parse
from .table import RawTable
from .workspace import batch_rows

if TYPE_CHECKING:
    import pyarrow as pa

_GLANCED_CELLS = 200


class WrittenCells(NamedTuple):
    """`notation` is `None` if it made no difference to any cell."""

    values: ParsedColumn
    notation: Notation | None


def written_kind(table: RawTable, name: str) -> WrittenKind | None:
    """What a column holds, if it is such a one."""
    cell = table.cell(name)
    first = table.fetch(
        f"SELECT {cells.text(cell)} FROM cells WHERE {cells.is_present(cell)} "
        f"LIMIT {_GLANCED_CELLS}"
    )
    kind = likely_kind([text for (text,) in first])
    return kind if kind and surveyed(table, name, kind, "true").is_of_kind else None


def surveyed(table: RawTable, name: str, kind: WrittenKind, counts: str) -> WrittenColumn:
    """Of the rows for which the SQL `counts` holds."""
    written = WrittenColumn(kind)
    cell = table.cell(name)
    counted = f"{counts} AND {cells.is_present(cell)}"
    query = f"SELECT DISTINCT {cells.text(cell)} FROM cells WHERE {counted}"
    with table.reading():
        for batch in table.workspace.batches(query, batch_rows(8)):
            written.add(batch.column(0).to_pylist())
    return written


def read_written_cells(
    table: RawTable, name: str, written: WrittenColumn, known: Notation | None
) -> WrittenCells | None:
    """`None` unless each cell can be read. `known` is the notation that a model was fitted on."""
    if written.stray is not None:
        return None
    options = table.options
    remedy = ""
    in_file: Notation = "decimal comma" if table.marks.decimal == "," else "decimal point"
    if written.kind == "numbers":
        # Semicolons are for locales with a decimal comma, so a point in another column is no proof.
        shows_point = table.shown_marks == {"."} and table.separator != ";"
        if table.marks.decimal == "," or options.thousands == "," or shows_point:
            known = in_file
        remedy = options.or_pass(
            f"{option('thousands', ',')} or {option('decimal', ',')} to say which a comma is"
        )
    notation = written.notation(table.find(name), known, remedy)
    # A sheet's own numbers are in the file's notation, whatever the text beside them shows.
    is_settled = table.is_sheet or (table.is_text and options.decimal)
    if written.kind == "numbers" and notation != in_file and is_settled:
        return None
    read = partial(_values, kind=written.kind, notation=notation)
    (values,) = parse(table, [cells.text(table.cell(name))], read)
    return WrittenCells(values, known if notation == known else written.proven)


def _values(texts: "pa.Array", *, kind: WrittenKind, notation: Notation) -> Array:
    encoded = texts.dictionary_encode()
    distinct = written_values(encoded.dictionary.to_pylist(), kind, notation)
    return np.asarray(np.append(distinct, np.nan)[encoded.indices.fill_null(-1).to_numpy()])
