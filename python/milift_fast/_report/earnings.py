"""What a score's list would have earned."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .. import _core, _values, policy
from .._hashes import row_draws
from .._inputs import Array
from .._tables.workspace import Columns
from ..policy import Profit, ProfitCurve
from ..policy._choose import pays, priorities_and_prices
from ..policy._curve import curve_of, tally_in_folds
from ..policy._ledger import Ledger
from ..policy._tally import Tally
from .rows import Limit, Part

# Puts rows in order of `priority`, highest first, and then of `turn`, however many there are.
Ranker = Callable[[Iterable[Columns]], Iterator[Columns]]

LEVEL = 0.95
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
    def of(cls, parts: Iterable[Part], name: str, limit: Limit, ranked: Ranker) -> "Earnings":
        tally = _off_and_on_the_list(parts, name, limit, ranked)
        spend = tally.sums[:, 5] if tally.sums[:, 5].any() else tally.sums[:, 2]
        contact, everyone = np.array([0.0, 1.0]), np.ones(2)
        random = everyone * spend[1] / spend.sum()
        profits = [tally.profit(own, LEVEL) for own in (contact, everyone, random)]
        leads = [
            tally.profit(contact - own, LEVEL, is_difference=True) for own in (everyone, random)
        ]
        return cls(*profits, *leads)


def profit_curve(parts: Iterable[Part], name: str, n_rows: int) -> ProfitCurve:
    """Rows in several parts are ranked in fine blocks, whose edges come from a sample."""
    sampled = []
    for part in parts:
        if len(part.numbers) == n_rows:
            rows, money = part.outcomes, {"value": part.value, "cost": part.cost}
            effect = part.scores[name]
            return policy.profit_curve(effect, rows.gain, rows.treatment, **money, **rows.weighting)
        is_sampled = row_draws(part.numbers, _TIE_SEED) < _EDGE_ROWS / n_rows
        sampled.append(_losses(part, name)[is_sampled])
    shares = np.linspace(0, 1, _N_BLOCKS)
    edges = np.unique(np.quantile(np.concatenate(sampled), shares, method="nearest"))
    random = np.random.default_rng(0)
    tallies = (
        tally_in_folds(
            _ledger(part), edges.searchsorted(_losses(part, name)), _N_BLOCKS + 1, random
        )
        for part in parts
    )
    return curve_of(sum(tallies, next(tallies)), "depth", _N_POINTS, LEVEL)


def _off_and_on_the_list(parts: Iterable[Part], name: str, limit: Limit, ranked: Ranker) -> Tally:
    """The list is `choose`'s, where a row stands for as many customers as its weight."""
    tally = Tally.empty(2)

    def candidates() -> Iterator[Columns]:
        nonlocal tally
        for part in parts:
            ledger = _ledger(part)
            returns = _values.numbers(name, part.scores[name]) * ledger.value
            is_paying = pays(returns, ledger.cost)
            if limit.total is None:
                tally += ledger.tally(is_paying, 2)
                continue
            tally += ledger.take(~is_paying).tally(is_paying[~is_paying], 2)
            own = ledger.take(is_paying)
            priority, price = priorities_and_prices(returns[is_paying], own.cost, limit.budget)
            # Ties in row order would favour one arm in a file that is sorted by arm.
            turn = row_draws(part.numbers[is_paying], _TIE_SEED)
            columns = dict(zip(Ledger._fields[:6], own[:6], strict=True))
            yield columns | {"priority": priority, "turn": turn, "price": price * own.weight}

    budget = _core.Budget(limit.total or 0)
    for rows in ranked(candidates()):
        ledger = Ledger._make([*(rows[field] for field in Ledger._fields[:6]), False])
        tally += ledger.tally(budget.spend(rows["price"]), 2)
    return tally


def _ledger(part: Part) -> Ledger:
    return Ledger.of_rows(part.outcomes.beside(part.outcomes.gain), part.value, part.cost)


def _losses(part: Part, name: str) -> Array:
    return np.asarray(part.cost - part.scores[name].astype(np.float64) * part.value)
