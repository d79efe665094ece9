"""Each row's part in the profit of a contact list, and in that profit's variance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs, _values
from .._inputs import Array, WeightKind
from .._results import Estimate, Floats
from ..metrics._source import MIN_AMOUNTS, MIN_RESPONDERS
from ._results import Amount, Profit


@dataclass(frozen=True)
class Ledger:
    """A list `c` earns `sum(c * ((treated - control) * revenue - everyone * cost))` per customer.

    `treated`, `control` and `everyone` are weights that each sum to 1. With no control group,
    `control` is all 0.
    """

    treated: Floats
    control: Floats
    everyone: Floats
    outcome: Floats
    value: Floats
    cost: Floats
    weight: Floats
    frequency_weights: bool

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
        weight = _values.weights(rows.weight, n_rows)
        chance = np.asarray(0.5 if rows.propensity is None else rows.propensity, np.float64)
        arms = (
            weight * (rows.treatment == 1) / chance,
            weight * (rows.treatment == 0) / (1 - chance),
        )
        for name, arm in zip(("treated", "control"), arms, strict=True):
            if not arm.any():
                raise ValueError(
                    f"treatment has no {name} rows (with a weight above 0); profit needs both "
                    "arms. If everyone was contacted, use mailing_profit"
                )
        _inputs.warn_if_swapped(tag_counts)
        return cls(
            arms[0] / arms[0].sum(),
            arms[1] / arms[1].sum(),
            weight / weight.sum(),
            rows.outcome.astype(np.float64),
            np.broadcast_to(_values.money("value", value, n_rows), n_rows),
            np.broadcast_to(_values.costs(cost, n_rows), n_rows),
            weight,
            rows.frequency_weights,
        )

    @classmethod
    def of_mailing(
        cls, amount: Floats, cost: Floats, weight: Floats, frequency_weights: bool
    ) -> "Ledger":
        share, ones = weight / weight.sum(), np.ones(len(amount))
        columns = share, 0 * share, share, amount, ones, cost * ones
        return cls(*columns, weight, frequency_weights)

    @property
    def n_customers(self) -> float:
        return float(self.weight.sum())

    def part(self, rows: Array, shares: Floats) -> "Ledger":
        """The experiment made of these shares of these rows."""
        treated, control, everyone = (own / own.sum() for own in self.weights(rows) * shares)
        columns = self.outcome[rows], self.value[rows], self.cost[rows], self.weight[rows] * shares
        return Ledger(treated, control, everyone, *columns, self.frequency_weights)

    def weights(self, rows: slice | Array = slice(None)) -> Floats:  # (3, n)
        return np.stack([self.treated[rows], self.control[rows], self.everyone[rows]])

    def parts(self, rows: slice | Array = slice(None)) -> Floats:  # (3, n)
        """What contacting each row adds to the treated, the control and the cost term of profit."""
        revenue = self.value[rows] * self.outcome[rows]
        return self.weights(rows) * np.stack([revenue, -revenue, -self.cost[rows]])

    def per_copy(self, rows: slice | Array = slice(None)) -> Floats:
        """The factor on a row's squared influence: `w` independent copies vary `w` times less."""
        copies = self.weight[rows]
        if not self.frequency_weights:
            return np.ones_like(copies)
        return np.divide(1, copies, out=np.zeros_like(copies), where=copies > 0)

    def profit(self, contact: Array, level: float, *, is_difference: bool = False) -> Profit:
        """`contact` may hold fractions, or -1 for rows of a list that is subtracted."""
        _inputs.require_share("level", level)
        parts, per_copy, notes = self.parts(), self.per_copy(), self.notes(contact != 0)
        means = parts @ contact
        influence = contact * parts.sum(0) - means @ self.weights()

        def estimate(value: float, influence: Floats) -> Estimate:
            return Estimate._of(float(value), float(per_copy @ influence**2) ** 0.5, level, notes)

        whole = Profit(**vars(estimate(means.sum(), influence)), n_customers=self.n_customers)
        if is_difference:
            return whole
        share, per_contact = float(self.everyone @ contact), None
        if share:
            ratio = means.sum() / share
            influence -= ratio * self.everyone * (contact - share)
            per_contact = Amount(**vars(estimate(ratio, influence / share)), unit="per contact")
        return replace(whole, n_contacts=share * self.n_customers, per_contact=per_contact)

    def notes(self, counted: Array) -> tuple[str, ...]:
        """Says if the rows that a profit rests on hold too few responders."""
        if not counted.any():
            return ()
        is_binary = ((self.outcome == 0) | (self.outcome == 1)).all()
        notes, needed = [], MIN_RESPONDERS if is_binary else MIN_AMOUNTS
        rows = np.flatnonzero(counted & (self.outcome != 0))
        has_control = self.control.any()
        arms = {"treated": self.treated, "control": self.control}
        for name, arm in (arms if has_control else {"mailed": self.treated}).items():
            squares = self.per_copy(rows) @ arm[rows] ** 2
            count = arm[rows].sum() ** 2 / squares if squares else 0
            if round(count) < needed:
                notes.append(
                    f"the {name} rows that this rests on hold too few responders ({count:.0f}) for "
                    f"intervals and p-values to be trusted; they need about {needed}"
                )
        return tuple(notes)
