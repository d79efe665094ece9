"""The one place that chooses actions under limits."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core, _inputs, _values
from ..._inputs import Array
from ..._results import Floats
from .offers import Offers, of_actions
from .programme import Choice, Infeasible, Programme

Columns = Mapping[str, Array]
# Puts rows in order of `priority`, highest first, and then of `tiebreak`, lowest first.
Ranker = Callable[[Iterable[Columns]], Iterator[Columns]]

_MOST_ROWS_IN_MEMORY = 2**26
_LEAST_JUDGED_SHARE = 0.01  # held-out rows say too little of a shorter list's misses
_PACES = 1.0, 0.7, 0.5, 0.5  # towards the allowance that suits the list which it gives


class Limit(NamedTuple):
    """`max_effects` holds each guardrail's name, and the most that it may rise per customer."""

    budget: float | None = None
    max_contacts: int | None = None
    min_roi: float | None = None
    max_effects: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of(
        cls,
        budget: float | None,
        max_contacts: int | None,
        min_roi: float | None = None,
        max_effects: Mapping[str, float] | None = None,
    ) -> "Limit":
        if max_contacts is not None:
            max_contacts = _inputs.whole_number("max_contacts", max_contacts, 0)
        if budget is not None:
            budget = _inputs.non_negative("budget", _values.money("budget", budget, 1).item())
        if min_roi is not None:
            min_roi = _inputs.non_negative("min_roi", min_roi)
        guardrails = tuple(
            (name, _values.money(f"the limit on {name}", most, 1).item())
            for name, most in (max_effects or {}).items()
        )
        return cls(budget, max_contacts, min_roi, guardrails)

    @property
    def total(self) -> float | None:
        return self.max_contacts if self.budget is None else self.budget

    @property
    def is_simple(self) -> bool:
        """Whether there is only a budget or only a cap on contacts, if anything."""
        return None in (self.budget, self.max_contacts) and self[2:] == (None, ())

    def for_share(self, share: float) -> "Limit":
        """Returns the limit that falls to this share of the customers."""
        budget, most = self[:2]
        return self._replace(
            budget=budget and budget * share, max_contacts=most and round(most * share)
        )

    def allocate(
        self, batches: Iterable[Offers], n_rows: int, ranked: Ranker | None = None
    ) -> NDArray[np.uint8]:
        """Returns each row's action. Several batches need a `Ranker` that takes them."""
        return self.choose(batches, n_rows, ranked).actions

    def choose(
        self,
        batches: Iterable[Offers],
        n_rows: int,
        ranked: Ranker | None = None,
        taken: Mapping[str, float] | None = None,
    ) -> Choice:
        """Returns the same. A simple limit on known costs streams; others hold the offers at once.

        `taken` is what other rows have used already of each limit, by its name in `usages`.
        """
        rest = iter(batches)
        first = next(rest)
        batches = itertools.chain([first], rest)
        actions = _zero_bytes(n_rows)
        if self == Limit():
            for start, offers in _numbered(batches):
                actions[start : start + len(offers.costs)] = offers.best_actions()
            return Choice(actions)
        if first.may_save or not self.is_simple:
            return self._by_programme(Offers.joined(list(batches)), taken or {})
        assert self.total is not None
        if (left := self.total - sum((taken or {}).values())) < 0:
            return Choice(actions)
        budget = _core.Budget(left)
        steps = itertools.starmap(self._steps, _numbered(batches))
        for some in (ranked or _ranked_in_memory)(steps):
            budget.spend(some["number"], some["was"], some["becomes"], some["price"], actions)
        return Choice(actions)

    def usages(self, offers: Offers, per_contact: float = 1.0) -> dict[str, Floats]:
        """Returns what each action takes of each limit, by what a sentence calls that."""
        usages = {}
        if self.budget is not None:
            usages["the budget"] = offers.costs
        if self.max_contacts is not None:
            usages["the cap on contacts"] = np.broadcast_to(per_contact, offers.returns.shape)
        if self.min_roi is not None:
            usages["the floor on the return"] = self.min_roi * offers.costs - offers.returns
        for name, _ in self.max_effects:
            usages[f"the limit on {name}"] = offers.guardrails[name]
        return usages

    def allowances(self, offers: Offers) -> dict[str, Floats]:
        """Returns what to add to each of the `usages`, for the errors of the predictions."""
        if not offers.misses:
            return {}
        margins = self.allowances(offers.misses)
        misses = self.usages(offers.misses, per_contact=0)
        return {name: miss + margins.get(name, 0) for name, miss in misses.items()}

    def bounds(self, n_customers: float) -> Floats:
        """Returns the most that each of the `usages` may sum to."""
        totals = self.budget, self.max_contacts, None if self.min_roi is None else 0.0
        of_guardrails = (most * n_customers for _, most in self.max_effects)
        return np.array([*(total for total in totals if total is not None), *of_guardrails], float)

    def _by_programme(self, offers: Offers, taken: Mapping[str, float]) -> Choice:
        """A list favours rows whose predictions err its way, so bounds allow for the misses."""

        def weighted(matrix: Floats) -> Floats:
            return matrix if offers.weight is None else matrix * offers.weight[:, None]

        usages = {name: weighted(usage) for name, usage in self.usages(offers).items()}
        profits = weighted(offers.returns - offers.costs)
        programme = Programme(profits, usages)
        n_customers = len(offers.costs) if offers.weight is None else offers.weight.sum()
        bounds = self.bounds(n_customers) - [taken.get(name, 0.0) for name in usages]
        try:
            choice = programme.solve(bounds)
        except Infeasible:
            if not any(taken.values()):
                raise
            return Choice(np.zeros(len(offers.costs), np.uint8))
        if not offers.misses:
            return choice
        misses = list(map(weighted, self.allowances(offers).values()))
        allowance = np.zeros(len(bounds))
        for pace in _PACES:
            missed = np.array([of_actions(miss, choice.actions).sum() for miss in misses])
            allowance += pace * (missed - allowance)
            try:
                choice = programme.solve(bounds - allowance)
            except Infeasible:  # a long list's allowance is too much for the short one that fits
                charged = zip(usages.items(), misses, strict=True)
                usages = {name: usage + miss for (name, usage), miss in charged}
                choice = Programme(profits, usages).solve(bounds)
                if (bounds < 0).any() or np.mean(choice.actions > 0) >= _LEAST_JUDGED_SHARE:
                    return choice
                return Choice(np.zeros_like(choice.actions), tuple(usages))
        return choice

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
