"""A table in the form that each kind of part reads. Each form is made once, when it is needed."""

import contextlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .._data import ALL_ROWS, Column, Encoder, LabelCoding, Labels, Numbers, Table
from .._inputs import Array

# "encoded": the encoder's float32 matrix.
# "numbers": a float64 matrix of the numbers as they are, and a flag for each common label.
# "given": the user's own frame or matrix, with the columns that were learnt from.
# "typed": a pandas frame of the table's typed columns.
# "categories": a pandas frame of the numbers as they are, and of labels as numbered categories.
View = Literal["encoded", "numbers", "given", "typed", "categories"]

_REFUSED_IN_NAMES = re.compile(r'[][{}<":,]')  # by LightGBM or XGBoost


@dataclass(eq=False)
class Inputs:
    """Some rows of a table.

    Attributes:
        X: What the user gave, of which `table` is the reading. A pipeline gets it as it came.
        last_input: A number to put after each encoded row, which makes that float64.
    """

    table: Table
    encoder: Encoder
    X: Any = None
    rows: slice | Array = field(default_factory=lambda: ALL_ROWS)
    last_input: Array | None = None
    _encoded: dict[int, tuple[Encoder, Array]] = field(default_factory=dict, init=False)
    _views: dict[View, Any] = field(default_factory=dict, init=False)

    @property
    def n_rows(self) -> int:
        if isinstance(self.rows, slice):
            return len(range(self.table.n_rows)[self.rows])
        return len(self.rows)

    @property
    def frame_view(self) -> View:
        """The view that a pipeline is fitted on."""
        return "typed" if self.X is None or isinstance(self.X, Table) else "given"

    def encoded(self, encoder: Encoder) -> Array:
        if id(encoder) not in self._encoded:
            matrix = encoder.encode(self.table, self.rows)
            if self.last_input is not None:
                matrix = np.column_stack([matrix, self.last_input])
            self._encoded[id(encoder)] = encoder, matrix
        return self._encoded[id(encoder)][1]

    def view(self, view: View, rows: Array | None = None, arm_flags: Array | None = None) -> Any:
        """All these rows, or those numbered `rows`. The columns of `arm_flags` are put last."""
        if view == "encoded":
            x = self.encoded(self.encoder)
        elif view in self._views:
            x = self._views[view]
        else:
            x = self._views[view] = taken_rows(self._whole(view), self.rows)
        if rows is not None:
            x = taken_rows(x, rows)
        return x if arm_flags is None else _with_flags(x, arm_flags)

    @contextlib.contextmanager
    def shuffled(self, position: int, order: Array) -> Iterator[None]:
        """Puts one column's rows in another order, in each form that has been read so far."""
        views = self._views
        self._views = {
            view: _with_shuffled(x, self._columns_of(position, view), order)
            for view, x in views.items()
        }
        # In place, since a copy of the whole matrix would cost a tenth of a prediction.
        originals = []
        for encoder, matrix in self._encoded.values():
            columns = encoder.inputs_of([position])
            original = matrix[:, columns]
            matrix[:, columns] = original[order]
            originals.append((matrix, columns, original))
        try:
            yield
        finally:
            self._views = views
            for matrix, columns, original in originals:
                matrix[:, columns] = original

    def _columns_of(self, position: int, view: View) -> list[int]:
        if view != "numbers":
            return [position]
        widths = [
            coding.width if isinstance(coding, LabelCoding) else 1
            for coding in self.encoder.codings
        ]
        start = sum(widths[:position])
        return list(range(start, start + widths[position]))

    def _whole(self, view: View) -> Any:
        if view == "numbers":
            return self.encoder.numbers(self.table)
        if view == "categories":
            return self._frame_of_categories()
        if view == "typed":
            return self._typed_frame()
        if self.frame_view == "given":
            return self._given()
        frame = self._typed_frame()
        return frame if self.encoder.has_names else frame.to_numpy()

    def _frame_of_categories(self) -> Any:
        """Each column has the categories of training, whatever rows or records these are."""
        import pandas as pd

        columns = {}
        read = self.encoder.columns(self.table, ALL_ROWS)
        for place, (coding, column) in enumerate(zip(self.encoder.codings, read, strict=True)):
            cells: Any = coding.cells(column)
            if isinstance(coding, LabelCoding):
                n_categories = len(coding.categories)
                codes = np.where(cells < n_categories, cells, -1).astype(int)
                cells = pd.Categorical.from_codes(codes, pd.RangeIndex(max(n_categories, 1)))
            columns[_REFUSED_IN_NAMES.sub(f"_{place}_", coding.name)] = cells
        return pd.DataFrame(columns)

    def _typed_frame(self) -> Any:
        """Codes that were labels in training are labels here, whatever type they came with."""
        columns: dict[str, Column] = {}
        read = self.encoder.columns(self.table, ALL_ROWS)
        for coding, column in zip(self.encoder.codings, read, strict=True):
            if isinstance(coding, LabelCoding) and isinstance(column, Numbers):
                column = Labels.of(column.values)
            columns[coding.name] = column
        return Table.of_columns(columns).to_frame()

    def _given(self) -> Any:
        import narwhals.stable.v2 as nw

        given = self.X
        arrow = sys.modules.get("pyarrow")
        if self.table.is_records:
            import pandas as pd

            given = pd.DataFrame([given] if isinstance(given, dict) else given)
        elif arrow and isinstance(given, arrow.RecordBatch):
            given = arrow.table(given)
        frame = nw.from_native(given, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            given = given.toarray() if hasattr(given, "toarray") else given
            return np.asarray(given, object if isinstance(given, list) else None)
        places = [self.table.names.index(name) for name in self.encoder.names_in(self.table)]
        return frame[:, places].to_native()


def category_columns(x: Any) -> list[int]:
    """Where a pandas frame has categories."""
    return [place for place, kind in enumerate(getattr(x, "dtypes", ())) if str(kind) == "category"]


def _frame(x: Any) -> Any:
    import narwhals.stable.v2 as nw

    return nw.from_native(x, eager_only=True)


def taken_rows(x: Any, rows: slice | Array) -> Any:
    if rows is ALL_ROWS:
        return x
    return x[rows] if isinstance(x, np.ndarray) else _frame(x)[rows].to_native()


def _with_flags(x: Any, flags: Array) -> Any:
    if isinstance(x, np.ndarray):
        return np.concatenate([x, flags], 1, dtype=x.dtype if x.dtype.kind == "f" else None)
    import narwhals.stable.v2 as nw

    frame = _frame(x)
    frame = frame.rename({name: str(name) for name in frame.columns})
    added = [
        nw.new_series(f"arm {arm}", column.astype(float), backend=frame.implementation)
        for arm, column in enumerate(flags.T)
    ]
    return frame.with_columns(added).to_native()


def _with_shuffled(x: Any, columns: list[int], order: Array) -> Any:
    if isinstance(x, np.ndarray):
        copy = x.copy()
        copy[:, columns] = x[:, columns][order]
        return copy
    frame = _frame(x)
    return frame.with_columns([frame[:, column][order] for column in columns]).to_native()
