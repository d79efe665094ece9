"""The state of an exact stream: a copy of every row."""

import io
import zipfile

import numpy as np

from .. import _core
from .._inputs import Array, Rows
from ._source import ScoredRows

_Chunk = dict[str, Array]


class KeptRows:
    """Mirrors `_core.Stream`. Chunks are never changed, so that merged states may share them."""

    def __init__(self, frequency_weights: bool) -> None:
        self._frequency_weights = frequency_weights
        self._chunks: list[_Chunk] = []

    def update(self, scores: Array, rows: Rows) -> None:
        _core.check_rows(scores, rows, "y_true")
        is_binary = ((rows.outcome == 0) | (rows.outcome == 1)).all()
        chunk = {
            "scores": scores.copy(),
            "outcome": rows.outcome.astype(np.uint8 if is_binary else rows.outcome.dtype),
            "treatment": rows.treatment.astype(np.uint8),
        }
        if rows.weight is not None:
            chunk["weight"] = rows.weight.astype(np.float64)
        if rows.propensity is not None:
            chunk["propensity"] = np.full(len(scores), rows.propensity, np.float64)
        if len(scores):
            self._chunks.append(chunk)

    def merge(self, other: "KeptRows") -> None:
        self._chunks.extend(other._chunks)

    def scored_rows(self) -> ScoredRows:
        return self._as_scored_rows(self._joined())

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self._joined())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, frequency_weights: bool) -> "KeptRows":
        kept = cls(frequency_weights)
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as stored:
                if stored:
                    kept.update(*kept._as_scored_rows(dict(stored)))
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise ValueError(
                f"this stream state is damaged ({error}); restore it from a copy or feed the "
                "rows again"
            ) from error
        return kept

    def _as_scored_rows(self, chunk: _Chunk) -> ScoredRows:
        weighting = chunk.get("weight"), chunk.get("propensity"), self._frequency_weights
        return chunk["scores"], Rows(chunk["outcome"], chunk["treatment"], *weighting)

    def _joined(self) -> _Chunk:
        chunks = list(self._chunks)
        names = sorted({name for chunk in chunks for name in chunk})
        return {name: np.concatenate([_column(chunk, name) for chunk in chunks]) for name in names}


def _column(chunk: _Chunk, name: str) -> Array:
    # Only weights can be absent from some chunks, and an absent weight is 1.
    return chunk[name] if name in chunk else np.ones(len(chunk["scores"]))
