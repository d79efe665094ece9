"""Hashes of rows. Models record their split and their training rows by these, so they are part of
the model format. No library promises that its own hash stays the same."""

import zlib
from typing import TYPE_CHECKING

import numpy as np

from .._inputs import Array

if TYPE_CHECKING:
    import pandas as pd

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def row_draws(rows: Array, *seeds: int) -> Array:
    """A number in [0, 1) for each row number, the same however the rows are batched."""
    state = np.zeros(1, np.uint64)
    for addend in (*seeds, rows):
        state = scrambled(state + (np.array(addend, np.uint64, ndmin=1) + 1) * _GOLDEN)
    return (state >> 11) * 2.0**-53


def scrambled(words: Array) -> Array:
    """SplitMix64."""
    words = (words ^ words >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ words >> 31)


def row_hashes(features: "pd.DataFrame") -> Array:
    hashes = np.zeros(len(features), np.uint64)
    for _, column in features.items():
        hashes = (hashes + _bits(column)) * _GOLDEN
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _bits(column: "pd.Series") -> Array:
    if column.dtype.kind in "mM":
        return np.asarray(column.dt.as_unit("s").to_numpy().view(np.uint64))
    if column.dtype.kind in "biuf":
        with np.errstate(over="ignore"):
            values = column.to_numpy(np.float32, na_value=np.nan) + np.float32(0)
        return np.where(np.isnan(values), np.uint32(1), values.view(np.uint32)).astype(np.uint64)
    codes, labels = column.factorize()
    return np.asarray(
        np.array([*(zlib.crc32(label.encode()) for label in labels), 1], np.uint64)[codes]
    )
