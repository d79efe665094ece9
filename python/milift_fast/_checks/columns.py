"""Columns from which there is nothing to learn."""

import re

import pandas as pd

IDENTIFIER = "an identifier"

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index|number|no|nr)$)|[a-z]I[dD]$")
_MIN_ROWS = 50


def unusable_reason(name: str, column: pd.Series, n_rows: int) -> str | None:
    """`column` may be a sample of a file of `n_rows`."""
    if column.nunique(dropna=False) < 2:
        return "constant"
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
