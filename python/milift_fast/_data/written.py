"""Amounts and dates as people write them, such as `$1,150.50`, `(12%)` and `3 Jan 2024`.

A cell such as `1,150` or `03/04/2024` has a reading in each of two notations. The other cells of
its column, or what a model learnt in training, must then say which is meant.
"""

import datetime
import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from .._inputs import Array
from .column import Labels, Notation, Numbers

WrittenKind = Literal["numbers", "dates"]

# Among numbers or dates. In a column of text, `NA` and `None` are labels like any other.
MISSING = "", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "none", "\\n", "?", ".", "-"
# A few words among numbers are a fault to report, unless the numbers could be this many codes.
MOST_CODES = 20

_NOTATIONS: dict[WrittenKind, tuple[Notation, ...]] = {
    "numbers": ("decimal point", "decimal comma"),
    "dates": ("day first", "month first", "year first"),
}
_GLANCED_CELLS = 200

_CURRENCY = r"[A-Z]{0,2}\$|[¢-¥\u20a0-\u20bf฿]|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR"
_AMOUNT = re.compile(
    rf"(?P<before>[-+(]?\s*(?P<prefix>{_CURRENCY})?\s*[-+(]?)\s*"
    r"(?P<digits>[.,]?\d(?:[\d.,'\s]*\d)?\.?)(?P<power>[eE][-+]?\d{1,3})?"
    rf"\s*(?P<after>\)?\s*(?P<suffix>%|{_CURRENCY})?\s*\)?)"
)
_ACCOUNTING_ZERO = re.compile(rf"(?:{_CURRENCY})\s*-")
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}(?:([,'\s])\d{2,3})*[,'\s]\d{3})(\.\d*)?")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "-inf": -math.inf}
_TYPED_SIGNS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")
_SWAPPED_MARKS = str.maketrans(".,", ",.")
# Postcodes lose their zeros as numbers, phone numbers their plus, and long ids their last digits.
_CODE = re.compile(r"0\d[^.]*|\+\d[\d\s]{7,}|\d{16,}")

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d($|[T ]\d)")
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?:(?P<first>\d{4}|\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<third>\d{4}|\d\d?)"
    r"|(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{3,9})\.?"
    r"|(?P<month_before>[a-z]{3,9})\.?[- /](?P<day_after>\d\d?)(?:st|nd|rd|th)?(?=\W))"
    r",?[- /]?(?P<year>\d{4}|\d\d))"
    r"(?:(?:,? |t)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_FIRST_YEAR_OF_TWO_DIGITS = 1940
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class _Cell(NamedTuple):
    """What a cell is in each notation of its kind, or `None`; and its currency or percent sign."""

    values: tuple[float | None, ...]
    unit: str = ""


class WrittenColumn:
    """What the distinct cells of a column, added in any batches, show of how it is written.

    Attributes:
        stray: The first cell that is not of this kind, or that no notation shares with the rest.
    """

    def __init__(self, kind: WrittenKind) -> None:
        self.kind = kind
        self.stray: str | None = None
        self._parsed = _amount if kind == "numbers" else _date
        self._possible = list(range(len(_NOTATIONS[kind])))
        self._n_present = 0
        self._n_read = 0
        self._n_codes = 0
        self._n_fractions = 0
        self._example_of_unit: dict[str, str] = {}
        self._disputed: dict[tuple[int, int], str] = {}  # a cell on which two notations differ
        self._has_grouping_look = False
        self._has_whole_number = False

    def add(self, texts: Iterable[str]) -> None:
        for text in map(str.strip, texts):
            if text.lower() in MISSING:
                continue
            self._n_present += 1
            cell = self._parsed(text)
            is_read = any(value is not None for value in cell.values)
            self._n_read += is_read and text.lower() not in ("true", "false")
            possible = [place for place in self._possible if cell.values[place] is not None]
            if self.kind == "numbers":
                self._n_codes += bool(_CODE.fullmatch(text))
                self._n_fractions += "." in text or "," in text
            if possible:
                self._possible = possible
                self._note(text, cell)
            elif self.stray is None:
                self.stray = text

    def _note(self, text: str, cell: _Cell) -> None:
        if cell.values[self._possible[0]]:  # 0 is the same in any unit
            self._example_of_unit.setdefault(cell.unit, text)
            self._has_whole_number |= text.isdecimal()
        for one in self._possible:
            for other in self._possible:
                if one < other and cell.values[one] != cell.values[other]:
                    self._disputed.setdefault((one, other), text)
                    # Programs write 1.150 for a fraction, but only people add signs or commas.
                    self._has_grouping_look |= not _PLAIN.fullmatch(text)

    @property
    def is_of_kind(self) -> bool:
        """Whether these are amounts or dates, and not labels, if nothing else says so."""
        if self._n_codes and self._n_fractions < self._n_present / 2:
            return False
        if self._n_read > max(self._n_present / 2, MOST_CODES):
            return True
        return 0 < self._n_read == self._n_present

    @property
    def proven(self) -> Notation | None:
        """The notation, if the cells allow only one."""
        return _NOTATIONS[self.kind][self._possible[0]] if len(self._possible) == 1 else None

    def notation(self, name: str, known: Notation | None = None, remedy: str = "") -> Notation:
        """How to read the column `name`. A doubt that `known` does not settle is an error."""
        self._require_one_unit(name)
        notations = [_NOTATIONS[self.kind][place] for place in self._possible]
        if known is not None and known in notations:
            return known
        doubts = [text for pair, text in self._disputed.items() if {*pair} <= {*self._possible}]
        if doubts and self.kind == "dates":
            raise ValueError(
                f"column {name!r} holds dates such as {doubts[0]!r}, which could have the "
                f"{' or the '.join(notations)}; write them as 2024-12-31{remedy}"
            )
        # 950 beside 1.200 was hardly written by a program either.
        if doubts and (self._has_grouping_look or self._has_whole_number):
            raise ValueError(
                f"column {name!r} holds amounts such as {doubts[0]!r}, whose "
                f"mark could be decimal or separate thousands; write them as 1234.5{remedy}"
            )
        return notations[0]

    def _require_one_unit(self, name: str) -> None:
        units = self._example_of_unit
        # A bare amount among dollars is in dollars, but a bare 5 among percentages may be 500%.
        examples = [text for unit, text in units.items() if unit or "%" in units]
        if len(examples) > 1:
            raise ValueError(
                f"column {name!r} mixes units, as in {examples[0]!r} and {examples[1]!r}; write "
                "every cell in one"
            )


def written_values(texts: Iterable[str], kind: WrittenKind, notation: Notation) -> Array:
    """Each cell's number, or its seconds since 1970. NaN stands for what is neither."""
    parsed = _amount if kind == "numbers" else _date
    place = _NOTATIONS[kind].index(notation)
    return np.array([parsed(text.strip()).values[place] for text in texts], np.float64)


def likely_kind(texts: Sequence[str]) -> WrittenKind | None:
    """The only kind that a column with these first cells is worth surveying for."""
    some = [text.strip() for text in texts[:_GLANCED_CELLS]]
    present = [text for text in some if text.lower() not in MISSING]
    for kind, parsed in zip(_NOTATIONS, (_amount, _date), strict=True):
        n_read = sum(any(value is not None for value in parsed(text).values) for text in present)
        if n_read > len(present) / 4:
            return kind
    return None


def shown_decimal_mark(texts: Iterable[str]) -> str | None:
    """Of a column of amounts, if some cell has a mark that cannot separate thousands."""
    present = {text for text in map(str.strip, texts) if text.lower() not in MISSING}
    if not any("." in text or "," in text for text in present):
        return None
    cells = {text: _amount(text).values for text in present}
    if sum(values != (None, None) for values in cells.values()) <= len(cells) / 2:
        return None
    marks = {
        mark
        for text, values in cells.items()
        for mark, own, other in zip(".,", values, reversed(values), strict=True)
        if mark in text and own is not None and other is None
    }
    is_list = any(re.fullmatch(r"\d+(,\d\d?){2,}", text) for text in present)
    return marks.pop() if len(marks) == 1 and not is_list else None


def read_written(
    name: str, column: Labels, kind: WrittenKind | None = None, known: Notation | None = None
) -> Numbers | None:
    """The amounts or dates that a column of text spells, or `None` if it holds labels.

    Args:
        kind: What it held in training. Without it, the cells decide.
        known: Its notation in training.
    """
    surveyed = kind or likely_kind(column.labels)
    if surveyed is None:
        return None
    written = WrittenColumn(surveyed)
    written.add(column.labels)
    if kind is None and not written.is_of_kind:
        return None
    as_labels = "" if kind else ". If they are labels, make the column categorical"
    if written.stray is not None:
        if kind:
            return None
        raise ValueError(
            f"column {name!r} holds {written.stray[:60]!r} among {surveyed} that are written "
            f"otherwise; correct that cell, or leave it empty{as_labels}"
        )
    notation = written.notation(name, known, f", or convert the column{as_labels}")
    values = np.append(written_values(column.labels, surveyed, notation), np.nan)
    return Numbers(values[column.codes], surveyed, written.proven)


def _amount(text: str) -> _Cell:
    if text.isdecimal():
        return _Cell((float(text), float(text)))
    if (word := _WORDS.get(text.lower())) is not None:
        return _Cell((word, word))
    if _ACCOUNTING_ZERO.fullmatch(text):
        return _Cell((0.0, 0.0))
    found = _AMOUNT.fullmatch(text.translate(_TYPED_SIGNS)) if len(text) < 100 else None
    if not found or (found["prefix"] and found["suffix"]):
        return _Cell((None, None))
    before = found["before"]
    if before.count("(") != found["after"].count(")") or sum(map(before.count, "-+(")) > 1:
        return _Cell((None, None))
    unit = found["prefix"] or found["suffix"] or ""
    sign = "-" if "-" in before or "(" in before else ""
    power = int((found["power"] or "e0")[1:]) - (2 if unit == "%" else 0)

    def with_point(digits: str) -> float | None:
        if not _WITH_POINT.fullmatch(digits):
            return None
        bare = re.sub(r"[^\d.]", "", digits)
        return float(f"{sign}{bare}e{power}")

    digits = found["digits"]
    return _Cell((with_point(digits), with_point(digits.translate(_SWAPPED_MARKS))), unit)


def _date(text: str) -> _Cell:
    if _ISO.match(text):
        try:
            moment = datetime.datetime.fromisoformat(text)
        except ValueError:
            pass  # the pattern below knows more ways to write a time
        else:
            moment = moment.replace(tzinfo=moment.tzinfo or datetime.UTC)
            return _Cell(((moment - _EPOCH).total_seconds(),) * 3)
    found = _DATE.fullmatch(" ".join(text.lower().split())) if len(text) < 100 else None
    time = _time_of_day(found) if found else None
    if not found or time is None:
        return _Cell((None,) * 3)
    return _Cell(tuple(None if day is None else day + time for day in _days(found)))


def _days(found: re.Match[str]) -> tuple[float | None, ...]:
    """The day's first second, with the day, the month or the year taken to come first."""
    if found["year"]:
        month = _MONTH_NUMBERS.get(found["month"] or found["month_before"], 0)
        return (_midnight(found["year"], month, found["day"] or found["day_after"]),) * 3
    first, second, third = found["first"], found["second"], found["third"]
    if len(first) == 4:
        return (_midnight(first, int(second), third),) * 3
    is_version = found["mark"] == "." and len(third) < 4 and len(first + second + third) < 6
    if is_version:
        return (None,) * 3
    return (
        _midnight(third, int(second), first),
        _midnight(third, int(first), second),
        _midnight(first, int(second), third) if len(third) == 2 else None,
    )


def _midnight(year: str, month: int, day: str) -> float | None:
    if len(year) == 1:
        return None
    number = int(year)
    if len(year) == 2:
        number = _FIRST_YEAR_OF_TWO_DIGITS + (number - _FIRST_YEAR_OF_TWO_DIGITS) % 100
    try:
        start = datetime.datetime(number, month, int(day), tzinfo=datetime.UTC)
    except ValueError:
        return None
    return (start - _EPOCH).total_seconds()


def _time_of_day(found: re.Match[str]) -> float | None:
    """In seconds after midnight in UTC. A time with no zone is in UTC."""
    hour = int(found["hour"] or 0)
    minute = int(found["minute"] or 0)
    if hour > (12 if found["half"] else 24) or minute > 59:
        return None
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    if zone := found["zone"]:
        hour -= int(zone)
        minute -= int(zone[0] + (found["zone_minutes"] or "0"))
    return 3_600 * hour + 60 * minute + float(found["seconds"] or 0)
