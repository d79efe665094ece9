"""What a contact list would have earned, measured on rows that had no part in making it."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._inputs import WeightKind
from ._ledger import Ledger
from ._results import Profit


def profit(
    contact: ArrayLike,
    y_true: ArrayLike,
    treatment: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    level: float = 0.95,
) -> Profit:
    """The list's profit per customer over contacting no one, from a held-out experiment.

    `contact` is 1 or True for rows on the list. `value` and `cost` are as in `choose`, and the
    other options as in `evaluate`.

    >>> profit([1, 0, 1, 0], [1, 0, 0, 0], [1, 1, 0, 0], value=10, cost=1).value
    4.5
    """
    weighting = sample_weight, propensity, weight_kind
    ledger = Ledger.of_experiment({"contact": contact}, y_true, treatment, value, cost, *weighting)
    return ledger.profit(_values.flags("contact", contact, len(ledger.outcome)), level)


def compare(
    contact_a: ArrayLike,
    contact_b: ArrayLike,
    y_true: ArrayLike,
    treatment: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    level: float = 0.95,
) -> Profit:
    """List A's profit per customer less list B's. Only rows on which they differ add noise."""
    lists = {"contact_a": contact_a, "contact_b": contact_b}
    weighting = sample_weight, propensity, weight_kind
    ledger = Ledger.of_experiment(lists, y_true, treatment, value, cost, *weighting)
    a, b = (_values.flags(name, rows, len(ledger.outcome)) for name, rows in lists.items())
    return ledger.profit(a.astype(np.int8) - b, level, is_difference=True)


def mailing_profit(
    contact: ArrayLike,
    amount: ArrayLike,
    *,
    cost: ArrayLike,
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    level: float = 0.95,
) -> Profit:
    """The list's profit per customer, from a held-out mailing in which everyone was contacted.

    `amount` is what each person gave, and 0 for those who did not respond. With no control group,
    this assumes that nobody gives unasked.

    >>> mailing_profit([1, 1, 0, 0], [10, 0, 5, 0], cost=1).total.value
    8.0
    """
    columns = {"contact": contact, "amount": amount, "cost": cost, "sample_weight": sample_weight}
    _inputs.require_same_index(columns)
    given = _inputs.column("amount", amount)
    _values.require("amount", given, ~np.isnan(given), "use 0 for those who did not respond")
    if not (n_rows := len(given)):
        raise ValueError("amount has no rows; pass at least one")
    ledger = Ledger.of_mailing(
        _values.finite("amount", given),
        _values.costs(cost, n_rows),
        _values.weights(sample_weight, n_rows),
        _inputs.is_frequency(weight_kind),
    )
    return ledger.profit(_values.flags("contact", contact, n_rows), level)
