"""Gives a share of the customers a random arm, so that a campaign can be learnt from."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data import Batch, Field
from .._inputs import Array
from .._io import NewColumn, Source
from .._messages import UsageError, option
from .._metrics import Choice, Limit, Offers, of_actions
from .logs import ARM, RECOMMENDED, chance_column, checked_salt, draws_of

_MOST_TRIES = 30


class Exploring(NamedTuple):
    share: float
    hashes: Field
    labels: Sequence[Any]  # of the arms, from the control on

    @classmethod
    def of(
        cls, source: Source, share: Any, id: str | None, salt: str | None, labels: Sequence[Any]
    ) -> "Exploring | None":
        if share is None and id is None and salt is None:
            return None
        if share is None or id is None:
            raise UsageError(
                f"give {option('explore')}, {option('id')} and {option('salt')} together"
            )
        if not 0 < share <= 1:
            raise ValueError(f"{option('explore')} is {share!r}; give a share above 0, such as 0.1")
        # Its own draws, in case the salt is that of an earlier `assign`.
        return cls(float(share), source.hashes(id, f"explore:{checked_salt(salt)}"), labels)

    def columns(self, prefix: str) -> list[NewColumn]:
        arms = [NewColumn(prefix + name, self.labels) for name in (RECOMMENDED, ARM)]
        return arms + [NewColumn(prefix + chance_column(label)) for label in self.labels]

    def drawn(self, batch: Batch) -> Array:
        """Each row's random arm, or -1 if it is to get the recommended one."""
        draws = draws_of(batch.array(self.hashes)) / self.share
        return np.where(draws < 1, draws * len(self.labels), -1).astype(np.int8)

    def cells(self, recommended: Array, sent: Array) -> list[Array]:
        chances = [
            self.share / len(self.labels) + (1 - self.share) * (recommended == arm)
            for arm in range(len(self.labels))
        ]
        return [recommended + 1, sent + 1, *(chance.round(12) for chance in chances)]

    def choice(
        self,
        limit: Limit,
        batches: Iterable[tuple[Offers, Array]],
        choose: Callable[[dict[str, float]], Choice],
    ) -> Choice:
        """Recommendations with which all that is sent keeps to the limits.

        They are made for every row alike, drawn or not, or the logged chances would be untrue. So
        only the bounds move, by what `choose` is told is taken.
        """
        taken: dict[str, float] = {}
        for attempt in range(_MOST_TRIES):
            choice = choose(taken)
            used, largest = _used(limit, batches, choice.actions)
            excess = np.array(list(used.values())) - limit.bounds(len(choice.actions))
            is_over = excess > 1e-9 * largest
            if (attempt != 1 or not any(taken.values())) and not is_over.any():
                return choice
            if is_over.any() and not choice.actions.any():
                break
            # The second step may go back too; later ones overshoot more and more.
            steps = excess if attempt < 2 else (excess + largest * (attempt - 2) ** 2) * is_over
            for name, step in zip(used, steps / max(1 - self.share, 0.01), strict=True):
                taken[name] = max(taken.get(name, 0.0) + step, 0.0)
        raise ValueError(
            f"the explored contacts alone pass {list(used)[is_over.argmax()]}; lower "
            f"{option('explore')}, or relax that"
        )


def sent_actions(recommended: Array, drawn: Array) -> Array:
    return np.where(drawn < 0, recommended, drawn)


def _used(
    limit: Limit, batches: Iterable[tuple[Offers, Array]], recommended: Array
) -> tuple[dict[str, float], Array]:
    """What is sent takes of each limit, and the most that one contact does."""
    used: dict[str, float] = {}
    largest: Any = 0
    start = 0
    for offers, drawn in batches:
        sent = sent_actions(recommended[start : start + len(drawn)], drawn)
        start += len(drawn)
        usages = limit.usages(offers)
        largest = np.maximum(largest, [np.abs(usage).max() for usage in usages.values()])
        misses = limit.allowances(offers)
        for name, usage in usages.items():
            total = of_actions(usage + misses.get(name, 0), sent).sum()
            used[name] = used.get(name, 0.0) + float(total)
    return used, largest
