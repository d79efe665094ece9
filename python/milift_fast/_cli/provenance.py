"""Lets a model recognise its training rows, on which it would look better than it is.

Rows are known by their features, so a copy of the file in another format is still the same file.
"""

import base64
import hashlib
import zlib
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import Array

_SKETCH_ROWS = 256


def record(features: pd.DataFrame, trained_on: Array) -> dict[str, Any]:
    hashes, is_trained = _row_hashes(features), np.zeros(len(features), bool)
    is_trained[trained_on] = True
    distinct, first, counts = np.unique(hashes, return_index=True, return_counts=True)
    # Where most rows have twins, finding one again would prove nothing.
    is_telling = (counts == 1) & is_trained[first] & (len(distinct) > len(hashes) / 2)
    return {
        "fingerprint": _fingerprint(hashes),
        "in_any_order": _fingerprint(np.sort(hashes)),
        "trained_on": base64.b64encode(zlib.compress(np.packbits(is_trained).tobytes())).decode(),
        "sketch": distinct[is_telling][:_SKETCH_ROWS].tolist(),
    }


def recognise(provenance: dict[str, Any], features: pd.DataFrame) -> tuple[Array | None, float]:
    """Which rows the model trained on, if this is its file; and the share of them found."""
    hashes = _row_hashes(features)
    if _fingerprint(hashes) == provenance["fingerprint"]:
        packed = zlib.decompress(base64.b64decode(provenance["trained_on"]))
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=len(hashes)).astype(bool), 1.0
    if _fingerprint(np.sort(hashes)) == provenance["in_any_order"]:
        return None, 1.0
    sketch = np.array(provenance["sketch"], np.uint64)
    return None, float(np.isin(sketch, hashes).mean()) if len(sketch) else 0.0


def _fingerprint(hashes: Array) -> str:
    return hashlib.sha256(hashes.astype("<u8").tobytes()).hexdigest()


def _row_hashes(features: pd.DataFrame) -> Array:
    """Part of the model format. No library promises that its own hash stays the same."""
    hashes = np.zeros(len(features), np.uint64)
    for _, column in features.items():
        hashes = (hashes + _bits(column)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _bits(column: pd.Series) -> Array:
    if column.dtype.kind in "mM":
        return np.asarray(column.dt.as_unit("s").to_numpy().view(np.uint64))
    if column.dtype.kind in "biuf":
        with np.errstate(over="ignore"):
            values = column.to_numpy(np.float32, na_value=np.nan) + np.float32(0)
        return np.where(np.isnan(values), np.uint32(1), values.view(np.uint32)).astype(np.uint64)
    codes, labels = pd.factorize(column)
    return np.asarray(
        np.array([*(zlib.crc32(label.encode()) for label in labels), 1], np.uint64)[codes]
    )
