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
    """Returns one treated arm's scores, and its two-arm experiment against the control."""
    in_pair, pair = rows.pair(arm)
    scores = uplift if uplift.ndim == 1 else np.ascontiguousarray(uplift[in_pair, arm - 1])
    return scores, pair


def scored_pairs(uplift: Array, rows: Rows) -> list[ScoredRows]:
    return [scored_pair(uplift, rows, arm) for arm in range(1, rows.n_arms)]


def mean_auuc(uplift: Array, rows: Rows) -> float:
    areas = [measured(_core.auuc(pair))[0] for pair in scored_pairs(uplift, rows.net())]
    return float(np.mean(areas))


def importance_of(
    uplift: Array,
    shuffled: Mapping[str, Callable[[], Iterator[Array]]],
    rows: Rows,
    level: float,
) -> Importance:
    """Returns each feature's permutation importance in AUUC, averaged over the treated arms.

    `shuffled` gives the uplift again for each shuffle of a feature.
    """
    whole = scored_pairs(uplift, rows)
    figures = []
    for repeats in shuffled.values():
        drops = [
            difference_of(first, second, level)
            for again in repeats()
            for first, second in zip(whole, scored_pairs(again, rows), strict=True)
        ]
        # Repeats and arms share their rows, so averaging them must not narrow the interval.
        figures.append(np.mean([(drop.value, drop.se) for drop in drops], 0))
    value, se = np.transpose(figures)
    order = np.argsort(-value, kind="stable")
    value, se = value[order], se[order]
    low, high = band(value, se, level, drops[0].dof)
    features = list(shuffled)
    names = tuple(features[place] for place in order)
    return Importance(names, value, se, low, high, level, drops[0].notes)
