"""Each row's part in the profit of a contact list."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs, _values
from .._inputs import Array, Rows, WeightKind
from .._results import Floats
from ._results import Profit
from ._tally import Tally

_CHUNK_ROWS = 2**12


class Ledger(NamedTuple):
    """A list `c` earns the treated mean of `c * revenue`, less the control mean, less its cost.

    `treated`, `control` and `weight` are the weights of those three means. With no control group,
    `control` is all 0.
    """

    treated: Floats
    control: Floats
    weight: Floats
    outcome: Floats
    value: Floats
    cost: Floats
    frequency_weights: bool = False

    @classmethod
    def of_experiment(
        cls,
        columns: dict[str, Any],
        y_true: ArrayLike,
        treatment: ArrayLike,
        value: ArrayLike,
        cost: ArrayLike,
        sample_weight: ArrayLike | None,
        propensity: ArrayLike | None,
        weight_kind: WeightKind,
    ) -> "Ledger":
        """`columns` are the caller's other arguments, which must be indexed like these."""
        arguments = {"y_true": y_true, "treatment": treatment, "value": value, "cost": cost}
        weighting = {"sample_weight": sample_weight, "propensity": propensity}
        _inputs.require_same_index(columns | arguments | weighting)
        _, rows = _inputs.experiment({}, y_true, treatment, sample_weight, propensity, weight_kind)
        n_rows = len(rows.outcome)
        _values.require_rows("treatment", rows.treatment, n_rows)
        tag_counts = _core.check_rows(np.zeros(n_rows, np.float32), rows, "y_true")
        _values.weights(rows.weight, n_rows)
        ledger = cls.of_rows(rows, value, cost)
        for name, arm in (("treated", ledger.treated), ("control", ledger.control)):
            if not arm.any():
                raise ValueError(
                    f"treatment has no {name} rows (with a weight above 0); profit needs both "
                    "arms. If everyone was contacted, use mailing_profit"
                )
        _inputs.warn_if_swapped(tag_counts)
        return ledger

    @classmethod
    def of_rows(cls, rows: Rows, value: ArrayLike, cost: ArrayLike) -> "Ledger":
        """Checked rows, which may be only part of an experiment."""
        n_rows = len(rows.outcome)
        weight = np.ones(n_rows) if rows.weight is None else rows.weight.astype(np.float64)
        chance = np.asarray(0.5 if rows.propensity is None else rows.propensity, np.float64)
        return cls(
            weight * (rows.treatment == 1) / chance,
            weight * (rows.treatment == 0) / (1 - chance),
            weight,
            rows.outcome.astype(np.float64),
            np.broadcast_to(_values.money("value", value, n_rows), n_rows),
            np.broadcast_to(_values.costs(cost, n_rows), n_rows),
            rows.frequency_weights,
        )

    @classmethod
    def of_mailing(
        cls, amount: Floats, cost: Floats, weight: Floats, frequency_weights: bool
    ) -> "Ledger":
        ones = np.ones(len(amount))
        return cls(weight, 0 * weight, weight, amount, ones, cost * ones, frequency_weights)

    def take(self, rows: Array, shares: Floats | float = 1.0) -> "Ledger":
        """These shares of these rows."""
        weights, others = (own[rows] * shares for own in self[:3]), (own[rows] for own in self[3:6])
        return Ledger._make([*weights, *others, self.frequency_weights])

    def profit(self, contact: Array, level: float, *, is_difference: bool = False) -> Profit:
        """`contact` may hold a few fractions, or -1 for rows of a list that is subtracted."""
        shares = np.unique(contact)
        tally = self.tally(shares.searchsorted(contact), len(shares))
        return tally.profit(shares.astype(float), level, is_difference=is_difference)

    def tally(self, cells: Array, n_cells: int) -> Tally:
        """`cells` numbers each row's cell."""
        tally = Tally.empty(n_cells)
        order = np.argsort(cells.astype(np.min_scalar_type(n_cells)), kind="stable")
        for start in range(0, len(order), _CHUNK_ROWS):
            rows = order[start : start + _CHUNK_ROWS]
            present, firsts = np.unique(cells[rows].astype(int), return_index=True)
            for total, terms in zip(vars(tally).values(), self.take(rows)._terms(), strict=True):
                total[present] += np.moveaxis(np.add.reduceat(terms, firsts, -1), -1, 0)
        return tally

    def _terms(self) -> tuple[Floats, ...]:
        """What each row, on the last axis, adds to each field of a tally."""
        weights, revenue = np.stack(self[:3]), self.value * self.outcome
        columns = np.vstack([weights, weights * [revenue, -revenue, -self.cost]])
        # The factor on a row's squared influence: `w` independent copies vary `w` times less.
        per_copy = np.ones(len(revenue))
        if self.frequency_weights:
            np.divide(1, self.weight, out=per_copy, where=self.weight > 0)
        responders = weights[:2] * (self.outcome != 0)
        return (
            columns,
            (columns * per_copy)[:, None] * columns,
            np.stack([responders, responders**2 * per_copy], 1),
            1.0 * ((self.outcome != 0) & (self.outcome != 1)),
        )
