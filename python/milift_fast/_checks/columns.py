"""Columns from which there is nothing to learn, and rows that are there twice."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from .._data import Column, Labels, identifies_people, scrambled
from .._inputs import Array
from .finding import UNUSABLE, Finding

IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_]|user|cust(omer)?|client|member|account|order|row|person|visitor|donor|contact)"
    r"(id|uuid|guid|key|index|number|no|nr)$)|[a-z]I[dD]$|^(?i:id)[\W_]"
)
GROUP_NAME = re.compile(
    "store|shop|branch|school|house|customer|user|account|cluster|group|site|geo|market|region",
    re.I,
)
_ENDS_IN_ID = re.compile("(?<![ab])id$", re.I)  # but not an amount paid or bid
_MEASURE_NAME = re.compile(
    r"time|date|epoch|(^|_)(at|ts)$|amount|income|salary|price|spend|revenue|balance", re.I
)
_MIN_ROWS = 50


def unusable_column(name: str, column: Column, n_rows: int) -> Iterator[Finding]:
    """A finding if the column is constant, an identifier or free text, then one of any repeats.

    `column` may be a sample of `n_rows`.
    """
    values = column.values_present()
    n_distinct = _n_distinct(values)
    has_missing = len(values) < column.n_rows
    if n_distinct + has_missing < 2:
        yield unusable_finding("constant", name)
    elif kind := _identifier_or_free_text(name, column, values, n_distinct, n_rows):
        yield unusable_finding(kind, name)
        if n_distinct < len(values):
            yield _repeated_rows(len(values) - n_distinct, column=name)


def repeated_identifier(name: str, column: Column) -> Finding | None:
    """A finding if a column that is named as an identifier has repeats.

    One with few values, such as a product's code, may repeat, unless it is named as a group.
    """
    if not IDENTIFIER_NAME.search(name):
        return None
    values = column.values_present()
    n_distinct = _n_distinct(values)
    min_distinct = max(0 if GROUP_NAME.search(name) else len(values) / 10, _MIN_ROWS / 2)
    if min_distinct < n_distinct < len(values):
        return _repeated_rows(len(values) - n_distinct, column=name)
    return None


def copied_rows(columns: Sequence[Column]) -> Iterator[Finding]:
    """A finding if rows repeat, although one column is too fine for them to do so by chance."""
    if len(columns) < 2:
        return
    n_rows = columns[0].n_rows
    hashes = np.zeros(n_rows, np.uint64)
    for column in columns:
        hashes = scrambled(hashes + column.comparable().astype(np.float64).view(np.uint64))
    _, first_rows, counts = np.unique(hashes, return_index=True, return_counts=True)
    # Many customers may share a few default rows, such as those of a new account.
    if len(counts) < max(n_rows / 10, _MIN_ROWS) or (counts > 1).mean() < 0.03:
        return
    finest = max(_n_distinct(column.take(first_rows).values_present()) for column in columns)
    if finest > 0.8 * len(first_rows):
        yield _repeated_rows(n_rows - len(first_rows), column=None)


def _identifier_or_free_text(
    name: str, column: Column, values: Array, n_distinct: int, n_rows: int
) -> str | None:
    """Which of those two kinds of finding fits the column, if either does."""
    if identifies_people(name, column):
        return "identifier"
    if len(values) < _MIN_ROWS:
        return None
    is_text = isinstance(column, Labels)
    if not isinstance(column, Labels) and column.kind != "numbers":
        return None
    if not is_text and (values.round() != values).any():
        return None
    if IDENTIFIER_NAME.search(name) and n_distinct > max(len(values) / 10, _MIN_ROWS / 2):
        return "identifier"
    if n_distinct < 0.9 * len(values):
        return None
    if _ENDS_IN_ID.search(name):
        return "identifier"
    if is_text:
        return "free_text"
    is_measure = _MEASURE_NAME.search(name) or _are_unix_times(values, n_rows)
    return "identifier" if not is_measure and _is_serial_number(values, n_rows) else None


def _are_unix_times(values: Array, n_rows: int) -> bool:
    """Whether they lie between 1990 and 2040, in seconds or a finer unit, and are no run of ids."""
    low, high = float(values.min()), float(values.max())
    is_in_range = any(6.3e8 * unit < low and high < 2.21e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    return is_in_range and high - low > 1.1 * n_rows


def _is_serial_number(values: Array, n_rows: int) -> bool:
    """Whether values fill their range, or have a fixed, long width. Amounts do neither."""
    low, high = float(values.min()), float(values.max())
    return high - low < 4 * n_rows or (low >= 1e6 and len(f"{low:.0f}") == len(f"{high:.0f}"))


def _n_distinct(values: Array) -> int:
    if not len(values):
        return 0
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def unusable_finding(kind: str, name: str) -> Finding:
    return Finding(kind, name, f"{name!r} is {UNUSABLE[kind]}; leave it out of the features")


def _repeated_rows(n_repeats: int, *, column: str | None) -> Finding:
    """The finding that a column's values repeat or, more seriously, that whole rows do."""
    what = "another row's features" if column is None else f"a value of {column!r}"
    message = (
        f"at least {n_repeats:,} rows repeat {what}. If they are the same customers, the result "
        "looks better and surer than it is; keep one row for each, or name the column that tells "
        "them apart in --group or groups="
    )
    return Finding("repeated_rows", column, message, is_serious=column is None)
