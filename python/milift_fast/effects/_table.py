"""Several estimates, one to a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._results import (
    Estimate,
    Floats,
    Result,
    aligned,
    estimate_columns,
    interval_title,
    shown_p_value,
)


@dataclass(frozen=True, repr=False, eq=False)
class EffectTable(Result):
    """Effects by segment, or coefficients. `table[label]` is one row, as an `Estimate`.

    Attributes:
        title: What the labels are.
        n_rows: In each segment; `None` for coefficients.
        p_value: Two-sided against 0, except in a calibration, where it is one-sided.
    """

    __module__ = "milift_fast.effects"

    title: str
    label: tuple[Any, ...]
    value: Floats
    se: Floats
    low: Floats
    high: Floats
    p_value: Floats
    n_rows: Any = None
    level: float = 0.95
    notes: tuple[str, ...] = ()

    def __getitem__(self, label: Any) -> Estimate:
        if label not in self.label:
            raise KeyError(f"{label!r} is none of {self.label[:8]}")
        row = self.label.index(label)
        columns = self.value, self.se, self.low, self.high, self.p_value
        value, se, low, high, p_value = (float(column[row]) for column in columns)
        return Estimate(value, se, low, high, p_value, self.level, self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Every field, unrounded, as plain Python values that JSON can hold."""
        plain = [one if isinstance(one, int | float | None) else str(one) for one in self.label]
        return super().to_dict() | {"label": plain}

    def _columns(self) -> dict[str, Any]:
        return {"label": self.label} | super()._columns()

    def table_cells(self) -> list[list[str]]:
        is_segments = self.n_rows is not None
        titles = ["rows", "effect"] if is_segments else ["value"]
        cells = [[self.title, *titles, interval_title(self.level), "p"]]
        for row, label in enumerate(self.label):
            noise = float(np.median(self.se) if is_segments else self.se[row])
            value, low, high = aligned([self.value[row], self.low[row], self.high[row]], noise)
            counts = [f"{self.n_rows[row]:,}"] if is_segments else []
            p_value = shown_p_value(self.p_value[row])
            cells.append([shown(label), *counts, value, f"{low} to {high}", p_value])
        return cells


def table_of(
    title: str,
    estimates: Mapping[Any, Estimate],
    *,
    n_rows: Any = None,
    level: float = 0.95,
    notes: tuple[str, ...] = (),
) -> EffectTable:
    columns = estimate_columns(list(estimates.values()))
    arrays = {name: np.array(column) for name, column in columns.items()}
    return EffectTable(title, tuple(estimates), **arrays, n_rows=n_rows, level=level, notes=notes)


def shown(label: Any) -> str:
    text = "(missing)" if label is None else str(label)
    return text if text.isprintable() else repr(text)
