"""Decisions, from predicted effects or probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _inputs, _values
from .._metrics import Limit, Money, Offers
from .._results import Floats
from ._offers import by_row, uplifts_and_arms


def choose(
    effect: ArrayLike | Mapping[Any, ArrayLike],
    *,
    value: ArrayLike,
    cost: ArrayLike | Mapping[Any, ArrayLike],
    budget: float | None = None,
    max_contacts: int | None = None,
    arms: Sequence[Any] | None = None,
) -> NDArray[Any]:
    """Whom to contact: rows whose `effect * value` exceeds their cost. Ties keep row order.

    Args:
        effect: Each row's predicted uplift. With a column for each of several arms, this is
            `allocate`, whose `cost` and `arms` it takes.
        value: What one unit of the outcome is worth: a number, or one per row. It is the margin
            for a money outcome, and negative for an unwanted outcome such as churn.
        cost: The cost of a contact: a number, or one per row.
        budget: The most to spend in total. Rows are taken by return per unit of cost, free ones
            first, and any that no longer fits is skipped. The list may be empty.
        max_contacts: The most rows to take, largest profits first.

    Returns:
        True for each row to contact; among several arms, each row's action.

    >>> choose([-0.2, 0.1], value=-10, cost=1).tolist()
    [True, False]
    """
    effects, labels = uplifts_and_arms("effect", effect, arms, cost)
    _require_aligned("effect", effect, value, cost, len(labels))
    offers = Offers.of(effects, Money.of(value, cost, len(effects), labels))
    actions = np.array(Limit.of(budget, max_contacts).allocate([offers], len(effects)), np.intp)
    return actions if len(labels) > 1 else actions.astype(bool)


def allocate(
    uplift: ArrayLike | Mapping[Any, ArrayLike],
    *,
    value: ArrayLike | Mapping[Any, float],
    cost: ArrayLike | Mapping[Any, ArrayLike],
    budget: float | None = None,
    max_contacts: int | None = None,
    min_roi: float | None = None,
    limits: Sequence[tuple[ArrayLike | Mapping[Any, ArrayLike], float]] = (),
    arms: Sequence[Any] | None = None,
) -> NDArray[np.intp]:
    """Each row's most profitable action, within any limits. With one treated arm, this is `choose`.

    Several limits, or negative costs, give the linear programme's list to within a row per limit.

    Args:
        uplift: Predicted effects, with a column for each treated arm: a matrix, a table or a dict.
        value: What one unit of the outcome is worth: a number, one per row, or a dict by arm.
        cost: A number, one for each treated arm, a dict by arm, or a column for each. A column
            may hold predicted effects on a cost, of either sign.
        budget: The most to spend in total. It buys a row's first offer, or its upgrade to a dearer
            one, in order of added return per added cost, and skips what no longer fits.
        max_contacts: The most rows to contact, largest profits first.
        min_roi: The least that the list's total gain may be, as a multiple of its total cost.
        limits: Pairs of another outcome's effects, shaped as `uplift`, and the most that the list
            may add to that outcome in total.
        arms: The arms' labels, such as a model's `arms_`, in the order in which to number them.
            By default, the names of the columns of `uplift`.

    Returns:
        For each row, 0 for no contact, or the number of an arm, from 1.

    >>> allocate([[0.1, 0.3], [0.2, 0.2], [0.0, 0.1]], value=10, cost=[0.5, 2]).tolist()
    [2, 1, 0]
    """
    effects, labels = uplifts_and_arms("uplift", uplift, arms, cost)
    _require_aligned("uplift", uplift, value, cost, len(labels))
    guardrails = {}
    most_per_row = {}
    for place, (other, most) in enumerate(limits):
        name = f"limits[{place}]"
        _inputs.require_same_index(_values.by_row("uplift", uplift) | _values.by_row(name, other))
        guardrails[name], _ = uplifts_and_arms(name, other, labels, None)
        _values.require_rows(name, guardrails[name], len(effects))
        most_per_row[name] = most / max(len(effects), 1)
    limit = Limit.of(budget, max_contacts, min_roi, most_per_row)
    money = Money.of(value, cost, len(effects), labels, may_save=True)
    may_save = bool((money.cost < 0).any())
    offers = Offers.of(effects, money)._replace(guardrails=guardrails, may_save=may_save)
    return np.array(limit.allocate([offers], len(effects)), np.intp)


def _require_aligned(name: str, uplift: Any, value: Any, cost: Any, n_treated: int) -> None:
    columns = _values.by_row(name, uplift) | {"value": value} | by_row(cost, n_treated)
    _inputs.require_same_index(columns)


def best_action(probabilities: ArrayLike, benefits: ArrayLike) -> NDArray[np.intp]:
    """Each row's action of highest expected benefit. Ties go to the lowest number.

    Args:
        probabilities: Shaped (rows, classes), or (rows,) for the chance of class 1 of two.
        benefits: `benefits[i, j]` is the gain from action i if the class is j. Shaped
            (actions, classes), or (rows, actions, classes) if it differs between rows.

    Returns:
        For each row, a row number of `benefits`.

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
