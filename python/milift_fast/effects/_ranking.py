"""The targeting operator characteristic (TOC): how the effect falls along a ranking."""

import numpy as np

from .. import _core
from .._inputs import Array
from .._results import Curve, Floats
from .._stats import Cuts, local_slopes
from ._sample import Sample


def toc_of(sample: Sample, priority: Array, fractions: Floats, level: float) -> Curve:
    """Returns the mean score in each top fraction less the overall mean, with ties shared."""
    order = _core.uplift_order(priority)
    columns = np.stack([sample.weight, sample.weight * (sample.scores - sample.effect)])
    keys = priority[order]
    tie_starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    ranked = columns.take(order, axis=1)
    steps, gains = np.add.reduceat(ranked, tie_starts, 1)
    among_ties = Cuts(steps, fractions)
    value = among_ties.totals(gains) / fractions
    slope = local_slopes(np.r_[0, steps.cumsum()], np.r_[0, gains.cumsum()], among_ties.axis)
    # A row's influence, as factors on its columns.
    if_taken = np.column_stack([-slope / fractions, 1 / fractions])
    always = np.column_stack([slope - value, -np.ones(len(value))])

    # Only the ties that a point cuts need to be blocks of their own.
    first_ties = np.unique(np.r_[0, among_ties.block, among_ties.block + 1])
    first_ties = first_ties[first_ties < len(steps)]
    cuts = Cuts(np.add.reduceat(steps, first_ties), fractions)
    edges = np.r_[tie_starts[first_ties], len(order)]
    block = np.empty_like(order)
    block[order] = np.repeat(np.arange(cuts.n_blocks), np.diff(edges))

    row_errors = sample.row_errors
    products = np.array([[row_errors.products(a, b, block) for a in columns] for b in columns])
    by_side = cuts.squares(products.transpose(2, 3, 0, 1), if_taken[:, None], always[:, None])
    grouped = None
    if row_errors.group is not None:
        corrected = ranked * row_errors.leverage_factors[order]
        grouped = _grouped_variance(
            corrected, row_errors.group[order], edges, cuts, if_taken, always
        )
    errors = row_errors.errors
    se = errors.se(by_side[:, :2], rest=by_side[:, 2], grouped=grouped)
    low, high = errors.band(value, se, level)
    return Curve(fractions, value, low, high, level, errors.notes, "toc")


def _grouped_variance(
    columns: Floats, group: Array, edges: Array, cuts: Cuts, if_taken: Floats, always: Floats
) -> Floats:
    """Returns each point's variance, in one walk down ranked rows whose blocks end at `edges`."""
    n_groups = int(group.max()) + 1

    def sums(first_block: int, last_block: int) -> Floats:
        rows = slice(edges[first_block], edges[last_block])
        return np.array([np.bincount(group[rows], column[rows], n_groups) for column in columns])

    whole = sums(0, cuts.n_blocks)
    above = np.zeros(whole.shape)
    n_passed = 0
    variance = np.empty(len(cuts.axis))
    for point, (block, part) in enumerate(zip(cuts.block, cuts.part, strict=True)):
        above += sums(n_passed, block)
        n_passed = block
        top = above + part * sums(block, block + 1)
        influences = (if_taken[point, :, None] * top + always[point, :, None] * whole).sum(0)
        variance[point] = np.square(influences).sum()
    return variance
