"""Spells typed cells as a model's categories are spelt. DuckDB and Python print values unalike."""

import datetime
import re
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from functools import partial

import numpy as np

Respelling = Callable[[list[str]], list[str]]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)
_DURATION = re.compile(r"(?:(-?\d+) days?,? ?)?(?:([-+]?)(\d+):(\d\d):([\d.]+))?")
_ENDS = re.compile(r"(?:[\[(]|\{'left': )'?(.+?)'?, (?:'right': )?'?(.+?)'?[\])}]")


def respelling(categories: Sequence[str], type_id: str, tick: float | None) -> Respelling | None:
    """`None` for a type with one spelling. `tick` is the microseconds in a duration's unit."""
    value_of = _duration if tick else _VALUES.get(type_id.partition("_")[0].split()[0])
    if value_of is None:
        return None
    category_of = {_or_text(value_of, label): label for label in categories}
    of_cell = partial(_ticks, tick) if tick else value_of
    return lambda texts: [category_of.get(_or_text(of_cell, text), text) for text in texts]


def _or_text(value_of: Callable[[str], Hashable], text: str) -> Hashable:
    try:
        return value_of(text)
    except (ValueError, ArithmeticError):
        return text


def _moment(text: str) -> int:
    """In microseconds. NumPy gives a time in nanoseconds as their count."""
    if text.removeprefix("-").isdecimal():
        return int(text) // 1_000
    moment = datetime.datetime.fromisoformat(text)
    return (moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH) // _MICROSECOND


def _duration(text: str) -> int:
    """As in `_moment`."""
    if not (found := _DURATION.fullmatch(text)):
        return int(text) // 1_000
    days, sign, hours, minutes, seconds = found.groups("0")
    clock = 3_600 * int(hours) + 60 * int(minutes) + Decimal(seconds)
    return int(10**6 * (86_400 * int(days) + (-clock if sign == "-" else clock)))


def _ticks(microseconds: float, text: str) -> int:
    return int(int(text) * Decimal(str(microseconds)))


def _ends(text: str) -> Hashable:
    """Of one of pandas' intervals, which Parquet holds as a pair."""
    if not (found := _ENDS.fullmatch(text)):
        return text
    return tuple(_or_text(_moment if "-" in end[4:5] else float, end) for end in found.groups())


_VALUES: dict[str, Callable[[str], Hashable]] = {
    "float": np.float32,
    "double": float,
    "decimal": Decimal,
    "date": _moment,
    "timestamp": _moment,
    "time": datetime.time.fromisoformat,
    "interval": _duration,
    "struct": _ends,
}
