"""A tree's question about one column: in NumPy and in words. `_sql` must agree with both."""

import datetime
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data import Column, Labels, matched_labels
from .._inputs import Array
from .._stats import SECONDS

_EPOCH = datetime.datetime(1970, 1, 1)


class Condition(NamedTuple):
    """It holds for a date before `value`, another number up to it, a flag of 0, or a listed label.

    Attributes:
        kind: `"numbers"`, `"flags"`, `"dates"`, `"durations"` or `"text"`. Times are in seconds.
        value: `None` if it holds for missing cells alone.
        if_missing: Whether it holds for those; `None` if there were none, and then it does not.
    """

    column: str
    kind: str
    value: Any
    if_missing: bool | None

    def holds(self, column: Column, spellings: Sequence[str] | None) -> Array:
        """A label counts as the one of `spellings` that it matches but for case or padding.

        Blank text is missing. A tree that was pickled with no spellings takes text as it is.
        """
        if spellings is not None and isinstance(column, Labels):
            column = column.without_blanks()
        spellings = spellings or ()
        is_missing = ~column.is_filled()
        if self.value is None or is_missing.all():
            return is_missing & bool(self.if_missing)
        if self.kind == "text":
            labels = column if isinstance(column, Labels) else Labels.of(column.values)
            places = matched_labels(labels.labels, spellings)
            pairs = zip(labels.labels, places, strict=True)
            read = [label if place < 0 else spellings[place] for label, place in pairs]
            is_listed = np.array([label in self.value for label in [*read, None]])
            is_true = is_listed[labels.codes]
        elif isinstance(column, Labels) or column.kind != self.kind.replace("flags", "numbers"):
            raise TypeError(
                f"column {self.column!r} held {self.kind} when the tree was fitted, and does not "
                "here; convert it, or read both tables the same way"
            )
        else:
            compare: Any = {"flags": np.equal, "dates": np.less}.get(self.kind, np.less_equal)
            is_true = compare(column.values.astype(np.float64), self.value)
        return np.where(is_missing, bool(self.if_missing), is_true)

    def words(self, holds: bool) -> str:
        name = printable(self.column)
        if self.value is None:
            return f"{name} is {'missing' if holds else 'known'}"
        if self.kind == "text":
            labels = " or ".join(map(repr, self.value))
            negation = "none of" if len(self.value) > 1 else "not"
            text = f"is {labels}" if holds else f"is {negation} {labels}"
        elif self.kind == "flags":
            text = f"= {int(not holds)}"
        elif self.kind == "dates":
            text = f"is {'before' if holds else 'on or after'} {_date(self.value)}"
        else:
            amount = _duration(self.value) if self.kind == "durations" else _number(self.value)
            text = f"{'<=' if holds else '>'} {amount}"
        return f"{name} {text}{' (or missing)' if self.if_missing is holds else ''}"


def printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def moment(seconds: float) -> datetime.datetime:
    return _EPOCH + datetime.timedelta(seconds=seconds)


def _number(value: float) -> str:
    return format(int(value) if value.is_integer() and abs(value) < 1e15 else value, ",")


def _date(seconds: float) -> str:
    return str(moment(seconds)).removesuffix(" 00:00:00")


def _duration(seconds: float) -> str:
    name = next((name for name, unit in SECONDS.items() if seconds % unit == 0), "seconds")
    return f"{np.format_float_positional(seconds / SECONDS[name], trim='-')} {name}"
