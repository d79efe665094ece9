"""What a contact list would have earned, measured on rows that had no part in making it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._checks import Names, refuse_leaked_money
from .._data import Rows, group_ids, labelled_rows, require_random_arms
from .._inputs import Array, WeightKind
from .._metrics import (
    Money,
    Profit,
    ProfitCurve,
    curve_of_rows,
    mailing_rows,
    profit_of,
    profit_of_actions,
)
from ._offers import by_row

_MAX_POINTS = 10_000


def profit(
    contact: ArrayLike,
    y_true: ArrayLike,
    treatment: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike | Mapping[Any, ArrayLike],
    control: Any = None,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    level: float = 0.95,
) -> Profit:
    """The list's profit per customer over contacting no one, from a held-out experiment.

    `contact` is 1 or True for rows on the list. `value` and `cost` are as in `choose`, and the
    other options as in `evaluate`. With `control`, the treatment holds any labels, and `contact`
    and `cost` are as `allocate` gives and takes them.

    Returns:
        An estimate for each customer of the whole file, with `per_contact` and `total` beside it.

    >>> profit([1, 0, 1, 0], [1, 0, 0, 0], [1, 1, 0, 0], value=10, cost=1).value
    4.5
    """
    rows = labelled_rows(
        y_true,
        treatment,
        control,
        sample_weight,
        propensity,
        weight_kind,
        groups=groups,
        baseline=baseline,
        beside={"contact": contact, "value": value} | by_row(cost),
    ).numbered()
    money = _money(rows, value, cost)
    return profit_of_actions(_actions("contact", contact, rows), rows, money, level)


def compare(
    contact_a: ArrayLike,
    contact_b: ArrayLike,
    y_true: ArrayLike,
    treatment: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike | Mapping[Any, ArrayLike],
    control: Any = None,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    level: float = 0.95,
) -> Profit:
    """List A's profit per customer less list B's. Only rows on which they differ add noise."""
    lists = {"contact_a": contact_a, "contact_b": contact_b}
    rows = labelled_rows(
        y_true,
        treatment,
        control,
        sample_weight,
        propensity,
        weight_kind,
        groups=groups,
        baseline=baseline,
        beside=lists | {"value": value} | by_row(cost),
    ).numbered()
    money = _money(rows, value, cost)
    a, b = (_actions(name, contact, rows) for name, contact in lists.items())
    return profit_of_actions(a, rows, money, level, less=b)


def mailing_profit(
    contact: ArrayLike,
    amount: ArrayLike,
    *,
    cost: ArrayLike,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    level: float = 0.95,
) -> Profit:
    """The list's profit per customer, from a held-out mailing in which everyone was contacted.

    `amount` is what each person gave, and 0 for those who did not respond. With no control group,
    this assumes that nobody gives unasked.

    >>> mailing_profit([1, 1, 0, 0], [10, 0, 5, 0], cost=1).total.value
    8.0
    """
    columns = {"contact": contact, "amount": amount, "cost": cost, "sample_weight": sample_weight}
    _inputs.require_same_index(columns | {"groups": groups})
    given = _inputs.column("amount", amount)
    _values.require("amount", given, ~np.isnan(given), "use 0 for those who did not respond")
    if not (n_rows := len(given)):
        raise ValueError("amount has no rows; pass at least one")
    weight = _values.weights(sample_weight, n_rows)
    rows = mailing_rows(_values.finite("amount", given), weight, _inputs.is_frequency(weight_kind))
    if groups is not None:
        rows = replace(rows, groups=group_ids(groups, n_rows)).numbered()
        rows.require_two_groups()
    contacted = _values.flags("contact", contact, n_rows)
    return profit_of(contacted, rows, Money.of(1, cost, n_rows), level)


def profit_curve(
    effect: ArrayLike,
    y_true: ArrayLike,
    treatment: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike,
    over: Literal["depth", "budget"] = "depth",
    n_points: int = 101,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    level: float = 0.95,
    random_state: int | None = 0,
) -> ProfitCurve:
    """Profit per customer from contacting ever more rows of a held-out experiment.

    Both arms are ranked together, as `choose` ranks them: by predicted profit if `over="depth"`,
    and by return per unit of cost if `over="budget"`. Tied rows are shared. `random_state` seeds
    the folds behind `best_profit`; the other arguments are those of `choose` and `profit`.

    Returns:
        The curve. Quote its `best_profit`, since its peak is partly luck.
    """
    _inputs.require_choice("over", over, ("depth", "budget"))
    _inputs.require_share("level", level)
    n_points = _inputs.whole_number("n_points", n_points, 2, _MAX_POINTS)
    seed = _inputs.seed(random_state)
    rows = labelled_rows(
        y_true,
        treatment,
        None,
        sample_weight,
        propensity,
        weight_kind,
        groups=groups,
        baseline=baseline,
        beside={"effect": effect, "value": value} | by_row(cost),
    ).numbered()
    money = _money(rows, value, cost)
    effects = _values.numbers("effect", effect, rows.n_rows)
    if effects.any() and _inputs.is_binary(effects) and not (rows.outcome.any() and rows.is_binary):
        _inputs.warn(
            "effect holds only 0 and 1, and y_true does not; check the argument order, in which "
            "the effect comes first, unlike in the ranking metrics"
        )
    require_random_arms("effect", effects, rows)
    return curve_of_rows(effects, rows, money, over, n_points, level, seed)


def _actions(name: str, given: ArrayLike, rows: Rows) -> Array:
    if rows.labels:
        actions = _values.actions(name, given, rows.n_rows, rows.arms)
    else:
        actions = _values.flags(name, given, rows.n_rows)
    require_random_arms(name, actions, rows)
    return actions


def _money(rows: Rows, value: Any, cost: Any) -> Money:
    """Returns each row's value and costs, having checked that the rows can measure a profit."""
    _values.weights(rows.weight, rows.n_rows)
    money = Money.of(value, cost, rows.n_rows, rows.arms)
    rows.require_both_arms(
        2 if rows.n_arms > 2 else 1,
        "profit needs both arms. If everyone was contacted, use mailing_profit",
    )
    rows.require_two_groups()
    refuse_leaked_money({"value": money.value, "cost": money.cost}, rows, Names("y_true"))
    return money
