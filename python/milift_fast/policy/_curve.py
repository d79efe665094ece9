"""Profit at every depth or budget, and an honest figure for the best of them."""

import itertools
import math
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs, _values
from .._inputs import Array, WeightKind
from .._results import Floats, margin
from ._choose import return_per_cost
from ._ledger import Ledger
from ._results import Profit, ProfitCurve

_MAX_POINTS = 10_000
_N_FOLDS = 10
_SLOPE_REACH = 0.05  # of the whole axis, on each side of a point


def profit_curve(
    effect: ArrayLike,
    y_true: ArrayLike,
    treatment: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike,
    over: Literal["depth", "budget"] = "depth",
    n_points: int = 101,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    level: float = 0.95,
    random_state: int = 0,
) -> ProfitCurve:
    """Profit per customer from contacting ever more rows of a held-out experiment.

    Both arms are ranked together, as `choose` ranks them: by predicted profit if `over="depth"`,
    and by return per unit of cost if `over="budget"`. Tied rows are shared. `random_state` seeds
    the folds behind `best_profit`; the other arguments are those of `choose` and `profit`.
    """
    _inputs.require_choice("over", over, ("depth", "budget"))
    _inputs.require_share("level", level)
    n_points = _inputs.whole_number("n_points", n_points, 2, _MAX_POINTS)
    seed = _inputs.whole_number("random_state", random_state, 0)
    weighting = sample_weight, propensity, weight_kind
    ledger = Ledger.of_experiment({"effect": effect}, y_true, treatment, value, cost, *weighting)
    returns = _values.numbers("effect", effect, len(ledger.outcome)) * ledger.value
    if over == "depth":
        cuts = _Cuts(returns - ledger.cost, ledger.everyone, n_points)
    elif (steps := ledger.everyone * ledger.cost).any():
        cuts = _Cuts(return_per_cost(returns, ledger.cost), steps, n_points)
    else:
        raise ValueError("cost is 0 in every row, so there is no budget to vary; use over='depth'")

    profits, fraction, spend, se = _measure(ledger, cuts)
    best_profit, reach = _profit_of_the_best(ledger, cuts, seed, level), margin(se, level)
    band = profits - reach, profits + reach
    notes = ledger.notes(ledger.everyone > 0)
    best = int(profits.argmax())
    return ProfitCurve(fraction, spend, profits, *band, best, best_profit, over, level, notes)


class _Cuts:
    """Evenly spaced points along a ranking. Each takes whole blocks of rows, and part of one."""

    def __init__(self, scores: Floats, steps: Floats, n_points: int) -> None:
        """`steps` is how far along the axis each row goes."""
        order = _core.uplift_order(scores)
        keys, reached = -scores[order], np.r_[0, steps[order].cumsum()]
        self.steps, self.axis = steps, np.linspace(0, reached[-1], n_points)
        crossing = (reached.searchsorted(self.axis, "right") - 1).clip(max=len(keys) - 1)
        starts, ends = (keys.searchsorted(keys[crossing], side) for side in ("left", "right"))
        bounds = np.unique(np.r_[0, starts, ends, len(keys)])
        self.blocks = [order[start:end] for start, end in itertools.pairwise(bounds)]
        self.block = bounds.searchsorted(starts)
        width = reached[ends] - reached[starts]
        into = self.axis - reached[starts]
        self.part = np.divide(into, width, out=np.ones(n_points), where=width > 0).clip(0, 1)

    def totals(self, by_block: Array, power: int = 1) -> Floats:
        """At each point, the sum over its rows, a shared row counting by its part to this power."""
        part = (self.part**power).reshape(-1, *[1] * (by_block.ndim - 1))
        before = np.concatenate([0 * by_block[:1], by_block.cumsum(0)])
        return np.asarray(before[self.block] + part * by_block[self.block])

    def share_of_blocks(self, point: int) -> Floats:
        """How much of each block a point contacts."""
        shares = np.zeros(len(self.blocks))
        shares[: self.block[point]], shares[self.block[point]] = 1, self.part[point]
        return shares


def _measure(ledger: Ledger, cuts: _Cuts) -> tuple[Floats, Floats, Floats, Floats]:
    """Each point's profit, share contacted, spend and standard error.

    A row's influence at a point is `contact * (own @ [gain, step]) + shared @ weights`, so sums of
    products of those five columns give every point's variance in one pass.
    """
    sums, products = [], []
    for rows in cuts.blocks:
        parts, weights = ledger.parts(rows), ledger.weights(rows)
        sums.append([*parts.sum(1), weights[2].sum()])
        columns = np.vstack([parts.sum(0), cuts.steps[rows], weights])
        products.append((columns * ledger.per_copy(rows)) @ columns.T)
    totals, gram = cuts.totals(np.array(sums)), np.array(products)
    means, fraction = totals[:, :3], totals[:, 3]
    profits = means.sum(1)
    # The cut-off moves with the sample, and each row that crosses it brings the marginal profit.
    slope = _slopes(cuts.axis, profits)
    own, shared = np.column_stack([np.ones_like(slope), -slope]), -means
    shared[:, 2] += slope * cuts.axis
    variance = (
        np.einsum("pi,pij,pj->p", own, cuts.totals(gram[:, :2, :2], 2), own)
        + 2 * np.einsum("pi,pij,pj->p", own, cuts.totals(gram[:, :2, 2:]), shared)
        + np.einsum("pi,ij,pj->p", shared, gram[:, 2:, 2:].sum(0), shared)
    )
    return profits, fraction, np.abs(means[:, 2]), np.sqrt(variance.clip(0))


def _slopes(axis: Floats, profits: Floats) -> Floats:
    reach = _SLOPE_REACH * axis[-1]
    low, high = (axis - reach).clip(0), (axis + reach).clip(max=axis[-1])
    slope = (np.interp(high, axis, profits) - np.interp(low, axis, profits)) / (high - low)
    slope[[0, -1]] = 0  # the ends have no cut-off
    return np.asarray(slope)


def _profit_of_the_best(ledger: Ledger, cuts: _Cuts, seed: int, level: float) -> Profit:
    """Each fold is contacted to the point that did best on the folds before it.

    No row bears on its own decision, nor on that of rows which bear on it, so the usual interval
    holds; with all other folds it would not. The first fold only helps to choose.
    """
    rows, fold, part = _folds(ledger, seed)
    block = np.empty(len(ledger.weight), np.int64)
    for number, own in enumerate(cuts.blocks):
        block[own] = number
    block, shape = block[rows], (len(cuts.blocks), _N_FOLDS)
    gains = np.bincount(block * _N_FOLDS + fold, part * ledger.parts(rows).sum(0), math.prod(shape))
    best_so_far = cuts.totals(gains.reshape(shape)).cumsum(1).argmax(0)
    shares = np.array([cuts.share_of_blocks(point) for point in best_so_far])
    profit = ledger.part(rows, part * (fold > 0)).profit(shares[fold - 1, block], level)
    n_contacts = (profit.n_contacts or 0) * ledger.n_customers / profit.n_customers
    return replace(profit, n_customers=ledger.n_customers, n_contacts=n_contacts)


def _folds(ledger: Ledger, seed: int) -> tuple[Array, Array, Floats]:
    """Rows, their folds, and how much of each is there. An aggregated row is dealt out too."""
    random, rows = np.random.default_rng(seed), np.flatnonzero(ledger.weight)
    fold, part = random.integers(_N_FOLDS, size=len(rows)), np.ones(len(rows))
    if ledger.frequency_weights:
        copies = np.ceil(ledger.weight[rows].clip(max=1e18)).astype(np.int64)
        dealt = random.multinomial(copies, np.full(_N_FOLDS, 1 / _N_FOLDS))
        at, fold = dealt.nonzero()
        rows, part = rows[at], dealt[at, fold] / copies[at]
    for arm in (ledger.treated[rows] > 0, ledger.control[rows] > 0):
        if not fold[arm].any():  # a tiny arm must not vanish with the first fold
            fold[arm] = 1
    return rows, fold, part
