"""The state of an exact stream: a copy of every row."""

import numpy as np

from .. import _core
from .._data import Rows
from .._inputs import Array, column
from .source import ScoredRows

DAMAGED = "this stream state is damaged ({}); restore it from a copy or feed the rows again"

_Chunk = dict[str, Array]


class KeptRows:
    """Mirrors `_core.Stream`. Chunks are never changed, so that merged states may share them."""

    def __init__(self, frequency_weights: bool) -> None:
        self._frequency_weights = frequency_weights
        self.chunks: list[_Chunk] = []

    def update(self, scores: Array, rows: Rows) -> None:
        _core.check_rows(scores, rows, "y_true")
        chunk = {
            "scores": scores.copy(),
            "outcome": rows.outcome.astype(np.uint8 if rows.is_binary else rows.outcome.dtype),
            "treatment": rows.arm.astype(np.uint8),
        }
        if rows.weight is not None:
            chunk["weight"] = rows.weight.astype(np.float64)
        if rows.propensity is not None:
            chunk["propensity"] = np.full(len(scores), rows.propensity, np.float64)
        if len(scores):
            self.chunks.append(chunk)

    def merge(self, other: "KeptRows") -> None:
        self.chunks.extend(other.chunks)

    def scored_rows(self) -> ScoredRows:
        return _scored_rows(self._joined(), self._frequency_weights)

    def to_bytes(self) -> bytes:
        """Returns a line of the columns' names and types, and then each column's values."""
        columns = self._joined()
        header = " ".join(f"{name}:{array.dtype.str}" for name, array in columns.items())
        return b"".join([f"{header}\n".encode(), *(array.data for array in columns.values())])

    @classmethod
    def from_bytes(cls, data: bytes, frequency_weights: bool) -> "KeptRows":
        """The number of rows follows from the length of `data`, so nothing in it sets a size."""
        kept = cls(frequency_weights)
        try:
            start = data.index(b"\n") + 1
            fields = (field.split(":") for field in data[:start].decode().split())
            types = {name: np.dtype(code) for name, code in fields}
            columns = {}
            n_rows, rest = divmod(len(data) - start, sum(t.itemsize for t in types.values()) or 1)
            if rest:
                raise ValueError("it is cut short")
            for name, dtype in types.items():
                columns[name] = column(name, np.frombuffer(data, dtype, n_rows, start))
                start += n_rows * dtype.itemsize
            if columns:
                scores, rows = _scored_rows(columns, frequency_weights)
                kept.update(scores, rows)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(DAMAGED.format(error)) from error
        return kept

    def _joined(self) -> _Chunk:
        chunks = list(self.chunks)
        names = sorted({name for chunk in chunks for name in chunk})
        return {name: np.concatenate([_or_ones(chunk, name) for chunk in chunks]) for name in names}


def _scored_rows(chunk: _Chunk, frequency_weights: bool) -> ScoredRows:
    rows = Rows(
        chunk["outcome"],
        chunk["treatment"],
        weight=chunk.get("weight"),
        propensity=chunk.get("propensity"),
        frequency_weights=frequency_weights,
    )
    return chunk["scores"], rows


def _or_ones(chunk: _Chunk, name: str) -> Array:
    # Only weights can be absent from some chunks, and an absent weight is 1.
    return chunk[name] if name in chunk else np.ones(len(chunk["scores"]))
