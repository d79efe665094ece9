"""Scores batches with a model, and keeps a sample of them to see whether they have drifted."""

import contextlib
from collections.abc import Iterator

import numpy as np

from .._checks import DRIFT_ROWS
from .._data import Batch, Table
from .._inputs import Array, silenced
from .._io import Source
from .._models import Model
from .features import features_of_model


class Scorer:
    """A model, beside the `fields` of a table that it reads."""

    def __init__(self, model: Model, source: Source) -> None:
        self.model = model
        self.fields = features_of_model(model.encoder, source)
        self._share = min(DRIFT_ROWS / source.n_rows, 1)
        self._random = np.random.default_rng(0)
        self._sample: list[Table] = []

    def uplift(self, batch: Batch) -> Array:
        with self.watching(batch) as features:
            return self.model.uplift(features)

    @contextlib.contextmanager
    def watching(self, batch: Batch) -> Iterator[Table]:
        """The batch's features. One batch of a sorted file may look odd when the whole does not."""
        features = batch.table(self.fields)
        size = self._random.binomial(batch.n_rows, self._share)
        self._sample.append(features.take(self._random.choice(batch.n_rows, size, replace=False)))
        with silenced():
            yield features

    @property
    def sample(self) -> Table:
        """Of all the rows that were scored."""
        return Table.joined(self._sample)
