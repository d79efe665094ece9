"""Some rows of a table, whose columns are converted only when they are asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs import Array
from .column import Column, Numbers
from .table import Table


@dataclass(frozen=True, eq=False)
class Field:
    """Stands for one column, read in one way. Only the reader that made it knows where it is."""

    name: str


@dataclass(frozen=True)
class Batch:
    """A stretch of a table's rows, or a selection from one.

    Attributes:
        load: Gives a field's cells in the whole stretch, or at these places in it.
        selected: Places in the stretch; `None` stands for all.
        origins: If the table is the expansion of counted rows, the one behind each place.
    """

    span: range
    load: Callable[[Field, Array | None], Any]
    selected: Array | None = None
    origins: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.span if self.selected is None else self.selected)

    @property
    def numbers(self) -> Array:
        """Each row's number in the table, from 0."""
        if self.selected is None:
            return np.arange(self.span.start, self.span.stop)
        return self.span.start + self.selected

    @property
    def table_rows(self) -> Array:
        """The same as the user would count them, where a counted row is one."""
        if self.origins is None:
            return self.numbers
        return self.origins if self.selected is None else self.origins[self.selected]

    def where(self, is_kept: Array) -> "Batch":
        if is_kept.all():
            return self
        selected = np.flatnonzero(is_kept) if self.selected is None else self.selected[is_kept]
        return replace(self, selected=selected)

    def column(self, field: Field) -> Column:
        column: Column = self.load(field, self.selected)
        return column

    def array(self, field: Field) -> Array:
        """The values of a field of numbers, or of ids."""
        cells = self.load(field, self.selected)
        return cells.values if isinstance(cells, Numbers) else np.asarray(cells)

    def table(self, fields: Iterable[Field]) -> Table:
        return Table.of_columns({field.name: self.column(field) for field in fields})
