"""Which features drive a model's ranking."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._data import Rows, Table
from .._inputs import Array
from .._metrics import importance_of
from .._results import Importance
from .._stats import LEVEL
from .model import Model


def permutation_importance(
    model: Model,
    table: Table,
    rows: Rows,
    n_repeats: int = 3,
    level: float = LEVEL,
    seed: int | None = 0,
) -> Importance:
    """`rows` holds the outcomes as they were recorded."""
    rows = rows.oriented(model.lower_is_better, model.is_binary).numbered()
    x, random = model.encoder.encode(table), np.random.default_rng(seed)

    def shuffles(position: int) -> Iterator[Array]:
        original = x[:, inputs := model.encoder.inputs_of([position])]
        for _ in range(n_repeats):
            x[:, inputs] = random.permutation(original)
            yield model.uplift_of_encoded(x)
        x[:, inputs] = original

    shuffled = {name: partial(shuffles, at) for at, name in enumerate(model.encoder.names)}
    return importance_of(model.uplift_of_encoded(x), shuffled, rows, level)
