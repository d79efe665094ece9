"""Which features drive a model's ranking."""

import numpy as np

from .._data import Rows
from .._encoding import Table
from .._inference import LEVEL, band
from .._metrics import difference_of
from .._results import Importance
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
    uplift, drops, start = np.subtract(*model.outcomes_of_encoded(x)), [], 0
    for coding in model.encoder.codings:
        inputs = x[:, start : start + coding.width]
        original, start = inputs.copy(), start + coding.width
        for _ in range(n_repeats):
            inputs[:] = random.permutation(original)
            shuffled = np.subtract(*model.outcomes_of_encoded(x))
            drops.append(difference_of((uplift, rows), (shuffled, rows), level))
        inputs[:] = original
    # Repeats share their rows, so averaging them must not narrow the interval.
    value, se = np.reshape([(drop.value, drop.se) for drop in drops], (-1, n_repeats, 2)).mean(1).T
    order = np.argsort(-value, kind="stable")
    names, value, se = tuple(model.encoder.names[at] for at in order), value[order], se[order]
    return Importance(
        names, value, se, *band(value, se, level, drops[0]._dof), level, drops[0].notes
    )
