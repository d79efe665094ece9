"""Several estimates, one to a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._results import Estimate, Floats, Result, aligned, estimate_columns, interval_title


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

    @classmethod
    def _of(cls, title: str, rows: Mapping[Any, Estimate], **others: Any) -> "EffectTable":
        columns = estimate_columns(list(rows.values()))
        arrays: dict[str, Any] = {name: np.array(column) for name, column in columns.items()}
        return cls(title, tuple(rows), **(arrays | others))

    def __getitem__(self, label: Any) -> Estimate:
        if label not in self.label:
            raise KeyError(f"{label!r} is none of {self.label[:8]}")
        at = self.label.index(label)
        columns = self.value, self.se, self.low, self.high, self.p_value
        value, se, low, high, p_value = (float(column[at]) for column in columns)
        return Estimate(value, se, low, high, p_value, self.level, self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Every field, unrounded, as plain Python values that JSON can hold."""
        plain = [one if isinstance(one, int | float | None) else str(one) for one in self.label]
        return super().to_dict() | {"label": plain}

    def _columns(self) -> dict[str, Any]:
        return {"label": self.label} | super()._columns()

    def table_cells(self) -> list[list[str]]:
        is_segments = self.n_rows is not None
        cells = [[self.title, *["rows"] * is_segments, "effect" if is_segments else "value"]]
        cells[0] += [interval_title(self.level), "p"]
        for at, label in enumerate(self.label):
            noise = float(np.median(self.se) if is_segments else self.se[at])
            value, low, high = aligned([self.value[at], self.low[at], self.high[at]], noise)
            counts = [f"{self.n_rows[at]:,}"] if is_segments else []
            p_value = "<0.001" if self.p_value[at] < 0.001 else f"{self.p_value[at]:.3f}"
            cells.append([shown(label), *counts, value, f"{low} to {high}", p_value])
        return cells


def shown(label: Any) -> str:
    text = "(missing)" if label is None else str(label)
    return text if text.isprintable() else repr(text)
