"""A column of any library as numbers or labels. Only what the caller has loaded is used."""

import datetime
import decimal
import numbers
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._inputs import Array

NumberKind = Literal["numbers", "dates", "durations"]
Notation = Literal["decimal point", "decimal comma", "day first", "month first", "year first"]

# A label that fewer rows share could point to a person, so no model, rule or page holds it.
MIN_ROWS_TO_SHOW = 20


@dataclass(frozen=True)
class Numbers:
    """Values are float32 or float64 of any stride, and NaN where missing. Times are in seconds.

    Attributes:
        notation: How they were written, if they were text that shows it.
    """

    values: Array
    kind: NumberKind = "numbers"
    notation: Notation | None = None

    def take(self, rows: slice | Array) -> "Numbers":
        return Numbers(self.values[rows], self.kind, self.notation)

    @property
    def n_rows(self) -> int:
        return len(self.values)

    def is_filled(self) -> Array:
        return ~np.isnan(self.values)

    def values_present(self) -> Array:
        return self.values[self.is_filled()]

    def comparable(self) -> Array:
        """Equal where the cells are, missing ones too."""
        return np.fmax(self.values, -np.inf)

    def to_array(self) -> Array:
        """The values as floats, or as NumPy's dates or durations."""
        if self.kind == "numbers":
            return self.values
        return (self.values * 1e6).round().astype("M8[us]" if self.kind == "dates" else "m8[us]")


@dataclass(frozen=True)
class Labels:
    codes: Array  # indexes into `labels`, -1 where missing
    labels: list[str]

    @classmethod
    def of(cls, values: Array) -> "Labels":
        return cls.of_distinct(*_factorised(values.tolist()))

    @classmethod
    def of_distinct(cls, codes: Array, distinct: Sequence[Any]) -> "Labels":
        # 1, 1.0 and "1" are one label, whichever type a library happened to give the column.
        merged, labels = _factorised([_label(value) for value in distinct])
        return cls(np.append(merged, -1)[codes], labels)

    def without_blanks(self) -> "Labels":
        """With cells that hold only spaces, or no text at all, as missing."""
        if all(map(str.strip, self.labels)):
            return self
        codes, labels = _factorised([label if label.strip() else None for label in self.labels])
        return Labels(np.append(codes, -1)[self.codes], labels)

    def take(self, rows: slice | Array) -> "Labels":
        codes = self.codes[rows] + 1
        is_used = np.bincount(codes, minlength=1)[1:] > 0
        labels = [self.labels[code] for code in np.flatnonzero(is_used)]
        return Labels(np.r_[0, is_used.cumsum()][codes] - 1, labels)

    @property
    def n_rows(self) -> int:
        return len(self.codes)

    def is_filled(self) -> Array:
        return self.codes >= 0

    def values_present(self) -> Array:
        return self.codes[self.is_filled()]

    def comparable(self) -> Array:
        return self.codes + 1

    def to_array(self) -> Array:
        """Each row's label, or `None`."""
        return np.array([*self.labels, None], object)[self.codes]


Column = Numbers | Labels


_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def joined_column(parts: list[Column]) -> Column:
    """The parts of one column, end to end. If any holds text, all are read as text."""
    if len(parts) == 1:
        return parts[0]
    numeric = [part for part in parts if isinstance(part, Numbers)]
    if any(isinstance(part, Labels) and part.labels for part in parts) or not numeric:
        places: dict[str, int] = {}
        codes = []
        for part in parts:
            text = part if isinstance(part, Labels) else Labels.of(part.values)
            renumbered = [places.setdefault(label, len(places)) for label in text.labels]
            codes.append(np.array([*renumbered, -1])[text.codes])
        return Labels(np.concatenate(codes), list(places))
    # A part with no values has no type of its own.
    kind = max(numeric, key=lambda part: np.count_nonzero(~np.isnan(part.values))).kind
    values = [part.values if isinstance(part, Numbers) else part.codes * np.nan for part in parts]
    notation = next((part.notation for part in numeric if part.notation), None)
    return Numbers(np.concatenate(values), kind, notation)


def from_series(name: str, series: Any) -> Column:
    """`series` is narwhals'."""
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype.is_nested():
        raise _unusable(name, str(dtype))
    # Arrow's own cast refuses to round integers past 2^53.
    if dtype in (nw.Int64, nw.UInt64, nw.Float32, nw.Float64):
        return from_array(name, series.to_numpy())
    if dtype.is_numeric() or dtype == nw.Boolean:
        return Numbers(series.cast(nw.Float64).to_numpy().astype(np.float64, copy=False))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return from_array(name, series.to_numpy())
    if series.implementation.is_pandas():  # which need not make an object of each cell
        codes, distinct = series.to_native().factorize()
        if all(
            isinstance(label, str) for label in distinct
        ):  # models hold NumPy's names for others
            return Labels.of_distinct(codes, distinct)
    missing = series.is_null().to_numpy()
    labels = series.to_numpy().astype(object)
    labels[missing] = None
    return Labels.of(labels)


def from_array(name: str, values: Array) -> Column:
    if values.dtype in (np.float32, np.float64):
        return Numbers(np.require(values, requirements="A"))
    if values.dtype.kind in "biuf":
        return Numbers(values.astype(np.float64))
    if values.dtype.kind == "M":
        return Numbers((values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), "dates")
    if values.dtype.kind == "m":
        return Numbers(values / np.timedelta64(1, "s"), "durations")
    return from_objects(name, values.tolist())


def from_objects(name: str, values: list[Any]) -> Column:
    try:
        codes, distinct = _factorised(values)
    except TypeError as error:
        raise _unusable(name, "lists or other containers") from error
    types = set(map(type, distinct))

    def are(*kinds: type) -> bool:
        return all(issubclass(found, kinds) for found in types)

    kind: NumberKind
    if types and are(datetime.timedelta, np.timedelta64):  # the second is a NumPy integer
        kind, amounts = "durations", [value / np.timedelta64(1, "s") for value in distinct]
    elif are(numbers.Real, decimal.Decimal, np.bool_):
        kind, amounts = (
            "numbers",
            [float(decimal.Decimal(v) if type(v) is int else v) for v in distinct],
        )
    elif are(datetime.date, np.datetime64):
        kind, amounts = "dates", list(map(_seconds, distinct))
    elif are(numbers.Complex):
        raise _unusable(name, "complex numbers")
    else:
        return Labels.of_distinct(codes, distinct)
    return Numbers(np.array([*amounts, np.nan], np.float64)[codes], kind)


def _factorised(values: Sequence[Any]) -> tuple[Array, list[Any]]:
    """Each value's place among the distinct ones, or -1 if it is missing."""
    places, pandas_missing = (
        dict.fromkeys(values, -1),
        getattr(sys.modules.get("pandas"), "NA", None),
    )
    distinct = [v for v in places if v is not None and v is not pandas_missing and v == v]
    places.update(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(places.__getitem__, values), np.intp, len(values)), distinct


def _seconds(date: Any) -> float:
    """A time with no zone is in UTC."""
    if isinstance(date, np.datetime64):
        return float((date - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if not isinstance(date, datetime.datetime):
        date = datetime.datetime.combine(date, datetime.time())
    return float((date.replace(tzinfo=date.tzinfo or datetime.UTC) - _EPOCH).total_seconds())


def _label(value: object) -> str:
    if isinstance(value, int) or (
        isinstance(value, numbers.Real | np.bool_) and float(value).is_integer()
    ):
        return str(int(value))  # type: ignore[arg-type]
    return str(value)


def _unusable(name: str, contents: str) -> TypeError:
    return TypeError(
        f"column {name!r} holds {contents}; turn it into numbers, text or dates, or drop it"
    )
