"""Profit at every depth or budget, and an honest figure for the best of them."""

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
from ._tally import Tally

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
    random_state: int | None = 0,
) -> ProfitCurve:
    """Profit per customer from contacting ever more rows of a held-out experiment.

    Both arms are ranked together, as `choose` ranks them: by predicted profit if `over="depth"`,
    and by return per unit of cost if `over="budget"`. Tied rows are shared. `random_state` seeds
    the folds behind `best_profit`; the other arguments are those of `choose` and `profit`.
    """
    _inputs.require_choice("over", over, ("depth", "budget"))
    _inputs.require_share("level", level)
    n_points = _inputs.whole_number("n_points", n_points, 2, _MAX_POINTS)
    seed = _inputs.seed(random_state)
    weighting = sample_weight, propensity, weight_kind
    ledger = Ledger.of_experiment({"effect": effect}, y_true, treatment, value, cost, *weighting)
    effects = _values.numbers("effect", effect, len(ledger.outcome))
    if _is_flag(effects) and not _is_flag(ledger.outcome):
        _inputs.warn(
            "effect holds only 0 and 1, and y_true does not; check the argument order, in which "
            "the effect comes first, unlike in the ranking metrics"
        )
    returns = effects * ledger.value
    if over == "depth":
        blocks = _blocks(returns - ledger.cost, ledger.weight, n_points)
    elif (steps := ledger.weight * ledger.cost).any():
        blocks = _blocks(return_per_cost(returns, ledger.cost), steps, n_points)
    else:
        raise ValueError("cost is 0 in every row, so there is no budget to vary; use over='depth'")
    tally = tally_in_folds(ledger, blocks, blocks.max() + 1, np.random.default_rng(seed))
    return curve_of(tally, over, n_points, level)


def _is_flag(values: Floats) -> bool:
    return bool(values.any()) and _inputs.is_binary(values)


def tally_in_folds(
    ledger: Ledger, blocks: Array, n_blocks: int, random: np.random.Generator
) -> Tally:
    """A cell for each block of the ranking, best first, and each fold."""
    rows, fold, share = _folds(ledger, random)
    return ledger.take(rows, share).tally(blocks[rows] * _N_FOLDS + fold, n_blocks * _N_FOLDS)


def curve_of(in_folds: Tally, over: str, n_points: int, level: float) -> ProfitCurve:
    """The rows of a block count as tied."""
    tally = in_folds.pooled(_N_FOLDS)
    # What a row adds to the axis, as factors on the tally's columns.
    step = (np.eye(6)[2] if over == "depth" else -np.eye(6)[5]) * tally.scale
    cuts = _Cuts(tally.sums @ step, n_points)
    profits, fraction, spend, se = _measure(tally, cuts, step)
    best_profit, reach = _profit_of_the_best(in_folds, cuts, level), margin(se, level)
    band, notes = (profits - reach, profits + reach), tally.notes(tally.sums[:, 2] > 0)
    best = int(profits.argmax())
    return ProfitCurve(fraction, spend, profits, *band, best, best_profit, over, level, notes)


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

    A row's influence at a point is `contact * (own @ [gain, step]) + shared @ weights`, so sums of
    products of those five columns give every point's variance in one pass.
    """
    totals = cuts.totals(tally.sums * tally.scale)
    means, fraction = totals[:, 3:], totals[:, 2]
    columns = np.vstack([np.r_[0, 0, 0, tally.scale[3:]], step, np.diag(tally.scale)[:3]])
    gram = columns @ tally.products @ columns.T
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


def _folds(ledger: Ledger, random: np.random.Generator) -> tuple[Array, Array, Floats]:
    """Rows, their folds, and how much of each is there. An aggregated row is dealt out too."""
    rows = np.flatnonzero(ledger.weight)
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
