"""Cuts a column into the same segments in every batch."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._checks import CHECKED_MONEY_ROWS
from .._data import Column, Field, Labels, tidied
from .._inputs import Array, located
from .._messages import option
from .trial import Trial


class Segmenter(NamedTuple):
    of_values: Callable[[Array], Array]
    labels: list[Any]

    def codes(self, column: Column) -> Array:
        return self.of_values(segment_values(column))


def segmenters_of(trial: Trial, fields: Sequence[Field], keyword: str) -> dict[Field, Segmenter]:
    """A sample settles the segments. `keyword` is the option that named the fields."""
    if not fields:
        return {}
    from ..effects import segmenter

    found = {}
    for field, column in trial.sample(fields, CHECKED_MONEY_ROWS).columns.items():
        with located(f"for {option(keyword, field.name)}"):
            found[field] = Segmenter(*segmenter(segment_values(column)))
    return found


def segment_values(column: Column) -> Array:
    """Spellings that look the same are one segment."""
    if isinstance(column, Labels):
        column = Labels.of_distinct(column.codes, list(map(tidied, column.labels)))
    return column.to_array()
