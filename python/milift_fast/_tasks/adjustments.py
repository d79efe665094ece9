"""Each row's estimated propensities and offset, on disk, for every later pass over the table."""

import tempfile
import threading
import weakref
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .._data import Batch, Rows, per_arm


class Adjustments:
    def __init__(self, batches: Iterable[tuple[Rows, Batch]], n_treated: int) -> None:
        """The batches span the whole table, and their rows carry both columns."""
        self._width = n_treated + 1
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for rows, batch in batches:
            lines = np.zeros((len(batch.span), self._width))
            lines[batch.numbers - batch.span.start] = np.c_[rows.propensity, rows.offset]
            self._file.write(lines.data)

    def added_to(self, rows: Rows, batch: Batch) -> Rows:
        lines = np.empty((len(batch.span), self._width))
        with self._lock:
            self._file.seek(lines.strides[0] * batch.span.start)
            self._file.readinto(lines.data)
        lines = lines[batch.numbers - batch.span.start]
        return replace(rows, propensity=per_arm(lines[:, :-1]).copy(), offset=lines[:, -1].copy())
