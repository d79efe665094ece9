"""What each action is predicted to return for each row, and what it costs."""

from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._inputs import Array
from ..._results import Floats
from .tally import Money


class Offers(NamedTuple):
    returns: Floats  # (n, treated arms), as are the costs
    costs: Floats
    weight: Array | None = None  # how many customers a row stands for, under a limit
    tiebreak: Array | None = None  # lowest first; by default, row order

    @classmethod
    def of(cls, effect: Array, money: Money, *others: Array | None) -> "Offers":
        effect, costs = (own if own.ndim == 2 else own[:, None] for own in (effect, money.cost))
        return cls(effect * money.value[:, None], costs, *others)

    def for_core(self, only_arm: int | None = None) -> tuple[Any, ...]:
        """A matrix that repeats one line travels as that line."""
        lines = (own[:1] if len(own) and not own.strides[0] else own for own in self[:2])
        return (*(own.ravel() for own in lines), self.returns.shape, only_arm)

    def best_actions(self) -> Array:
        return _core.best_actions(self.for_core())

    def profits(self, actions: Array) -> Floats:
        return of_actions(self.returns, actions) - of_actions(self.costs, actions)


def of_actions(by_arm: Floats, actions: Array) -> Floats:
    """Each row's entry for its action, which is 0 for no contact."""
    places = actions.astype(np.intp)[:, None] - 1
    return np.where(actions > 0, np.take_along_axis(by_arm, places, 1)[:, 0], 0.0)
