"""What each action is predicted to return for each row, and what it costs."""

from collections.abc import Mapping, Sequence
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
    worth: Floats | None = None  # a factor on the value for each treated arm

    @classmethod
    def of(
        cls,
        value: Any,
        cost: Any,
        n_rows: int,
        arms: Sequence[Any] = (1,),
        *,
        may_save: bool = False,
    ) -> "Money":
        """`value` may be a dict by arm. With `may_save`, some rows' costs may be negative."""
        worth = None
        if isinstance(value, Mapping):
            each = _values.named_by_arm("value", value, arms) or []
            worth = _values.finite("value", np.array(each, float).reshape(len(arms)))
            value = 1.0
        values = np.broadcast_to(_values.money("value", value, n_rows), n_rows)
        return cls(values, per_arm(_values.costs_by_arm(cost, n_rows, arms, may_save)), worth)

    def gains(self, effect: Array) -> Floats:
        """What these effects are worth, shaped (n, treated arms)."""
        gains = _as_matrix(effect) * self.value[:, None]
        return np.asarray(gains if self.worth is None else gains * self.worth)

    @property
    def cost_by_arm(self) -> Floats:
        """Shaped (n, treated arms), even if there is one."""
        return _as_matrix(self.cost)

    def take(self, rows: Array | slice) -> "Money":
        return Money(self.value[rows], self.cost[rows], self.worth)


class Offers(NamedTuple):
    """Predictions, from which a list is chosen.

    Attributes:
        guardrails: The effects on other outcomes, by name, shaped as the returns.
        misses: What held-out rows say that each prediction falls short of the truth by. Its own
            `misses` are a margin, which limits keep in hand and forecasts leave out.
        may_save: Whether the costs are predicted, and so may be negative.
    """

    returns: Floats  # (n, treated arms), as are the costs
    costs: Floats
    weight: Array | None = None  # how many customers a row stands for, under a limit
    tiebreak: Array | None = None  # lowest first; by default, row order
    guardrails: Mapping[str, Floats] = {}
    misses: "Offers | None" = None
    may_save: bool = False

    @classmethod
    def of(
        cls,
        effect: Array,
        money: Money,
        weight: Array | None = None,
        tiebreak: Array | None = None,
    ) -> "Offers":
        return cls(money.gains(effect), money.cost_by_arm, weight, tiebreak)

    @classmethod
    def joined(cls, batches: Sequence["Offers"]) -> "Offers":
        first = batches[0]
        if len(batches) == 1:
            return first
        return cls(
            returns=np.concatenate([batch.returns for batch in batches]),
            costs=np.concatenate([batch.costs for batch in batches]),
            weight=None if first.weight is None else np.r_[*(each.weight for each in batches)],
            guardrails={
                name: np.concatenate([batch.guardrails[name] for batch in batches])
                for name in first.guardrails
            },
            misses=first.misses and cls.joined([each.misses for each in batches if each.misses]),
            may_save=first.may_save,
        )

    def take(self, rows: Array) -> "Offers":
        """Of offers that have no weights."""
        return self._replace(
            returns=self.returns[rows],
            costs=self.costs[rows],
            guardrails={name: effects[rows] for name, effects in self.guardrails.items()},
            misses=self.misses and self.misses.take(rows),
        )

    def for_core(self, only_arm: int | None = None) -> tuple[Any, ...]:
        return _flat(self.returns), _flat(self.costs), self.returns.shape, only_arm

    def best_actions(self) -> Array:
        if self.may_save:
            profits = (self.returns - self.costs).ravel()
            return _core.best_at_prices(profits, [], [], self.returns.shape[1])[0]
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
