"""Columns from which there is nothing to learn, and rows that are there twice."""

import re

import pandas as pd

CONSTANT, IDENTIFIER = "constant", "an identifier"

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index|number|no|nr)$)|[a-z]I[dD]$")
_MIN_ROWS = 50


def unusable_reason(name: str, column: pd.Series, n_rows: int) -> str | None:
    """`column` may be a sample of a file of `n_rows`."""
    if column.nunique(dropna=False) < 2:
        return CONSTANT
    values = column.dropna()
    if len(values) < _MIN_ROWS or values.dtype.kind in "mM":
        return None
    is_text, n_distinct = values.dtype.kind not in "biuf", values.nunique()
    if not is_text and (values.astype(float).round() != values).any():
        return None
    if _IDENTIFIER_NAME.search(name) and n_distinct > max(len(values) / 10, _MIN_ROWS / 2):
        return IDENTIFIER
    if n_distinct < 0.9 * len(values):
        return None
    if is_text:
        return "text that hardly ever repeats"
    # An amount is spread unevenly; a serial number fills its range, or has a fixed, long width.
    low, high = float(values.min()), float(values.max())
    is_serial = high - low < 4 * n_rows or (low >= 1e6 and len(f"{low:.0f}") == len(f"{high:.0f}"))
    return IDENTIFIER if is_serial else None


def copied_rows(frame: pd.DataFrame) -> int:
    """How many rows repeat another, where one column is so fine that chance would not do it."""
    hashes = pd.util.hash_pandas_object(frame, index=False)
    counts = hashes.value_counts()
    # Many customers may share a few default rows, such as those of a new account.
    if len(counts) < max(len(frame) / 10, _MIN_ROWS) or (counts > 1).mean() < 0.03:
        return 0
    distinct = frame[~hashes.duplicated()]
    is_fine = distinct.nunique().max() > 0.8 * len(distinct) and frame.shape[1] > 1
    return len(frame) - len(distinct) if is_fine else 0
