"""What a score's list would have earned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from .. import _values
from .._data import Rows, row_draws
from .._inputs import Array
from .._metrics import (
    GainCurve,
    Limit,
    Money,
    Offers,
    Profit,
    ProfitCurve,
    Ranker,
    Tally,
    centred,
    curve_of_rows,
    curve_of_tally,
    gain_curve_of,
    mean_outcome,
    profit_of_batches,
    profit_of_tally,
    shares_of,
    tally_in_folds,
)
from .._results import Estimate, Floats
from .._stats import LEVEL, estimate, rescaled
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
        spend: The list's extra cost per customer.
        roi: Its extra revenue over that cost; `None` if nothing is spent.
        over_previous: Its lead over the list that a log recommended, if there was one.
    """

    chosen: Profit
    everyone: Profit
    random: Profit
    over_everyone: Profit
    over_random: Profit
    shares: list[float]
    single_arms: list[Profit]
    spend: float
    roi: Estimate | None
    over_previous: Profit | None = None

    @classmethod
    def of(cls, lists: "Lists", actions: Array) -> "Earnings":
        """Returns what these actions earn, from one pass over the rows."""
        n_treated = lists.n_treated
        tallies = (
            Tally.of(rows, money, actions[span], n_treated + 1)
            for span, rows, money in lists.judged()
        )
        tally = reduce(add, tallies)  # with a cell for each action
        chosen = shares_of(np.arange(n_treated + 1), n_treated)
        shares = tally.customers[1:] / tally.n_customers
        # The random list spends as much on each arm as the chosen one does.
        spent, cost_of_all = tally.spends[1:].diagonal(), tally.spends.sum(0)
        random = np.divide(spent, cost_of_all, out=shares.copy(), where=cost_of_all > 0)
        random /= max(random.sum(), 1)

        def profit(given: Floats) -> Profit:
            return profit_of_tally(tally, np.broadcast_to(given, chosen.shape), LEVEL)

        def lead_over(given: Floats) -> Profit:
            return profit_of_tally(tally, chosen - given, LEVEL, is_difference=True)

        single_arms = np.eye(n_treated)
        singles = [profit(arm) for arm in single_arms]
        best = int(np.argmax([single.value for single in singles]))
        of_list = profit(chosen)
        roi = None
        if spend := float(spent.sum() / tally.n_customers):
            # A cost that is known beforehand adds no noise to speak of.
            roi = estimate(1 + of_list.value / spend, of_list.se / spend, LEVEL, (), of_list.dof)
        return cls(
            over_previous=lists.lead_over_previous(actions),
            spend=spend,
            roi=roi,
            chosen=of_list,
            everyone=singles[best],
            random=profit(random),
            over_everyone=lead_over(single_arms[best]),
            over_random=lead_over(random),
            shares=shares.tolist(),
            single_arms=singles,
        )

    @property
    def figures(self) -> dict[str, Profit]:
        return {name: field for name, field in vars(self).items() if isinstance(field, Profit)}

    def to_dict(self) -> dict[str, Any]:
        return {name: profit.to_dict() for name, profit in self.figures.items()}

    def offers_to_dict(self) -> dict[str, Any]:
        singles = [profit.to_dict() for profit in self.single_arms]
        roi = self.roi and self.roi.to_dict()
        return {"shares": self.shares, "single_arms": singles, "spend": self.spend, "roi": roi}

    def widened(self, factor: float) -> "Earnings":
        """Returns the same, with wider intervals for all that depends on the scores."""
        scored = "chosen", "over_everyone", "over_random", *(["roi"] if self.roi else [])
        return replace(self, **{name: rescaled(getattr(self, name), factor) for name in scored})


@dataclass(frozen=True)
class Lists:
    """What the lists of one score are made from, and judged on."""

    parts: Iterable[Part]
    name: str
    lower_is_better: bool
    is_binary: bool
    n_treated: int

    def __iter__(self) -> Iterator[tuple[Array, Rows, Money, Array]]:
        """Yields each part's effects, rows and money, and a random number for each row."""
        for span, part in numbered(self.parts):
            effect = _values.finite(self.name, part.scores[self.name])
            draws = row_draws(np.arange(span.start, span.stop), _TIE_SEED)
            yield effect, self._rows(part), part.money, draws

    def judged(self) -> Iterator[tuple[slice, Rows, Money]]:
        """Yields each part's place among all rows, its rows and its money."""
        return ((span, self._rows(part), part.money) for span, part in numbered(self.parts))

    def parts_with_rows(self) -> Iterator[tuple[slice, Rows, Part]]:
        return ((span, self._rows(part), part) for span, part in numbered(self.parts))

    def actions(self, limit: Limit, n_rows: int, ranked: Ranker | None = None) -> Array:
        """Returns `allocate`'s actions, where a row stands for as many customers as its weight."""
        # Ties in row order would favour one arm in a file that is sorted by arm.
        offers = (
            Offers.of(effect, money, rows.weight, draws) for effect, rows, money, draws in self
        )
        return limit.allocate(offers, n_rows, ranked)

    def lead_over_previous(self, actions: Array) -> Profit | None:
        """Where a log has no recommendation, the two lists count as the same."""
        if next(iter(self.parts)).previous is None:
            return None
        batches = (
            (self._rows(part), part.money, actions[span], part.previous_or(actions[span]))
            for span, part in numbered(self.parts)
        )
        return profit_of_batches(batches, LEVEL)

    def _rows(self, part: Part) -> Rows:
        return centred(self._oriented(part), self._mean_outcome)

    def _oriented(self, part: Part) -> Rows:
        return part.rows.oriented(self.lower_is_better, self.is_binary)

    @cached_property
    def _mean_outcome(self) -> float:
        return mean_outcome(map(self._oriented, self.parts))


def profit_curve(lists: Lists, n_rows: int) -> ProfitCurve:
    """Returns one offer's curve. Several parts are ranked in fine blocks, cut from a sample."""
    sampled = []
    for effect, rows, money, draws in lists:
        if rows.n_rows == n_rows:
            return curve_of_rows(effect, rows, money, "depth", _N_POINTS, LEVEL, 0)
        sampled.append((money.cost - effect * money.value)[draws < _EDGE_ROWS / n_rows])
    shares = np.linspace(0, 1, _N_BLOCKS)
    edges = np.unique(np.quantile(np.concatenate(sampled), shares, method="nearest"))
    random = np.random.default_rng(0)

    def tally_of(effect: Array, rows: Rows, money: Money) -> Tally:
        blocks = edges.searchsorted(money.cost - effect * money.value)
        return tally_in_folds(rows, money, blocks, _N_BLOCKS + 1, random)

    tally = reduce(add, (tally_of(effect, rows, money) for effect, rows, money, _ in lists))
    return curve_of_tally(tally, "depth", _N_POINTS, LEVEL)


def gain_curve(lists: Lists) -> GainCurve:
    """Returns the curve of several offers, from rows that are in one part."""
    from ..effects import from_means

    ((effect, rows, money, _),) = lists
    gains = money.gains(from_means(rows).scores)
    offers = Offers.of(effect, money)
    return gain_curve_of(offers, gains, rows.weights(), rows.groups, rows.arms, experiment=rows)
