"""Decisions, from predicted effects or probabilities."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core, _inputs, _values
from .._results import Floats

# So that 0.1 * 3 does not exceed 0.3.
_BREAK_EVEN = 1 + 2 * np.finfo(float).eps


def choose(
    effect: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike,
    budget: float | None = None,
    max_contacts: int | None = None,
) -> NDArray[np.bool_]:
    """Whom to contact: rows whose `effect * value` exceeds their cost. Ties keep row order.

    Args:
        effect: Each row's predicted uplift.
        value: What one unit of the outcome is worth: a number, or one per row. It is the margin
            for a money outcome, and negative for an unwanted outcome such as churn.
        cost: The cost of a contact: a number, or one per row.
        budget: The most to spend in total. Rows are taken by return per unit of cost, free ones
            first, and any that no longer fits is skipped. The list may be empty.
        max_contacts: The most rows to take, largest profits first. Not together with `budget`.

    >>> choose([-0.2, 0.1], value=-10, cost=1).tolist()
    [True, False]
    """
    if budget is not None and max_contacts is not None:
        raise ValueError("budget and max_contacts are both given; pass one of them")
    _inputs.require_same_index({"effect": effect, "value": value, "cost": cost})
    effects = _values.numbers("effect", effect)
    returns = effects * _values.money("value", value, len(effects))
    costs = _values.costs(cost, len(effects))
    contact = pays(returns, costs)
    if max_contacts is not None:
        max_contacts = _inputs.whole_number("max_contacts", max_contacts, 0)
    elif budget is not None:
        budget = _inputs.non_negative("budget", _values.money("budget", budget, 1).item())
    if (budget is None and max_contacts is None) or not contact.any():
        return contact
    rows = np.flatnonzero(contact)
    returns, costs = returns[rows], np.broadcast_to(costs, contact.shape)[rows]
    priorities, prices = priorities_and_prices(returns, costs, budget)
    order = _core.uplift_order(priorities)
    if budget is None:
        left_out = order[max_contacts:]
    else:
        left_out = order[~_core.Budget(budget).spend(prices[order])]
    contact[rows[left_out]] = False
    return contact


def pays(returns: Floats, costs: Floats) -> NDArray[np.bool_]:
    return returns > costs * _BREAK_EVEN


def priorities_and_prices(
    returns: Floats, costs: Floats, budget: float | None
) -> tuple[Floats, Floats]:
    """Who comes first under a limit, and how much of it each takes. With no budget, rows count."""
    if budget is None:
        return returns - costs, np.ones(len(returns))
    return return_per_cost(returns, costs), costs


def return_per_cost(returns: Floats, costs: Floats) -> Floats:
    """A free row comes first if it returns anything, and otherwise last."""
    with np.errstate(over="ignore"):
        free = np.where(returns > 0, np.inf, -np.inf)
        return np.divide(returns, costs, out=free, where=costs > 0)


def best_action(probabilities: ArrayLike, benefits: ArrayLike) -> NDArray[np.intp]:
    """Each row's action of highest expected benefit. Ties go to the lowest number.

    Args:
        probabilities: Shaped (rows, classes), or (rows,) for the chance of class 1 of two.
        benefits: `benefits[i, j]` is the gain from action i if the class is j. Shaped
            (actions, classes), or (rows, actions, classes) if it differs between rows.

    >>> best_action([0.01, 0.2], [[0, 0], [-0.68, 14.32]]).tolist()
    [0, 1]
    """
    chances, gains = _array("probabilities", probabilities), _array("benefits", benefits)
    _values.require_probabilities("probabilities", chances)
    if chances.ndim == 1 or chances.shape[1:] == (1,):
        chances = np.column_stack([1 - chances, chances])
    shapes_fit = chances.ndim == 2 and gains.ndim in (2, 3) and gains.shape[-1] == chances.shape[1]
    if not shapes_fit or not gains.shape[-2] or gains.shape[:-2] not in ((), chances.shape[:1]):
        raise ValueError(
            f"probabilities has shape {chances.shape} and benefits {gains.shape}; pass (rows, "
            "classes), with (actions, classes) or (rows, actions, classes)"
        )
    totals = chances.sum(1)
    _values.require("the sum of probabilities", totals, abs(totals - 1) < 1e-3, "give every class")
    return np.asarray((gains @ chances[:, :, None])[:, :, 0].argmax(1))


def _array(name: str, values: ArrayLike) -> Floats:
    array = np.atleast_1d(_inputs.to_numpy(name, values))
    return _values.finite(name, _inputs.column(name, array.ravel()).reshape(array.shape))
