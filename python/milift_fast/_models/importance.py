"""Which features drive a model's ranking."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .._data import Rows, Table, per_arm
from .._inputs import Array
from .._results import Importance
from .._stats import LEVEL
from .formula import evaluated
from .inputs import Inputs
from .model import Model


def permutation_importance(
    model: Model,
    table: Table,
    rows: Rows,
    n_repeats: int = 3,
    level: float = LEVEL,
    seed: int | None = 0,
    *,
    X: Any = None,
) -> Importance:
    """The AUUC lost by shuffling each feature.

    `rows` holds the outcomes as they were recorded, and `X` is as in `Model.uplift`.
    """
    from .._metrics import importance_of  # which serving does without

    if model.is_mailing:
        raise TypeError("a mailing model predicts no uplift, so it has no AUUC to lose")
    rows = rows.oriented(model.lower_is_better, model.is_binary).numbered()
    inputs = Inputs(table, model.encoder, X)
    uplift = per_arm(evaluated(model.effects, inputs))
    random = np.random.default_rng(seed)

    def shuffles(position: int) -> Iterator[Array]:
        for _ in range(n_repeats):
            with inputs.shuffled(position, random.permutation(table.n_rows)):
                shuffled_uplift = per_arm(evaluated(model.effects, inputs))
            yield shuffled_uplift

    names = model.encoder.names
    shuffled = {name: partial(shuffles, position) for position, name in enumerate(names)}
    return importance_of(uplift, shuffled, rows, level)
