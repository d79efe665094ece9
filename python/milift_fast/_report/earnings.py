"""What a score's list would have earned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _values
from .._data import Rows, row_draws
from .._inference import LEVEL, rescaled
from .._inputs import Array
from .._profit import (
    Limit,
    Money,
    Profit,
    ProfitCurve,
    Ranker,
    Tally,
    curve_of_rows,
    curve_of_tally,
    pays,
    tally_in_folds,
)
from .part import Part

_N_POINTS = 101
_N_BLOCKS = 500
_EDGE_ROWS = 200_000
_TIE_SEED = 2**32  # no seed of a split, whose draws decide which rows are here


@dataclass(frozen=True)
class Earnings:
    """A list's profit, beside contacting everyone and a random list of equal cost."""

    chosen: Profit
    everyone: Profit
    random: Profit
    over_everyone: Profit
    over_random: Profit

    @classmethod
    def of(cls, lists: "Lists", limit: Limit, ranked: Ranker) -> "Earnings":
        tally = _off_and_on_the_list(lists, limit, ranked)
        spend = tally.sums[:, 5] if tally.sums[:, 5].any() else tally.sums[:, 2]
        contact, everyone = np.array([0.0, 1.0]), np.ones(2)
        random = everyone * spend[1] / spend.sum()
        profits = [tally.profit(shares, LEVEL) for shares in (contact, everyone, random)]
        leads = [
            tally.profit(contact - shares, LEVEL, is_difference=True)
            for shares in (everyone, random)
        ]
        return cls(*profits, *leads)

    def widened(self, factor: float) -> "Earnings":
        """With wider intervals for all that depends on the scores."""
        scored = "chosen", "over_everyone", "over_random"
        return replace(self, **{name: rescaled(getattr(self, name), factor) for name in scored})


@dataclass(frozen=True)
class Lists:
    """What the lists of one score are made from, and judged on."""

    parts: Iterable[Part]
    name: str
    lower_is_better: bool

    def __iter__(self) -> Iterator[tuple[Array, Rows, Money, Array]]:
        """Each part's effects, rows and money, and a random number for each row."""
        start = 0
        for part in self.parts:
            numbers, start = np.arange(start, start + part.rows.n_rows), start + part.rows.n_rows
            # A 0/1 outcome is negated too, since an offset would only add noise to a profit.
            rows = part.rows.oriented(self.lower_is_better)
            effect = _values.numbers(self.name, part.scores[self.name])
            yield effect, rows, part.money, row_draws(numbers, _TIE_SEED)


def profit_curve(lists: Lists, n_rows: int) -> ProfitCurve:
    """Rows in several parts are ranked in fine blocks, whose edges come from a sample."""
    sampled = []
    for effect, rows, money, draws in lists:
        if rows.n_rows == n_rows:
            return curve_of_rows(effect, rows, money, "depth", _N_POINTS, LEVEL, 0)
        sampled.append((money.cost - effect * money.value)[draws < _EDGE_ROWS / n_rows])
    shares = np.linspace(0, 1, _N_BLOCKS)
    edges = np.unique(np.quantile(np.concatenate(sampled), shares, method="nearest"))
    random, tallies = np.random.default_rng(0), None
    for effect, rows, money, _ in lists:
        blocks = edges.searchsorted(money.cost - effect * money.value)
        tally = tally_in_folds(rows, money, blocks, _N_BLOCKS + 1, random)
        tallies = tallies + tally if tallies else tally
    assert tallies
    return curve_of_tally(tallies, "depth", _N_POINTS, LEVEL)


def _off_and_on_the_list(lists: Lists, limit: Limit, ranked: Ranker) -> Tally:
    """The list is `choose`'s, where a row stands for as many customers as its weight."""
    off, on, like = Tally.empty(2), Tally.empty(2), list[Rows]()

    def candidates() -> Iterator[Any]:
        nonlocal off
        for effect, rows, money, draws in lists:
            like[:], returns = [rows], effect * money.value
            paying = pays(returns, money.cost)
            off += Tally.of(rows.take(~paying), money.take(~paying), paying[~paying], 2)
            # Ties in row order would favour one arm in a file that is sorted by arm.
            columns = rows.columns() | money._asdict() | {"tiebreak": draws}
            yield returns[paying], money.cost[paying], {k: v[paying] for k, v in columns.items()}

    for columns, is_taken in limit.select(candidates(), ranked):
        money = Money(columns["value"], columns["cost"])
        on += Tally.of(like[0].with_columns(columns), money, is_taken, 2)
    return off + on
