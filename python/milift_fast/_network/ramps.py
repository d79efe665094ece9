"""The ensemble's piecewise-linear encoding: where its ramps lie, and sums over them."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._inputs import Array
from .randomness import Use, generator

_SAMPLE_ROWS = 50_000
_STEPS_PER_UNIT = 1024


def ramp_knots(x: Array, n_ramps: int, seed: int) -> list[list[float]]:
    """For each input, up to `n_ramps + 1` quantiles. A flag gets one ramp."""
    sample = x
    if len(x) > _SAMPLE_ROWS:
        sample = x[generator(seed, Use.KNOTS).choice(len(x), _SAMPLE_ROWS, replace=False)]
    quantiles = np.around((len(sample) - 1) * (np.arange(1, n_ramps) / n_ramps)).astype(int)
    columns = np.sort(sample.T.copy())
    knots = []
    for column, low, high in zip(columns, x.min(0).tolist(), x.max(0).tolist(), strict=True):
        is_new = np.r_[True, column[1:] != column[:-1]]
        inner = column[is_new]
        if len(inner) > n_ramps + 1:  # rounded, or they would give some customers' values away
            inner = np.round(column[quantiles] * _STEPS_PER_UNIT) / _STEPS_PER_UNIT
            low = math.floor(low * _STEPS_PER_UNIT) / _STEPS_PER_UNIT
            high = math.ceil(high * _STEPS_PER_UNIT) / _STEPS_PER_UNIT
        knots.append(np.union1d(inner, [low, high if high > low else low + 1]).tolist())
    return knots


class Ramps(NamedTuple):
    """Each ramp rises from 0 to 1 as the input numbered `source` passes from `low` to `high`."""

    source: Array
    low: Array
    high: Array

    @classmethod
    def between(cls, knots: list[list[float]]) -> "Ramps":
        spans = [span for points in knots for span in itertools.pairwise(points)]
        low, high = np.array(spans, np.float32).T.copy()
        source = np.arange(len(knots), dtype=np.int64).repeat([len(points) - 1 for points in knots])
        return cls(source, low, high)

    def moments(self, x: Array, values: Array, fold: Array | None, n_folds: int) -> Array:
        """The sums of five values for each row, times each ramp to the powers 0, 1 and 2.

        Returns:
            A float64 array of (fold, power, value, ramp). Rows with no fold are in an extra one.
        """
        if fold is None:
            fold = np.full(len(x), n_folds, np.int64)
        n_sums = n_folds + 1
        powers = _core.Ramps(*self).moments(x, values, fold, n_sums).reshape(n_sums, -1, 2, 5)
        plain = np.stack([np.bincount(fold, column, n_sums) for column in values.T], 1)
        plain = np.broadcast_to(plain[:, None, None], (n_sums, len(self.source), 1, 5))
        return np.concatenate([plain, powers], 2).transpose(0, 2, 3, 1)

    def siblings(self) -> Array:
        """How many ramps each ramp's input has."""
        return np.bincount(self.source)[self.source]

    def per_input_mean(self, values: Array) -> Array:
        """Each ramp's value, in the last axis, replaced by the mean over its input's ramps."""
        _, starts = np.unique(self.source, return_index=True)
        totals = np.add.reduceat(values, starts, axis=-1)
        return np.asarray(totals[..., self.source] / self.siblings())
