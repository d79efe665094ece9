"""How the effect falls along a ranking."""

import numpy as np

from .. import _core
from .._data import MOST_GROUPS
from .._inputs import Array
from .._results import Curve, Floats
from .._stats import Cuts, band, local_slopes
from ._sample import Sample


def toc_of(
    scores: Floats, priority: Array, sample: Sample, fractions: Floats, level: float
) -> Curve:
    """A unit's influence changes only as the cut passes its rows, so one walk gives every point."""
    order = _core.uplift_order(priority)
    weight, keys = sample.weight[order], priority[order]
    terms = np.stack([weight, weight * (scores[order] - sample.mean(scores))])
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    steps, gains = np.add.reduceat(terms, starts, 1)
    cuts, ends = Cuts(steps, fractions), np.r_[starts, len(keys)]
    value = cuts.totals(gains) / fractions
    rates = local_slopes(np.r_[0, steps.cumsum()], np.r_[0, gains.cumsum()], cuts.axis)
    units = (order if sample.units is None else sample.units[order]) % MOST_GROUPS
    n_units = min(sample.n_units, MOST_GROUPS)

    def sums(first: int, last: int) -> Floats:
        return np.stack(
            [np.bincount(units[first:last], own, n_units) for own in terms[:, first:last]]
        )

    whole, above, done, variance = sums(0, len(keys)), np.zeros((2, n_units)), 0, []
    for block, part, rate, fraction in zip(cuts.block, cuts.part, rates, fractions, strict=True):
        above, done = above + sums(done, ends[block]), ends[block]
        top_weight, top_gain = above + part * sums(done, ends[block + 1])
        influence = (top_gain - rate * top_weight) / fraction - whole[1]
        variance.append(np.square(influence - influence.sum() * whole[0]).sum())
    se = np.sqrt(np.array(variance) * n_units / (n_units - 1))
    return Curve(fractions, value, *band(value, se, level, sample.dof), level, sample.notes, "toc")
