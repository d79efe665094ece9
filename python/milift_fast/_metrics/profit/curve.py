"""One offer's profit at every depth or budget, and an honest figure for the best of them."""

from dataclasses import replace

import numpy as np

from ... import _core
from ..._data import Rows, row_draws
from ..._inputs import Array
from ..._results import Floats
from ..._stats import Cuts, Errors, GroupErrors, local_slopes
from .lists import centred, errors_of, profit_of_tally
from .offers import Money
from .results import Profit, ProfitCurve
from .tally import ARM_WEIGHT, COSTS, IN_ALL, IN_ARM, REVENUE, WEIGHT, Tally

_N_FOLDS = 10
_BAND_GROUPS = 2048
_GROUPS_AT_ONCE = 64
_COST = COSTS.start
_SIGNS = np.array([-1.0, 1.0])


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
        blocks = _blocks(_return_per_cost(returns, money.cost), steps, n_points)
    else:
        raise ValueError("cost is 0 in every row, so there is no budget to vary; use over='depth'")
    random = np.random.default_rng(seed)
    tally = tally_in_folds(centred(rows), money, blocks, int(blocks.max()) + 1, random)
    return curve_of_tally(tally, over, n_points, level)


def tally_in_folds(
    rows: Rows, money: Money, blocks: Array, n_blocks: int, random: np.random.Generator
) -> Tally:
    """Returns a tally with a cell for each block of the ranking, best first, and each fold."""
    if rows.groups is not None:
        rows = replace(rows, groups=_core.buckets(rows.groups, _BAND_GROUPS))
    row, fold, share = _folds(rows, random)
    dealt = replace(rows.take(row), weight=rows.weights()[row] * share)
    return Tally.of(dealt, money.take(row), blocks[row] * _N_FOLDS + fold, n_blocks * _N_FOLDS)


def curve_of_tally(in_folds: Tally, over: str, n_points: int, level: float) -> ProfitCurve:
    """Returns the curve of a `tally_in_folds`. The rows of a block count as tied."""
    tally = in_folds.pooled(_N_FOLDS)
    axis_column = WEIGHT if over == "depth" else _COST
    steps = tally.sums[..., axis_column].sum(1) / tally.n_customers
    cuts = Cuts(steps, np.linspace(0, 1, n_points))
    errors = errors_of(tally, np.ones((cuts.n_blocks, 1)))
    profits = cuts.totals(_profits_by_cell(tally))
    low, high = errors.band(profits, _se(profits, tally, cuts, axis_column, errors), level)
    return ProfitCurve(
        fraction=cuts.totals(tally.customers / tally.n_customers),
        spend=cuts.totals(tally.spends[:, 0] / tally.n_customers),
        value=profits,
        low=low,
        high=high,
        best=int(profits.argmax()),
        best_profit=_profit_of_the_best(in_folds, cuts, level),
        over=over,
        level=level,
        notes=errors.notes,
    )


def _return_per_cost(returns: Floats, costs: Floats) -> Floats:
    """A free row comes first if it returns anything, and otherwise last."""
    with np.errstate(over="ignore"):
        free = np.where(returns > 0, np.inf, -np.inf)
        return np.divide(returns, costs, out=free, where=costs > 0)


def _blocks(scores: Floats, steps: Floats, n_points: int) -> Array:
    """Returns each row's stretch of the ranking, such that every point cuts one of tied rows."""
    order = _core.uplift_order(scores)
    keys = -scores[order]
    crossed = keys[Cuts(steps[order], np.linspace(0, 1, n_points)).block]
    starts, ends = keys.searchsorted(crossed, "left"), keys.searchsorted(crossed, "right")
    sizes = np.diff(np.unique(np.r_[0, starts, ends, len(keys)]))
    blocks = np.empty_like(order)
    blocks[order] = np.repeat(np.arange(len(sizes)), sizes)
    return blocks


def _profits_by_cell(tally: Tally) -> Floats:
    revenue = (tally.sums[..., REVENUE] * _SIGNS * tally.arm_scales).sum(1)
    return np.asarray(revenue - tally.spends[:, 0] / tally.n_customers)


def _se(profits: Floats, tally: Tally, cuts: Cuts, axis_column: int, errors: Errors) -> Floats:
    """Returns each point's standard error, which allows for its cut-off moving with the sample."""
    n_customers = tally.n_customers
    top = cuts.totals(tally.sums)
    slope = local_slopes(cuts.axis, profits, cuts.axis)[:, None]
    on_revenue = _SIGNS * tally.arm_scales
    spend = top[..., _COST].sum(1, keepdims=True) / n_customers

    # A row's influence as factors on its columns, shaped (points, arms, columns).
    if_taken = np.zeros(top.shape)
    if_taken[..., REVENUE] = on_revenue
    if_taken[..., _COST] = -1 / n_customers
    if_taken[..., axis_column] -= slope / n_customers
    always = np.zeros(top.shape)
    always[..., ARM_WEIGHT] = -on_revenue * top[..., REVENUE] * tally.arm_scales
    always[..., WEIGHT] = (spend + slope * cuts.axis[:, None]) / n_customers

    in_arm = tally.products[..., IN_ARM, IN_ARM]
    by_arm = cuts.squares(in_arm, if_taken[..., IN_ARM], always[..., IN_ARM])
    se: Floats = errors.se(
        by_arm,
        rest=(cuts.squares(tally.products, if_taken, always) - by_arm).sum(1),
        grouped=errors.groups and _grouped_variance(tally, cuts, if_taken, always, errors.groups),
    )
    return se


def _grouped_variance(
    tally: Tally, cuts: Cuts, if_taken: Floats, always: Floats, groups: GroupErrors
) -> Floats:
    """Returns each point's variance, from a few groups at a time so that memory stays small."""
    assert tally.groups
    variance = np.zeros(len(cuts.axis))
    for start in range(0, tally.groups.n_groups, _GROUPS_AT_ONCE):
        some = slice(start, start + _GROUPS_AT_ONCE)
        by_slot = tally.groups.dense(2 * cuts.n_blocks, some)
        sums = by_slot.reshape(cuts.n_blocks, 2, *by_slot.shape[1:])
        top, whole = cuts.totals(sums), sums.sum(0)
        in_arm, in_all = (
            np.einsum("pagc,pac->pga", top[..., columns], if_taken[..., columns])
            + np.einsum("agc,pac->pga", whole[..., columns], always[..., columns])
            for columns in (IN_ARM, IN_ALL)
        )
        variance += groups.variance(np.dstack([in_arm, in_all[..., 0] + in_all[..., 1]]), some)
    return variance


def _profit_of_the_best(in_folds: Tally, cuts: Cuts, level: float) -> Profit:
    """Returns the profit if each fold is contacted to the point that did best on those before it.

    No row bears on its own decision, nor on that of rows which bear on it, so the usual interval
    holds; with all other folds it would not. The first fold only helps to choose.
    """
    gains = _profits_by_cell(in_folds).reshape(-1, _N_FOLDS)
    best_so_far = cuts.totals(gains).cumsum(1).argmax(0)
    shares = np.column_stack([cuts.share_of_blocks(point) for point in best_so_far[:-1]])
    later_folds = in_folds.take(np.arange(gains.size) % _N_FOLDS > 0)
    profit = profit_of_tally(later_folds, shares.reshape(-1, 1), level)
    n_contacts = (profit.n_contacts or 0) * in_folds.n_customers / profit.n_customers
    return replace(profit, n_customers=in_folds.n_customers, n_contacts=n_contacts)


def _folds(rows: Rows, random: np.random.Generator) -> tuple[Array, Array, Floats]:
    """Returns row numbers, their folds, and how much of each is there.

    An aggregated row is dealt out among the folds, as its copies would be.
    """
    row = rows.counted()
    fold = random.integers(_N_FOLDS, size=len(row))
    share = np.ones(len(row))
    if rows.groups is not None:  # by the seed alone, so that a group stays whole across batches
        seed = random.bit_generator.seed_seq.entropy % 2**63  # type: ignore[attr-defined]
        fold = (row_draws(rows.groups[row], seed) * _N_FOLDS).astype(np.int64)
    elif rows.frequency_weights:
        copies = np.ceil(rows.weights()[row].clip(max=1e18)).astype(np.int64)
        dealt = random.multinomial(copies, np.full(_N_FOLDS, 1 / _N_FOLDS))
        kept, fold = dealt.nonzero()
        row = row[kept]
        share = dealt[kept, fold] / copies[kept]
    for arm in range(rows.n_arms):
        in_arm = rows.arm[row] == arm
        if not fold[in_arm].any():
            fold[in_arm] = 1  # a tiny arm must not vanish with the first fold
    return row, fold, share
