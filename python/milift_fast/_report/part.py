"""What an assessment reads: scored rows, all at once or a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .._data import Rows
from .._inputs import Array
from .._metrics import Money, Offers

_Batch = TypeVar("_Batch")


class Passes(Generic[_Batch]):
    """Batches that can be read any number of times, by several readers at once."""

    def __init__(self, read: Callable[[], Iterator[_Batch]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[_Batch]:
        return self._read()


class Ledger(NamedTuple):
    """Where a cost or a guardrail is an outcome: what happened to each row, and the predictions."""

    paid: Array
    guardrails: dict[str, Array]
    offers: Offers

    def take(self, places: Array) -> "Ledger":
        guardrails = {name: values[places] for name, values in self.guardrails.items()}
        return Ledger(self.paid[places], guardrails, self.offers.take(places))

    @classmethod
    def joined(cls, parts: Sequence["Ledger"]) -> "Ledger":
        paid, guardrails, offers = zip(*parts, strict=True)
        joined = {
            name: np.concatenate([part[name] for part in guardrails]) for name in guardrails[0]
        }
        return cls(np.concatenate(paid), joined, Offers.joined(offers))


class Part(NamedTuple):
    rows: Rows  # with their outcomes as recorded
    scores: dict[str, Array]  # with a column for each treated arm, if there are several
    value: Any = None  # a number, one per row, or a dict by arm
    cost: Sequence[Any] = ()  # the same, for each treated arm
    ledger: Ledger | None = None
    previous: Array | None = None  # the action that a log recommended, or -1
    audited: Sequence[Array] = ()  # each row's group, in each audited column

    @property
    def money(self) -> Money:
        arms = self.rows.arms
        return Money.of(self.value, dict(zip(arms, self.cost, strict=True)), self.rows.n_rows, arms)

    def take(self, places: Array) -> "Part":
        def taken(amount: Any) -> Any:
            return amount[places] if np.ndim(amount) else amount

        scores = {name: values[places] for name, values in self.scores.items()}
        costs = list(map(taken, self.cost))
        ledger = self.ledger and self.ledger.take(places)
        rest = ledger, taken(self.previous), list(map(taken, self.audited))
        return Part(self.rows.take(places), scores, taken(self.value), costs, *rest)

    def previous_or(self, actions: Array) -> Array:
        return (
            actions
            if self.previous is None
            else np.where(self.previous < 0, actions, self.previous)
        )

    def of_arm(self, arm: int | None) -> "Part":
        """One treated arm against the control; or, for `None`, any of them, by the mean score."""
        if arm is None:
            scores = {name: values.mean(1) for name, values in self.scores.items()}
            return Part(self.rows.any_against_none(), scores)
        places, pair = self.rows.pair(arm)
        scores = {name: values[places, arm - 1].copy() for name, values in self.scores.items()}
        return Part(pair, scores)

    @classmethod
    def joined(cls, parts: Iterable["Part"]) -> "Part":
        def join(pieces: tuple[Any, ...]) -> Any:
            return np.concatenate(pieces) if np.ndim(pieces[0]) else pieces[0]

        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        rows, scores, value, cost, ledgers, previous, audited = zip(*parts, strict=True)
        columns = {name: join(tuple(part[name] for part in scores)) for name in scores[0]}
        costs = list(map(join, zip(*cost, strict=True)))
        ledger = ledgers[0] and Ledger.joined(ledgers)
        return cls(
            Rows.joined(rows),
            columns,
            join(value),
            costs,
            ledger,
            join(previous),
            list(map(join, zip(*audited, strict=True))),
        )


def numbered(parts: Iterable[Part]) -> Iterator[tuple[slice, Part]]:
    """Each part, beside the numbers that its rows have among those of all."""
    start = 0
    for part in parts:
        yield slice(start, start + part.rows.n_rows), part
        start += part.rows.n_rows
