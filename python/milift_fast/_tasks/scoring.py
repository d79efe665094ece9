"""Scores batches with a model, and keeps a sample of them to see whether they have drifted."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._checks import DRIFT_ROWS
from .._data import Batch, Encoder, LabelCoding, Table, folded, likely_kind
from .._inputs import Array, silenced
from .._io import Source
from .._models import Model, Predicted
from .features import features_of_model


class Scorer:
    """A model, beside the `fields` of a table that it reads."""

    def __init__(self, model: Model, source: Source) -> None:
        self.model = model
        self._source = source
        if model.reads_given_frames and not source.frame:
            _require_evident_types(model.encoder)
        self.fields = features_of_model(model.encoder, source)
        self._share = min(DRIFT_ROWS / source.n_rows, 1)
        self._random = np.random.default_rng(0)
        self._sample: list[Table] = []

    def uplift(self, batch: Batch) -> Array:
        with self.watching(batch) as features:
            return self.model.uplift(features, self._as_given(batch))

    def predicted(self, batch: Batch, doses: Any = None) -> Predicted:
        with self.watching(batch) as features:
            return self.model.predicted(features, self._as_given(batch), doses)

    def _as_given(self, batch: Batch) -> Any:
        if not self.model.reads_given_frames:
            return None
        return self._source.as_given(self.model.encoder.names, batch.table_rows)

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


def _require_evident_types(encoder: Encoder) -> None:
    """A file cannot say whether a pipeline knew a label as 1, "1" or True."""
    for coding in encoder.codings:
        if isinstance(coding, LabelCoding):
            is_evident = not likely_kind(list(map(folded, coding.categories)))
        else:
            is_evident = coding.notation is None
        if not is_evident:
            raise ValueError(
                f"your pipeline was fitted on a data frame, whose type for {coding.name!r} a file "
                "does not keep; read the file into such a frame, and pass that"
            )
