"""What each action is predicted to return for each row, and what it costs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import _core, _values
from ..._data import per_arm
from ..._inputs import Array
from ..._results import Floats


class Money(NamedTuple):
    """For each row: what one unit of its outcome is worth, and what contacting it costs."""

    value: Floats
    cost: Floats  # with a column for each treated arm, if there are several

    @classmethod
    def of(cls, value: Any, cost: Any, n_rows: int, arms: Sequence[Any] = (1,)) -> "Money":
        worth = np.broadcast_to(_values.money("value", value, n_rows), n_rows)
        return cls(worth, per_arm(_values.costs_by_arm(cost, n_rows, arms)))

    @property
    def cost_by_arm(self) -> Floats:
        """Shaped (n, treated arms), even if there is one."""
        return _as_matrix(self.cost)

    def take(self, rows: Array | slice) -> "Money":
        return Money(self.value[rows], self.cost[rows])


class Offers(NamedTuple):
    returns: Floats  # (n, treated arms), as are the costs
    costs: Floats
    weight: Array | None = None  # how many customers a row stands for, under a limit
    tiebreak: Array | None = None  # lowest first; by default, row order

    @classmethod
    def of(
        cls,
        effect: Array,
        money: Money,
        weight: Array | None = None,
        tiebreak: Array | None = None,
    ) -> "Offers":
        return cls(_as_matrix(effect) * money.value[:, None], money.cost_by_arm, weight, tiebreak)

    def for_core(self, only_arm: int | None = None) -> tuple[Any, ...]:
        return _flat(self.returns), _flat(self.costs), self.returns.shape, only_arm

    def best_actions(self) -> Array:
        return _core.best_actions(self.for_core())

    def profits(self, actions: Array) -> Floats:
        return of_actions(self.returns, actions) - of_actions(self.costs, actions)


def of_actions(by_arm: Floats, actions: Array) -> Floats:
    """Returns each row's entry for its action, which is 0 for no contact."""
    places = actions.astype(np.intp)[:, None] - 1
    return np.where(actions > 0, np.take_along_axis(by_arm, places, 1)[:, 0], 0.0)


def _as_matrix(by_arm: Array) -> Array:
    return by_arm if by_arm.ndim == 2 else by_arm[:, None]


def _flat(matrix: Floats) -> Floats:
    """A matrix that repeats one line travels to the core as that line."""
    is_repeated = len(matrix) and not matrix.strides[0]
    return (matrix[:1] if is_repeated else matrix).ravel()
