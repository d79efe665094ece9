"""Keeps a sample of the rows that a model scores, to see whether they have drifted."""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._checks import DRIFT_ROWS, Finding, drift_findings
from .._data import Encoder, Table
from .._inputs import DataWarning


class Watched:
    def __init__(self, encoder: Encoder, n_rows: int) -> None:
        self._encoder, self._share = encoder, min(DRIFT_ROWS / n_rows, 1)
        self._random, self._sample = np.random.default_rng(0), list[pd.DataFrame]()

    @contextlib.contextmanager
    def scoring(self, features: pd.DataFrame) -> Iterator[None]:
        size = self._random.binomial(len(features), self._share)
        self._sample.append(features.iloc[self._random.choice(len(features), size, replace=False)])
        # One batch of a sorted file may look strange when the whole file does not.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            yield

    def drift(self) -> Iterator[Finding]:
        return drift_findings(self._encoder, Table(pd.concat(self._sample, ignore_index=True)))
