"""Columns from which there is nothing to learn, and rows that are there twice."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from .._data import Column, Labels, scrambled
from .._inputs import Array
from .finding import UNUSABLE, Finding

IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_]|user|cust(omer)?|client|member|account|order|row|person|visitor|donor|contact)"
    r"(id|uuid|guid|key|index|number|no|nr)$)|[a-z]I[dD]$|^(?i:id)[\W_]"
)
_JOINED_ID = re.compile("(?<![ab])id$", re.I)  # but not an amount paid or bid
_YEAR_LAST = re.compile(r"(\d{1,2}[-/. ]\w{1,9}|[A-Za-z]{3,9} \d{1,2},?)[-/. ]\d\d(\d\d)?( .*)?")
GROUP_NAME = re.compile(
    "store|shop|branch|school|house|customer|user|account|cluster|group|site|geo|market|region",
    re.I,
)
_MIN_ROWS = 50


def unusable_column(name: str, column: Column, n_rows: int) -> Iterator[Finding]:
    """`column` may be a sample of `n_rows`. An identifier comes with any repeats of its values."""
    values = column.values_present()
    n_distinct = _n_distinct(values)
    if n_distinct + (len(values) < column.n_rows) < 2:
        kind = "constant"
    elif not (kind := _kind_of_unique(name, column, values, n_distinct, n_rows)):
        return
    yield Finding(kind, name, f"{name!r} is {UNUSABLE[kind]}; leave it out of the features")
    if kind != "constant" and (n_repeats := len(values) - n_distinct):
        yield _repeats(name, n_repeats, f"a value of {name!r}", False)


def repeated_identifier(name: str, column: Column) -> Finding | None:
    """Of a column that is named as one. A product's code may repeat, but not a customer's."""
    if not IDENTIFIER_NAME.search(name):
        return None
    n_distinct = _n_distinct(values := column.values_present())
    least = max(0 if GROUP_NAME.search(name) else len(values) / 10, _MIN_ROWS / 2)
    if least < n_distinct < len(values):
        return _repeats(name, len(values) - n_distinct, f"a value of {name!r}", False)
    return None


def dates_as_text(name: str, column: Column) -> Iterator[Finding]:
    if isinstance(column, Labels):
        head = [column.labels[code] for code in column.codes[:100] if code >= 0]
        if head and all(map(_YEAR_LAST.fullmatch, head)):
            message = (
                f"{name!r} is read as text, since dates such as {head[0][:40]!r} are ambiguous; "
                "write them as 2024-12-31 for the model to use their order"
            )
            yield Finding("dates_as_text", name, message)


def copied_rows(columns: Sequence[Column]) -> Iterator[Finding]:
    """Rows that repeat another, where one column is so fine that chance would not do it."""
    hashes = np.zeros(n_rows := columns[0].n_rows, np.uint64)
    for column in columns:
        hashes = scrambled(hashes + column.comparable().astype(np.float64).view(np.uint64))
    _, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
    # Many customers may share a few default rows, such as those of a new account.
    if len(columns) < 2 or len(counts) < max(n_rows / 10, _MIN_ROWS) or (counts > 1).mean() < 0.03:
        return
    if max(_n_distinct(column.take(firsts).values_present()) for column in columns) > 0.8 * len(
        firsts
    ):
        yield _repeats(None, n_rows - len(firsts), "another row's features", True)


def _kind_of_unique(name: str, column: Column, values: Array, n_distinct: int, n_rows: int) -> str:
    """Empty if the column is of use."""
    if len(values) < _MIN_ROWS:
        return ""
    if not isinstance(column, Labels) and (
        column.kind != "numbers" or (values.round() != values).any()
    ):
        return ""
    if IDENTIFIER_NAME.search(name) and n_distinct > max(len(values) / 10, _MIN_ROWS / 2):
        return "identifier"
    if n_distinct < 0.9 * len(values):
        return ""
    if _JOINED_ID.search(name):
        return "identifier"
    if isinstance(column, Labels):
        return "free_text"
    # An amount is spread unevenly; a serial number fills its range, or has a fixed, long width.
    low, high = float(values.min()), float(values.max())
    is_serial = high - low < 4 * n_rows or (low >= 1e6 and len(f"{low:.0f}") == len(f"{high:.0f}"))
    return "identifier" if is_serial else ""


def _n_distinct(values: Array) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(values))


def _repeats(name: str | None, n_rows: int, what: str, is_serious: bool) -> Finding:
    message = (
        f"at least {n_rows:,} rows repeat {what}. If they are the same customers, the result looks "
        "better and surer than it is; keep one row for each, or name the column that tells them "
        "apart in --group or groups="
    )
    return Finding("repeated_rows", name, message, is_serious)
