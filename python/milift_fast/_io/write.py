"""A table's rows as they came, with new columns beside them: in a file, or as a data frame."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from .._data import Numbers
from .._files import replacing
from .._inputs import Array
from . import cells
from .paths import is_gzip, is_parquet
from .source import Source

_FORMULA = r"^[\t\r]|^\s*[-+=@]\s*\S"
# A number, an amount, a phone number or an id such as -Kx3f can call no function and no program.
_HARMLESS = (
    r"\s*([-+]\p{Sc}?[.,]?\d[\d.,]*([eE][-+]?\d+)?\pZ?[%\p{Sc}]?|\+[\d(][\d\pZ()./-]*\d"
    r"|-[\w.-]+=*)\s*"
)
_CHANGED_AS_A_NUMBER = r"\s*(\+|-0\d|\d+[eE]\d)"


class NewColumn(NamedTuple):
    """With `labels`, its values are their numbers from 1, and it is written as text."""

    heading: str
    labels: Sequence[Any] | None = None
    is_text: bool = False  # whether its values are strings


class NewCells(NamedTuple):
    """The new columns' values for a table's next rows, and which of those rows are kept."""

    columns: Sequence[Array]
    is_kept: Array | None = None


class Extended:
    """Stores the new cells of every row on disk. `highest_first` is the heading to sort by."""

    def __init__(
        self,
        source: Source,
        columns: Sequence[NewColumn],
        batches: Iterable[NewCells],
        highest_first: str | None = None,
    ) -> None:
        self._source = source
        self._columns = columns
        self._view = f"added_{uuid.uuid4().hex}"
        self._keeps_all = True
        self._order = ""
        with source.reading():
            source.workspace.store(self._view, self._stored(batches))
        if highest_first:
            place = [column.heading for column in columns].index(highest_first)
            self._order = f"ORDER BY new{place} DESC, number"
            source.workspace.make_room_for(len(source.headings), sorting=True)

    def write(self, path: Path) -> int:
        """Writes the rows, atomically. Returns how many cells gained an apostrophe."""
        source = self._source
        write = self._write_parquet if is_parquet(path) else self._write_text
        with replacing(path) as partial, source.workspace.lock:
            try:
                source.workspace.interruptibly(lambda: write(partial, path))
            except duckdb.Error as error:
                halts = duckdb.InterruptException, duckdb.OutOfMemoryException
                if isinstance(error, halts) or source.damaged_part():
                    with source.reading():
                        raise
                raise OSError(f"{path} was not written ({str(error).splitlines()[0]})") from error
        return 0 if is_parquet(path) else self._n_formulas()

    def to_frame(self) -> Any:
        """A frame of the source's own kind; or for a file, pandas', indexed by row number."""
        source = self._source
        selected = ", ".join(["number", *self._new_cells])
        with source.reading(), source.workspace.lock:
            query = f"SELECT {selected} FROM {self._view} WHERE is_kept {self._order}"
            numbers, *columns = source.connection.sql(query).fetchnumpy().values()
        added = dict(zip((column.heading for column in self._columns), columns, strict=True))
        if source.frame:
            return source.frame.rows_with(numbers, added)
        with source.reading(), source.workspace.lock:
            query = f"SELECT {', '.join(self._old_cells)} FROM {self._rows} {self._order}"
            rows = source.connection.sql(query)
            frame = rows.df()
            # DuckDB gives pandas every decimal as a float, which would round a long id.
            for cell, own_type in zip(rows.columns, rows.types, strict=True):
                if own_type.id == "decimal" and dict(own_type.children)["scale"] == 0:
                    frame[cell] = rows.project(cell).to_arrow_table().column(0).to_pandas()
        frame = frame.set_axis(_distinct_names(self._old_headings), axis=1).set_axis(numbers)
        return frame.assign(**self._as_numbers(numbers), **added)

    def _stored(self, batches: Iterable[NewCells]) -> Iterable[Mapping[str, Array]]:
        n_done = 0
        for columns, is_kept in batches:
            n_rows = len(columns[0])
            self._keeps_all &= is_kept is None
            yield {f"new{place}": values for place, values in enumerate(columns)} | {
                "number": np.arange(n_done, n_done + n_rows),
                "is_kept": np.ones(n_rows, bool) if is_kept is None else is_kept,
            }
            n_done += n_rows

    @property
    def _rows(self) -> str:
        kept = "true" if self._keeps_all else "is_kept"
        return f"{self._source.with_index} POSITIONAL JOIN {self._view} WHERE {kept}"

    @property
    def _headings(self) -> list[str]:
        return [*self._old_headings, *(column.heading for column in self._columns)]

    @property
    def _old_headings(self) -> list[str]:
        return [*self._source.index_cells, *self._source.headings]

    @property
    def _old_cells(self) -> list[str]:
        positions = range(len(self._source.headings))
        return [*self._source.index_cells.values(), *(f"c{position}" for position in positions)]

    @property
    def _new_cells(self) -> list[str]:
        return [
            f"{_text_list(column.labels)}[new{place}]" if column.labels else f"new{place}"
            for place, column in enumerate(self._columns)
        ]

    @property
    def _text_cells(self) -> list[str]:
        """Those that a spreadsheet could take for a formula."""
        types = ["varchar"] * len(self._source.index_cells) + self._source.types
        old = zip(self._old_cells, types, strict=True)
        new = zip(self._new_cells, self._columns, strict=True)
        return [
            *(
                cell
                for cell, own_type in old
                if not cells.native_kind(own_type) and not self._source.is_plain(cell)
            ),
            *(cell for cell, column in new if column.labels or column.is_text),
        ]

    def _as_numbers(self, rows: Array) -> dict[str, Array]:
        """These rows of the columns of a text file that hold nothing but numbers."""
        source = self._source
        fields = source.fields_as_found(self._numeric_names()) if source.is_text else []
        headings = {heading.strip(): heading for heading in source.headings}
        in_order = np.sort(rows)
        parts = []
        for batch in source.batches(fields) if fields else ():
            first, last = in_order.searchsorted([batch.span.start, batch.span.stop])
            is_kept = np.zeros(batch.n_rows, bool)
            is_kept[in_order[first:last] - batch.span.start] = True
            parts.append(batch.where(is_kept).table(fields))
        found = {}
        for field in fields:
            columns = [part.column(field.name) for part in parts]
            if isinstance(columns[0], Numbers):
                values = np.concatenate([column.to_array() for column in columns])
                values = values[in_order.searchsorted(rows)]
                is_whole = np.isfinite(values).all() and (values == values.round()).all()
                found[headings[field.name]] = values.astype(np.int64) if is_whole else values
        return found

    def _numeric_names(self) -> list[str]:
        """All columns but ids such as +4930123456 or 12E3, which only look like numbers."""
        source = self._source
        tests = (
            f"bool_or(regexp_matches({cell}, '^{_CHANGED_AS_A_NUMBER}')) "
            f"AND NOT bool_or(contains({cell}, '{source.marks.decimal}'))"
            for cell in map(source.cell, source.names)
        )
        (are_ids,) = source.fetch(f"SELECT {', '.join(tests)} FROM cells")
        return [name for name, is_id in zip(source.names, are_ids, strict=True) if not is_id]

    def _write_parquet(self, partial: Path, _path: Path) -> None:
        columns = zip(
            [*self._old_cells, *self._new_cells], _distinct_names(self._headings), strict=True
        )
        named = ", ".join(f"{cell} AS {_quoted(name)}" for cell, name in columns)
        query = f"SELECT {named} FROM {self._rows} {self._order}"
        self._source.connection.sql(query).write_parquet(str(partial))

    def _write_text(self, partial: Path, path: Path) -> None:
        source = self._source
        mark = source.marks.decimal if source.is_text else "."
        texts = {cell: _as_text(f"{cell}::VARCHAR") for cell in self._text_cells}
        columns = [
            *(texts.get(cell, f"{cell}::VARCHAR") for cell in self._old_cells),
            *(
                texts.get(cell, f"replace({cell}::VARCHAR, '.', '{mark}')")
                for cell in self._new_cells
            ),
        ]
        # The header is written as a row, since SQL would rename blank or repeated headings.
        header = ", ".join(_as_text(f"nullif(${place + 1}, '')") for place in range(len(columns)))
        source.connection.execute(
            f"CREATE OR REPLACE TABLE header AS SELECT {header}", self._headings
        )
        lines = source.connection.sql(
            f"FROM header UNION ALL (SELECT {', '.join(columns)} FROM {self._rows} {self._order})"
        )
        is_tsv = path.name.lower().removesuffix(".gz").endswith(".tsv")
        lines.write_csv(
            str(partial),
            header=False,
            sep="\t" if is_tsv else source.separator.replace("\t", ","),
            compression="gzip" if is_gzip(path) else "none",
        )

    def _n_formulas(self) -> int:
        in_header = f"SELECT count_if({_runs('name')}) FROM unnest(?) AS header(name)"
        ((count,),) = self._source.connection.execute(in_header, [self._headings]).fetchall()
        if texts := ", ".join(f"{cell}::VARCHAR" for cell in self._text_cells):
            each = f"SELECT unnest([{texts}]) AS cell FROM {self._rows}"
            count += self._source.fetch(f"SELECT count(*) FROM ({each}) WHERE {_runs('cell')}")[0][
                0
            ]
        return int(count)


def _distinct_names(headings: Sequence[str]) -> list[str]:
    """Parquet and data frames need a name for every column."""
    return [
        heading if heading.strip() else f"Unnamed: {position}"
        for position, heading in enumerate(headings)
    ]


def _text_list(labels: Sequence[Any]) -> str:
    return f"[{', '.join(str(duckdb.ConstantExpression(str(label))) for label in labels)}]"


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"CASE WHEN {_runs(cell)} THEN '''' || {cell} ELSE {cell} END"


def _runs(cell: str) -> str:
    return f"regexp_matches({cell}, '{_FORMULA}') AND NOT regexp_full_match({cell}, '{_HARMLESS}')"


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
