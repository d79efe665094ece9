"""The one place that chooses rows under a budget, or a most number of contacts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core, _inputs, _values
from .._inputs import Array
from .._results import Floats

Columns = Mapping[str, Array]
# Puts rows in order of `priority`, highest first, and then of `tiebreak`, lowest first.
Ranker = Callable[[Iterable[Columns]], Iterator[Columns]]

# So that 0.1 * 3 does not exceed 0.3.
_BREAK_EVEN = 1 + 2 * np.finfo(float).eps


class Limit(NamedTuple):
    budget: float | None = None
    max_contacts: int | None = None

    @classmethod
    def of(cls, budget: float | None, max_contacts: int | None) -> "Limit":
        if budget is not None and max_contacts is not None:
            raise ValueError("budget and max_contacts are both given; pass one of them")
        if max_contacts is not None:
            max_contacts = _inputs.whole_number("max_contacts", max_contacts, 0)
        if budget is not None:
            budget = _inputs.non_negative("budget", _values.money("budget", budget, 1).item())
        return cls(budget, max_contacts)

    @property
    def total(self) -> float | None:
        return self.max_contacts if self.budget is None else self.budget

    def for_share(self, share: float) -> "Limit":
        """What falls to this share of the customers."""
        budget, most = self
        return Limit(budget and budget * share, most and round(most * share))

    def select(
        self, candidates: Iterable[tuple[Floats, Floats, Columns]], ranked: Ranker
    ) -> Iterator[tuple[Columns, NDArray[np.bool_]]]:
        """Each candidate's columns again, in batches, beside whether it is taken.

        A batch of candidates is the returns and costs of rows that pay, and columns to carry
        along. Those hold `tiebreak`, and `weight` if a row stands for several customers.
        """
        if self.total is None:
            yield from ((rows, np.ones(len(costs), bool)) for _, costs, rows in candidates)
            return
        budget = _core.Budget(self.total)
        for rows in ranked(self._priced(*batch) for batch in candidates):
            yield rows, budget.spend(rows["price"])

    def _priced(self, returns: Floats, costs: Floats, rows: Columns) -> Columns:
        """Who comes first, and how much of the limit each takes."""
        if self.budget is None:
            priority, price = returns - costs, np.ones(len(costs))
        else:
            priority, price = return_per_cost(returns, costs), costs
        price = price * rows["weight"] if "weight" in rows else price
        return {**rows, "priority": priority, "price": price}


def ranked_in_memory(batches: Iterable[Columns]) -> Iterator[Columns]:
    """The `Ranker` of rows that come as one batch."""
    (rows,) = batches
    priority, tiebreak = rows["priority"], rows["tiebreak"]
    if not len(priority):
        return
    if (tiebreak[1:] >= tiebreak[:-1]).all():
        order = _core.uplift_order(priority)
    else:
        order = _core.uplift_order(-tiebreak.astype(np.float64))
        order = order[_core.uplift_order(priority[order])]
    yield {name: column[order] for name, column in rows.items() if name != "priority"}


def pays(returns: Floats, costs: Floats) -> NDArray[np.bool_]:
    return returns > costs * _BREAK_EVEN


def return_per_cost(returns: Floats, costs: Floats) -> Floats:
    """A free row comes first if it returns anything, and otherwise last."""
    with np.errstate(over="ignore"):
        free = np.where(returns > 0, np.inf, -np.inf)
        return np.divide(returns, costs, out=free, where=costs > 0)
