"""Which features drive a model's ranking."""

from typing import Any

import numpy as np

from .._metrics import compare
from .._results import Importance, margin
from .model import Model
from .sample import Sample


def permutation_importance(
    model: Model, sample: Sample, n_repeats: int = 3, level: float = 0.95, seed: int | None = 0
) -> Importance:
    y, treatment, weight, propensity, _ = sample.rows
    options: dict[str, Any] = {"sample_weight": weight, "propensity": propensity, "level": level}
    x, random = model.encoder.encode(sample.table), np.random.default_rng(seed)
    uplift, drops, start = np.subtract(*model.outcomes_of_encoded(x)), [], 0
    for coding in model.encoder.codings:
        inputs = x[:, start : start + coding.width]
        original, start = inputs.copy(), start + coding.width
        for _ in range(n_repeats):
            inputs[:] = random.permutation(original)
            shuffled = np.subtract(*model.outcomes_of_encoded(x))
            drops.append(compare(y, uplift, shuffled, treatment, **options))
        inputs[:] = original
    # Repeats share their rows, so averaging them must not narrow the interval.
    value, se = np.reshape([(drop.value, drop.se) for drop in drops], (-1, n_repeats, 2)).mean(1).T
    order = np.argsort(-value, kind="stable")
    names, value, se = tuple(model.encoder.names[at] for at in order), value[order], se[order]
    reach = margin(se, level)
    return Importance(names, value, se, value - reach, value + reach, level, drops[0].notes)
