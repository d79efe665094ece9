"""What a score's list would have earned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from .. import _values
from .._data import Rows, row_draws
from .._inputs import Array
from .._metrics import (
    GainCurve,
    Limit,
    ListTally,
    Money,
    Offers,
    Profit,
    ProfitCurve,
    Ranker,
    Tally,
    curve_of_rows,
    curve_of_tally,
    gain_curve_of,
    shares_of,
    tally_in_folds,
)
from .._stats import LEVEL, rescaled
from .part import Part, numbered

_N_POINTS = 101
_N_BLOCKS = 500
_EDGE_ROWS = 200_000
_TIE_SEED = 2**32  # no seed of a split, whose draws decide which rows are here


@dataclass(frozen=True)
class Earnings:
    """A list's profit, beside contacting everyone and a random list of equal cost.

    Attributes:
        shares: Of the customers, who get each treated arm.
        single_arms: The profit of giving everyone each. `everyone` is the highest of these.
    """

    chosen: Profit
    everyone: Profit
    random: Profit
    over_everyone: Profit
    over_random: Profit
    shares: list[float]
    single_arms: list[Profit]

    @classmethod
    def of(cls, lists: "Lists", actions: Array) -> "Earnings":
        if lists.n_treated > 1:
            return cls._of_several_arms(lists, actions)
        tally = reduce(
            add, (Tally.of(rows, money, actions[at], 2) for at, rows, money in lists.judged())
        )
        spend = tally.sums[:, 5] if tally.sums[:, 5].any() else tally.sums[:, 2]
        contact, everyone = np.array([0.0, 1.0]), np.ones(2)
        random = everyone * spend[1] / spend.sum()
        chosen, of_all, by_chance = (
            tally.profit(own, LEVEL) for own in (contact, everyone, random)
        )
        over_everyone, over_random = (
            tally.profit(contact - own, LEVEL, is_difference=True) for own in (everyone, random)
        )
        share = float(tally.sums[1, 2] / tally.n_customers)
        return cls(chosen, of_all, by_chance, over_everyone, over_random, [share], [of_all])

    @classmethod
    def _of_several_arms(cls, lists: "Lists", actions: Array) -> "Earnings":
        n_treated = lists.n_treated

        def profit(own: float, fixed: Any) -> Profit:
            """Of `own` times the list, with these shares of each arm added for every row."""
            each = (
                ListTally.of(own * shares_of(actions[at], n_treated) + fixed, rows, money)
                for at, rows, money in lists.judged()
            )
            return reduce(add, each).profit(LEVEL, is_difference=bool(own and np.ndim(fixed)))

        sums = np.zeros((3, n_treated))
        for at, rows, money in lists.judged():
            given = shares_of(actions[at], n_treated)
            sums += [
                np.einsum("i,ij->j", rows.weights(), own)
                for own in (given, given * money.cost, money.cost)
            ]
        chosen, arms = profit(1, 0), np.eye(n_treated)
        shares = sums[0] / chosen.n_customers
        # It spends as much on each arm as the list does.
        random = np.divide(sums[1], sums[2], out=shares.copy(), where=sums[2] > 0)
        random /= max(random.sum(), 1)
        singles = [profit(0, arm) for arm in arms]
        best = int(np.argmax([single.value for single in singles]))
        leads = profit(1, -arms[best]), profit(1, -random)
        return cls(chosen, singles[best], profit(0, random), *leads, shares.tolist(), singles)

    @property
    def figures(self) -> dict[str, Profit]:
        return {name: own for name, own in vars(self).items() if isinstance(own, Profit)}

    def to_dict(self) -> dict[str, Any]:
        return {which: profit.to_dict() for which, profit in self.figures.items()}

    def offers_to_dict(self) -> dict[str, Any]:
        return {"shares": self.shares, "single_arms": [own.to_dict() for own in self.single_arms]}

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
    n_treated: int

    def __iter__(self) -> Iterator[tuple[Array, Rows, Money, Array]]:
        """Each part's effects, rows and money, and a random number for each row."""
        for at, part in numbered(self.parts):
            effect = _values.finite(self.name, part.scores[self.name])
            draws = row_draws(np.arange(at.start, at.stop), _TIE_SEED)
            yield effect, self._rows(part), part.money, draws

    def judged(self) -> Iterator[tuple[slice, Rows, Money]]:
        return ((at, self._rows(part), part.money) for at, part in numbered(self.parts))

    def actions(self, limit: Limit, n_rows: int, ranked: Ranker | None = None) -> Array:
        """`allocate`'s, where a row stands for as many customers as its weight."""
        # Ties in row order would favour one arm in a file that is sorted by arm.
        offers = (
            Offers.of(effect, money, rows.weight, draws) for effect, rows, money, draws in self
        )
        return limit.allocate(offers, n_rows, ranked)

    def _rows(self, part: Part) -> Rows:
        # A 0/1 outcome is negated too, since an offset would only add noise to a profit.
        return part.rows.oriented(self.lower_is_better)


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


def gain_curve(lists: Lists) -> GainCurve:
    """Of rows that are in one part."""
    from ..effects import from_means

    ((effect, rows, money, _),) = lists
    gains = from_means(rows).scores * money.value[:, None]
    return gain_curve_of(Offers.of(effect, money), gains, rows.weights(), rows.groups, rows.arms)
