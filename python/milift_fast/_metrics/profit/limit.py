"""The one place that chooses actions under a budget, or a most number of contacts."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core, _inputs, _values
from ..._inputs import Array
from .offers import Offers

Columns = Mapping[str, Array]
# Puts rows in order of `priority`, highest first, and then of `tiebreak`, lowest first.
Ranker = Callable[[Iterable[Columns]], Iterator[Columns]]

_MOST_ROWS_IN_MEMORY = 2**26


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
        """Returns the limit that falls to this share of the customers."""
        budget, most = self
        return Limit(budget and budget * share, most and round(most * share))

    def allocate(
        self, batches: Iterable[Offers], n_rows: int, ranked: Ranker | None = None
    ) -> NDArray[np.uint8]:
        """Returns each row's action. Several batches need a `Ranker` that takes them."""
        actions = _zero_bytes(n_rows)
        if self.total is None:
            for start, offers in _numbered(batches):
                actions[start : start + len(offers.costs)] = offers.best_actions()
            return actions
        budget = _core.Budget(self.total)
        steps = itertools.starmap(self._steps, _numbered(batches))
        for some in (ranked or _ranked_in_memory)(steps):
            budget.spend(some["number"], some["was"], some["becomes"], some["price"], actions)
        return actions

    def _steps(self, start: int, offers: Offers) -> Columns:
        """Returns the moves of rows to better actions, with the priority and the price of each."""
        if self.budget is None:
            row = np.flatnonzero(best := offers.best_actions())
            becomes = best[row]
            was = np.zeros_like(becomes)
            price = np.ones(len(row))
            priority = offers.profits(best)[row]
        else:
            row, was, becomes, price, priority = _core.paying_steps(offers.for_core())
        numbers = start + row if start else row
        return {
            "number": numbers,
            "was": was,
            "becomes": becomes,
            "price": price if offers.weight is None else price * offers.weight[row],
            "priority": priority,
            "tiebreak": numbers if offers.tiebreak is None else offers.tiebreak[row],
        }


def _numbered(batches: Iterable[Offers]) -> Iterator[tuple[int, Offers]]:
    start = 0
    for offers in batches:
        yield start, offers
        start += len(offers.costs)


def _zero_bytes(n_rows: int) -> NDArray[np.uint8]:
    if n_rows <= _MOST_ROWS_IN_MEMORY:
        return np.zeros(n_rows, np.uint8)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.uint8, "w+", shape=n_rows)


def _ranked_in_memory(batches: Iterable[Columns]) -> Iterator[Columns]:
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
    steps = {name: rows[name] for name in ("number", "was", "becomes", "price")}
    # Reading at random is the slow part, and with one offer or one cost most columns are constant.
    yield {
        name: column if (column == column[0]).all() else column[order]
        for name, column in steps.items()
    }
