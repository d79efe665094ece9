"""Profit at every depth or budget, and an honest figure for the best of them."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._data import Rows
from .._inference import band, variance_of_sums
from .._inputs import Array
from .._results import Floats
from .limit import return_per_cost
from .results import Profit, ProfitCurve
from .tally import Money, Tally

_N_FOLDS = 10
_SLOPE_REACH = 0.05  # of the whole axis, on each side of a point


def curve_of_rows(
    effect: Floats,
    rows: Rows,
    money: Money,
    over: str,
    n_points: int,
    level: float,
    seed: int | None,
) -> ProfitCurve:
    returns = effect * money.value
    if over == "depth":
        blocks = _blocks(returns - money.cost, rows.weights(), n_points)
    elif (steps := rows.weights() * money.cost).any():
        blocks = _blocks(return_per_cost(returns, money.cost), steps, n_points)
    else:
        raise ValueError("cost is 0 in every row, so there is no budget to vary; use over='depth'")
    tally = tally_in_folds(rows, money, blocks, blocks.max() + 1, np.random.default_rng(seed))
    return curve_of_tally(tally, over, n_points, level)


def tally_in_folds(
    rows: Rows, money: Money, blocks: Array, n_blocks: int, random: np.random.Generator
) -> Tally:
    """A cell for each block of the ranking, best first, and each fold."""
    at, fold, share = _folds(rows, random)
    dealt = replace(rows.take(at), weight=rows.weights()[at] * share)
    return Tally.of(dealt, money.take(at), blocks[at] * _N_FOLDS + fold, n_blocks * _N_FOLDS)


def curve_of_tally(in_folds: Tally, over: str, n_points: int, level: float) -> ProfitCurve:
    """The rows of a block count as tied."""
    tally = in_folds.pooled(_N_FOLDS)
    # What a row adds to the axis, as factors on the tally's columns.
    step = (np.eye(6)[2] if over == "depth" else -np.eye(6)[5]) * tally.scale
    cuts = _Cuts(tally.sums @ step, n_points)
    profits, fraction, spend, se = _measure(tally, cuts, step)
    best, best_profit = int(profits.argmax()), _profit_of_the_best(in_folds, cuts, level)
    (low, high), notes = band(profits, se, level), tally.notes(tally.sums[:, 2] > 0)
    return ProfitCurve(fraction, spend, profits, low, high, best, best_profit, over, level, notes)


def _blocks(scores: Floats, steps: Floats, n_points: int) -> Array:
    """Numbers stretches of the ranking, such that every point falls in one whose rows all tie."""
    order = _core.uplift_order(scores)
    keys, reached = -scores[order], np.r_[0, steps[order].cumsum()]
    axis = np.linspace(0, reached[-1], n_points)
    crossing = (reached.searchsorted(axis, "right") - 1).clip(max=len(keys) - 1)
    starts, ends = (keys.searchsorted(keys[crossing], side) for side in ("left", "right"))
    sizes, blocks = np.diff(np.unique(np.r_[0, starts, ends, len(keys)])), np.empty_like(order)
    blocks[order] = np.repeat(np.arange(len(sizes)), sizes)
    return blocks


class _Cuts:
    """Evenly spaced points along a ranking. Each takes whole blocks of rows, and part of one."""

    def __init__(self, steps: Floats, n_points: int) -> None:
        """`steps` is how far along the axis each block goes."""
        reached, self.n_blocks = np.r_[0, steps.cumsum()], len(steps)
        self.axis = np.linspace(0, reached[-1], n_points)
        self.block = (reached.searchsorted(self.axis, "right") - 1).clip(max=len(steps) - 1)
        width, into = np.diff(reached)[self.block], self.axis - reached[self.block]
        self.part = np.divide(into, width, out=np.ones(n_points), where=width > 0).clip(0, 1)

    def totals(self, by_block: Array, power: int = 1) -> Floats:
        """At each point, the sum over its rows, a shared row counting by its part to this power."""
        part = (self.part**power).reshape(-1, *[1] * (by_block.ndim - 1))
        before = np.concatenate([0 * by_block[:1], by_block.cumsum(0)])
        return np.asarray(before[self.block] + part * by_block[self.block])

    def share_of_blocks(self, point: int) -> Floats:
        """How much of each block a point contacts."""
        shares = np.zeros(self.n_blocks)
        shares[: self.block[point]], shares[self.block[point]] = 1, self.part[point]
        return shares


def _measure(tally: Tally, cuts: _Cuts, step: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each point's profit, share contacted, spend and standard error.

    A row's influence at a point is `contact * (of_contact @ [gain, step]) + shared @ weights`, so
    sums of products of those five columns give every point's variance in one pass.
    """
    totals = cuts.totals(tally.sums * tally.scale)
    means, fraction = totals[:, 3:], totals[:, 2]
    columns = np.vstack([np.r_[0, 0, 0, tally.scale[3:]], step, np.diag(tally.scale)[:3]])
    gram = columns @ tally.products @ columns.T
    profits = means.sum(1)
    # The cut-off moves with the sample, and each row that crosses it brings the marginal profit.
    slope = _slopes(cuts.axis, profits)
    of_contact, shared = np.column_stack([np.ones_like(slope), -slope]), -means
    shared[:, 2] += slope * cuts.axis
    crossed = cuts.totals(gram[:, :2, 2:])
    of_all = np.broadcast_to(gram[:, 2:, 2:].sum(0), (len(slope), 3, 3))
    products = np.block([[cuts.totals(gram[:, :2, :2], 2), crossed], [crossed.mT, of_all]])
    variance = variance_of_sums(np.hstack([of_contact, shared]), products)
    return profits, fraction, np.abs(means[:, 2]), np.sqrt(variance)


def _slopes(axis: Floats, profits: Floats) -> Floats:
    reach = _SLOPE_REACH * axis[-1]
    low, high = (axis - reach).clip(0), (axis + reach).clip(max=axis[-1])
    slope = (np.interp(high, axis, profits) - np.interp(low, axis, profits)) / (high - low)
    slope[[0, -1]] = 0  # the ends have no cut-off
    return np.asarray(slope)


def _profit_of_the_best(in_folds: Tally, cuts: _Cuts, level: float) -> Profit:
    """Each fold is contacted to the point that did best on the folds before it.

    No row bears on its own decision, nor on that of rows which bear on it, so the usual interval
    holds; with all other folds it would not. The first fold only helps to choose.
    """
    gains = (in_folds.sums[:, 3:] @ in_folds.scale[3:]).reshape(-1, _N_FOLDS)
    best_so_far = cuts.totals(gains).cumsum(1).argmax(0)
    shares = np.column_stack([cuts.share_of_blocks(point) for point in best_so_far[:-1]])
    judged = in_folds.take(np.arange(gains.size) % _N_FOLDS > 0)
    profit, n_customers = judged.profit(shares.ravel(), level), in_folds.n_customers
    n_contacts = (profit.n_contacts or 0) * n_customers / profit.n_customers
    return replace(profit, n_customers=n_customers, n_contacts=n_contacts)


def _folds(rows: Rows, random: np.random.Generator) -> tuple[Array, Array, Floats]:
    """Row numbers, their folds, and how much of each is there. An aggregated row is dealt out."""
    at = rows.counted()
    fold, part = random.integers(_N_FOLDS, size=len(at)), np.ones(len(at))
    if rows.frequency_weights:
        copies = np.ceil(rows.weights()[at].clip(max=1e18)).astype(np.int64)
        dealt = random.multinomial(copies, np.full(_N_FOLDS, 1 / _N_FOLDS))
        kept, fold = dealt.nonzero()
        at, part = at[kept], dealt[kept, fold] / copies[kept]
    for arm in range(rows.n_arms):
        if not fold[in_arm := rows.arm[at] == arm].any():
            fold[in_arm] = 1  # a tiny arm must not vanish with the first fold
    return at, fold, part
