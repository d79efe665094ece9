"""A model that keeps a sample of the rows that it scores, to see whether they have drifted."""

import warnings

import numpy as np
import pandas as pd

from .._checks import DRIFT_ROWS, Findings
from .._encoding import Table
from .._inputs import Array, DataWarning
from .._serving import Model


class Watched:
    def __init__(self, model: Model, n_rows: int) -> None:
        self._model, self._share = model, min(DRIFT_ROWS / n_rows, 1)
        self._random, self._sample = np.random.default_rng(0), list[pd.DataFrame]()

    def uplift(self, features: pd.DataFrame) -> Array:
        size = self._random.binomial(len(features), self._share)
        self._sample.append(features.iloc[self._random.choice(len(features), size, replace=False)])
        # One batch of a sorted file may look strange when the whole file does not.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return self._model.uplift(Table(features))

    def drift(self) -> Findings:
        return self._model.drift(Table(pd.concat(self._sample, ignore_index=True)))
