"""Hashes of rows. Models record their split and their training rows by these, so they are part of
the model format. No library promises that its own hash stays the same."""

import zlib
from collections.abc import Sequence

import numpy as np

from .._inputs import Array
from .column import Column, Labels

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


def row_hashes(columns: Sequence[Column]) -> Array:
    """A 64-bit hash of each row's cells, the same in any format of the file."""
    hashes = np.zeros(columns[0].n_rows, np.uint64)
    for column in columns:
        hashes = (hashes + _bits(column)) * _GOLDEN
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _bits(column: Column) -> Array:
    if isinstance(column, Labels):
        checksums = [zlib.crc32(label.encode()) for label in column.labels]
        return np.asarray(np.array([*checksums, 1], np.uint64)[column.codes])
    if column.kind != "numbers":
        seconds = np.where(column.is_filled(), np.floor(column.values), -(2.0**63))
        return seconds.astype(np.int64).view(np.uint64)
    with np.errstate(over="ignore"):
        values = column.values.astype(np.float32) + np.float32(0)  # which turns -0.0 into 0.0
    return np.where(np.isnan(values), np.uint32(1), values.view(np.uint32)).astype(np.uint64)
