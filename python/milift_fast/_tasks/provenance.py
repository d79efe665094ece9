"""Lets a model recognise its training rows, on which it would look better than it is.

Rows are known by their features, so a copy of the file in another format is still the same file.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._data import row_hashes, scrambled
from .._inputs import Array

_SKETCH_ROWS, _MIN_SKETCH_ROWS = 256, 10
_CANDIDATES = 16 * _SKETCH_ROWS


class _Fingerprints:
    def __init__(self) -> None:
        self._in_order, self._total = hashlib.sha256(), 0

    def add(self, features: pd.DataFrame) -> Array:
        """Returns the rows' hashes."""
        hashes = scrambled(row_hashes(features))
        self._in_order.update(hashes.astype("<u8").tobytes())
        self._total = (self._total + int(hashes.sum())) % 2**64
        return hashes

    def to_dict(self) -> dict[str, Any]:
        return {"fingerprint": self._in_order.hexdigest(), "in_any_order": self._total}


def record(batches: Iterable[tuple[pd.DataFrame, Array]]) -> dict[str, Any]:
    """Each batch is the features of the file's next rows, and which of those were trained on."""
    fingerprints, lowest = _Fingerprints(), pd.DataFrame()
    for features, is_trained in batches:
        rows = pd.DataFrame({"n": 1, "trained": is_trained}, fingerprints.add(features))
        if len(lowest) == _CANDIDATES:
            rows = rows[rows.index <= lowest.index[-1]]
        lowest = pd.concat([lowest, rows] if len(lowest) else [rows])
        lowest = lowest.groupby(level=0).sum().head(_CANDIDATES)
    # Where most rows have twins, finding one again would prove nothing.
    is_telling = (lowest["n"] == 1) & (lowest["trained"] == 1) & (lowest["n"].mean() < 2)
    return fingerprints.to_dict() | {"sketch": lowest.index[is_telling][:_SKETCH_ROWS].tolist()}


class Recogniser:
    """Looks for a model's training rows in a file's batches, as they pass."""

    def __init__(self, provenance: dict[str, Any]) -> None:
        self._provenance, self._fingerprints = provenance, _Fingerprints()
        self._sketch = np.array(provenance["sketch"], np.uint64)
        self._is_found = np.zeros(len(self._sketch), bool)

    def add(self, features: pd.DataFrame) -> None:
        hashes = self._fingerprints.add(features)
        self._is_found |= np.isin(self._sketch, hashes[hashes <= self._sketch.max(initial=0)])

    @property
    def is_training_file(self) -> bool:
        return self._fingerprints.to_dict().items() <= self._provenance.items()

    @property
    def share_found(self) -> float | None:
        """Of the training rows; `None` if too few of them were unlike all others."""
        if self._fingerprints.to_dict()["in_any_order"] == self._provenance["in_any_order"]:
            return 1.0
        return float(self._is_found.mean()) if len(self._sketch) >= _MIN_SKETCH_ROWS else None
