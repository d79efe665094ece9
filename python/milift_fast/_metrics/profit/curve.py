"""Profit at every depth or budget, and an honest figure for the best of them."""

from dataclasses import replace

import numpy as np

from ... import _core
from ..._data import Rows, row_draws
from ..._inputs import Array
from ..._results import Floats
from ..._stats import Cuts, band, local_slopes, variance_of_sums
from .limit import return_per_cost
from .results import Profit, ProfitCurve
from .tally import ARM_COLUMNS, Money, Tally

_N_FOLDS = 10
_BAND_GROUPS, _GROUPS_AT_ONCE = 2048, 64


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
    if rows.groups is not None:
        rows = replace(rows, groups=_core.buckets(rows.groups, _BAND_GROUPS))
    at, fold, share = _folds(rows, random)
    dealt = replace(rows.take(at), weight=rows.weights()[at] * share)
    return Tally.of(dealt, money.take(at), blocks[at] * _N_FOLDS + fold, n_blocks * _N_FOLDS)


def curve_of_tally(in_folds: Tally, over: str, n_points: int, level: float) -> ProfitCurve:
    """The rows of a block count as tied."""
    tally = in_folds.pooled(_N_FOLDS)
    # What a row adds to the axis, as factors on the tally's columns.
    step = (np.eye(6)[2] if over == "depth" else -np.eye(6)[5]) * tally.scale
    cuts = Cuts(tally.sums @ step, np.linspace(0, 1, n_points))
    profits, fraction, spend, se = _measure(tally, cuts, step)
    best, best_profit = int(profits.argmax()), _profit_of_the_best(in_folds, cuts, level)
    (low, high), notes = band(profits, se, level, tally.dof), tally.notes(tally.sums[:, 2] > 0)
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


def _measure(tally: Tally, cuts: Cuts, step: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each point's profit, share contacted, spend and standard error.

    A row's influence at a point is `contact * (of_contact @ [gain, step]) + shared @ weights`, so
    sums of products of those five columns give every point's variance in one pass.
    """
    totals = cuts.totals(tally.sums * tally.scale)
    means, fraction = totals[:, 3:], totals[:, 2]
    profits = means.sum(1)
    slope = local_slopes(cuts.axis, profits, cuts.axis)
    of_contact, shared = np.column_stack([np.ones_like(slope), -slope]), -means
    shared[:, 2] += slope * cuts.axis
    columns = np.vstack([np.r_[0, 0, 0, tally.scale[3:]], step, np.diag(tally.scale)[:3]])

    def variance_from(columns: Floats) -> Floats:
        gram = columns @ tally.products @ columns.T
        crossed = cuts.totals(gram[:, :2, 2:])
        of_all = np.broadcast_to(gram[:, 2:, 2:].sum(0), (len(slope), 3, 3))
        products = np.block([[cuts.totals(gram[:, :2, :2], 2), crossed], [crossed.mT, of_all]])
        return np.asarray(variance_of_sums(np.hstack([of_contact, shared]), products))

    if tally.groups and tally.group_errors:
        variance = np.zeros(len(slope))
        for start in range(0, tally.groups.n_groups, _GROUPS_AT_ONCE):
            sums = tally.groups.dense(cuts.n_blocks, some := slice(start, start + _GROUPS_AT_ONCE))
            top = cuts.totals(sums)
            parts = (top[..., 3:] + shared[:, None] * sums.sum(0)[:, :3]) * tally.scale[:3]
            parts[..., 2] -= slope[:, None] * (top @ step)
            variance += tally.group_errors.variance(parts, some)
    else:
        variance = variance_from(columns)
    by_arm = np.column_stack([variance_from(columns * own) for own in ARM_COLUMNS])
    return profits, fraction, np.abs(means[:, 2]), np.sqrt(variance + tally.surplus(by_arm))


def _profit_of_the_best(in_folds: Tally, cuts: Cuts, level: float) -> Profit:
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
    if rows.groups is not None:  # by the seed alone, so that a group stays whole across batches
        seed = random.bit_generator.seed_seq.entropy % 2**63  # type: ignore[attr-defined]
        fold = (row_draws(rows.groups[at], seed) * _N_FOLDS).astype(np.int64)
    elif rows.frequency_weights:
        copies = np.ceil(rows.weights()[at].clip(max=1e18)).astype(np.int64)
        dealt = random.multinomial(copies, np.full(_N_FOLDS, 1 / _N_FOLDS))
        kept, fold = dealt.nonzero()
        at, part = at[kept], dealt[kept, fold] / copies[kept]
    for arm in range(rows.n_arms):
        if not fold[in_arm := rows.arm[at] == arm].any():
            fold[in_arm] = 1  # a tiny arm must not vanish with the first fold
    return at, fold, part
