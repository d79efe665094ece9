"""Checks the values of a file whose columns are known."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .._inputs import Array

if TYPE_CHECKING:
    import pandas as pd


def known_values(
    table: "pd.DataFrame", name: str, known: list[str] | list[int], file: Path
) -> Array:
    _require(table, name, table[name].isin(known).to_numpy(), f"one of {known}", file)
    return np.asarray(table[name])


def flags(table: "pd.DataFrame", name: str, file: Path) -> Array:
    return known_values(table, name, [0, 1], file).astype(np.int8)


def amounts(table: "pd.DataFrame", name: str, file: Path) -> Array:
    values = np.array(table[name])
    _require(table, name, np.isfinite(values), "a number", file)
    return values


def _require(table: "pd.DataFrame", name: str, valid: Array, expected: str, file: Path) -> None:
    if not valid.all():
        row = int(np.argmin(valid))
        found = "empty" if table[name].isna().iloc[row] else repr(table[name].tolist()[row])
        raise ValueError(
            f"column {name!r} of {file} is {found} in data row {row + 1}, where {expected} "
            "belongs; fix or remove that row"
        )
