"""Rankings of several arms, each against the control."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from .. import _core
from .._data import Rows
from .._inputs import Array
from .._results import Importance
from .._stats import band
from .results import difference_of
from .source import ScoredRows, measured


def scored_pair(uplift: Array, rows: Rows, arm: int) -> ScoredRows:
    at, pair = rows.pair(arm)
    return uplift if uplift.ndim == 1 else np.ascontiguousarray(uplift[at, arm - 1]), pair


def scored_pairs(uplift: Array, rows: Rows) -> list[ScoredRows]:
    return [scored_pair(uplift, rows, arm) for arm in range(1, rows.n_arms)]


def mean_auuc(uplift: Array, rows: Rows) -> float:
    return float(
        np.mean([measured(_core.auuc(own))[0] for own in scored_pairs(uplift, rows.net())])
    )


def importance_of(
    uplift: Array,
    shuffled: Mapping[str, Callable[[], Iterator[Array]]],
    rows: Rows,
    level: float,
) -> Importance:
    """`shuffled` gives the uplift again for each shuffle of a feature. Arms are averaged."""
    whole, figures = scored_pairs(uplift, rows), []
    for repeats in shuffled.values():
        drops = [
            difference_of(first, second, level)
            for again in repeats()
            for first, second in zip(whole, scored_pairs(again, rows), strict=True)
        ]
        # Repeats and arms share their rows, so averaging them must not narrow the interval.
        figures.append(np.mean([(drop.value, drop.se) for drop in drops], 0))
    value, se = np.transpose(figures)
    order, features = np.argsort(-value, kind="stable"), list(shuffled)
    names, value, se = tuple(features[at] for at in order), value[order], se[order]
    return Importance(
        names, value, se, *band(value, se, level, drops[0].dof), level, drops[0].notes
    )
