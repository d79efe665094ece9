"""Reads a treatment that is an amount as arms, and measures its average curve."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._checks import is_sampled
from .._data import Batch, Doses, Field
from .._inputs import Array
from .._io import Source, checked_numbers
from .._messages import option
from .._values import money
from .design import Design

_SAMPLE_ROWS = 1_000_000


class DoseArms(NamedTuple):
    """Plays the part of `Arms`. Every row is in one."""

    field: Field
    doses: Doses
    title: str
    rows: None = None

    @property
    def labels(self) -> tuple[Any, ...]:
        return tuple(self.doses.labels)

    @property
    def treated(self) -> Sequence[Any]:
        return self.labels[1:]

    def amounts(self, batch: Batch) -> Array:
        return _as_written(checked_numbers(batch, self.field, self.title))

    def of(self, batch: Batch) -> Array:
        return self.doses.arms_of(self.amounts(batch))


def read_doses(source: Source, name: str, design: Design, of_model: Doses | None) -> DoseArms:
    field = source.field(name, "numbers")
    sampled = []
    for batch in source.batches([field]):
        values = _as_written(checked_numbers(batch, field, source.title))
        is_kept = is_sampled(batch.numbers, _SAMPLE_ROWS / source.n_rows)
        is_kept[[values.argmin(), values.argmax()]] = True
        sampled.append(values[is_kept])
    values = np.concatenate(sampled)
    if of_model:
        of_model.checked([values.min(), values.max()])
        return DoseArms(field, of_model, source.title)
    tested = f"column {name!r} runs from {values.min():g} to {values.max():g}"
    if not np.ptp(values):
        raise ValueError(f"{tested}, so there is nothing to compare; check {option('treatment')}")
    try:
        control = float(design.control or 0)
    except ValueError:
        control = np.nan
    if not values.min() <= control <= values.max():
        raise ValueError(f"{tested}; name the dose to compare with in {option('control')}")
    monotone = design.monotone
    if monotone and design.lower_is_better:  # whose uplift is the outcome avoided
        monotone = "increasing" if monotone == "decreasing" else "decreasing"
    return DoseArms(field, Doses.of(values, control, monotone), source.title)


def lowest_dose(source: Source, name: str) -> float:
    field = source.field(name, "numbers")
    batches = (checked_numbers(batch, field, source.title) for batch in source.batches([field]))
    return float(min(_as_written(values).min() for values in batches))


def _as_written(values: Array) -> Array:
    """A float32 of 0.1 must equal the 0.1 that a user types."""
    return money("the dose", values, len(values))
