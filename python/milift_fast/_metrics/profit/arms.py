"""What a list of several actions earns. Every arm is averaged over its own rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ... import _inputs
from ..._data import Rows
from ..._inputs import Array
from ..._results import Estimate, Floats
from ..._stats import GroupErrors, estimate, variance_of_sums
from .results import Amount, Profit
from .tally import ARM_COLUMNS, Money, Tally, profit_of

_LEAST_RELIANCE = 0.1


def shares_of(actions: Array, n_treated: int) -> Floats:  # (n, treated arms)
    return np.asarray(actions[:, None] == np.arange(1, n_treated + 1), float)


def profit_of_actions(
    actions: Array, rows: Rows, money: Money, level: float, less: Array | None = None
) -> Profit:
    """`less` is another list's actions, whose profit is subtracted."""
    if rows.n_arms == 2:
        contact = actions.astype(np.int8) - (0 if less is None else less.astype(np.int8))
        return profit_of(contact, rows, money, level, is_difference=less is not None)
    shares = shares_of(actions, rows.n_arms - 1)
    if less is not None:
        shares -= shares_of(less, rows.n_arms - 1)
    return ListTally.of(shares, rows, money).profit(level, is_difference=less is not None)


@dataclass(frozen=True)
class ListTally:
    """One list's sums, in two cells for each arm: rows that it leaves alone, and the others.

    A treated row's revenue counts if the list gives that row its own arm, and a control row's
    counts against the list if it gives that row any.
    """

    tally: Tally
    n_contacts: float
    reliance: Floats  # how much of the list rests on each arm's rows
    names: list[str]  # of the arms

    @classmethod
    def of(cls, shares: Floats, rows: Rows, money: Money) -> "ListTally":
        """`shares` is how much of each treated arm each row gets; negative if subtracted."""
        arm = rows.arm.astype(np.intp)

        def own(by_arm: Array) -> Array:
            return np.where(arm, by_arm[np.arange(len(arm)), arm - 1], by_arm.sum(1))

        factor, chances = own(shares), rows.propensity
        counted = replace(
            rows.any_against_none(),
            outcome=rows.outcome * (factor != 0),
            offset=None if rows.offset is None else rows.offset * (factor != 0),
            propensity=own(chances) if isinstance(chances, np.ndarray) else None,
        )
        amounts = Money(money.value * factor, (money.cost * shares).sum(1))
        tally = Tally.of(counted, amounts, 2 * arm + shares.any(1), 2 * rows.n_arms)
        reliance = np.einsum("i,ij->j", rows.weights(), np.abs(np.c_[shares.sum(1), shares]))
        names = [repr(label) for label in rows.labels or range(rows.n_arms)]
        return cls(tally, float((rows.weights() * shares.sum(1)).sum()), reliance, names)

    def __add__(self, other: "ListTally") -> "ListTally":
        sums = self.n_contacts + other.n_contacts, self.reliance + other.reliance
        return ListTally(self.tally + other.tally, *sums, self.names)

    def profit(self, level: float, *, is_difference: bool = False) -> Profit:
        _inputs.require_share("level", level)
        tally, n_customers = self.tally, self.tally.n_customers
        arm, is_on = np.divmod(np.arange(len(tally.sums)), 2)
        sums = tally.sums.reshape(-1, 2, 6).sum(1)
        totals = sums[:, :2].sum(1)
        scale = 1 / np.column_stack([totals, totals, np.full(len(totals), n_customers)])
        means = sums[:, 3:] * scale
        value, means[:, 2] = means.sum(), means[:, 2].sum()
        errors = (
            GroupErrors(self._by_group(np.tile([1.0, 1, 1, 0, 0, 0], (len(arm), 1))))
            if tally.groups
            else None
        )
        notes = self._notes(arm, is_on == 1, errors)

        def measured(value: float, factors: Floats) -> Estimate:
            if errors:
                variance = errors.variance(self._by_group(factors))
            else:
                variance = variance_of_sums(factors, tally.products).sum()
            by_side = variance_of_sums(factors * ARM_COLUMNS[:, None], tally.products).sum(1)
            variance += tally.surplus(by_side, len(sums) - 1)
            return estimate(value, variance**0.5, level, notes, errors.dof if errors else math.inf)

        factors = np.hstack([-means * scale, scale])[arm]
        whole = Profit(**vars(measured(value, factors)), n_customers=n_customers)
        if is_difference:
            return whole
        per_contact = None
        if share := self.n_contacts / n_customers:
            contact = is_on * self.n_contacts / (is_on @ tally.sums[:, 2])
            factors[:, 2] -= value / share * (contact - share) / n_customers
            per_contact = Amount(
                **vars(measured(value / share, factors / share)), unit="per contact"
            )
        return replace(whole, n_contacts=self.n_contacts, per_contact=per_contact)

    def _notes(self, arm: Array, is_on: Array, errors: GroupErrors | None) -> tuple[str, ...]:
        """Where two lists contact the same rows, the control cancels, and needs no responders."""
        if not self.reliance.any():
            return ()
        matters = self.reliance > _LEAST_RELIANCE * self.reliance[1:].sum()
        notes = [*self.tally.thin("treated", is_on, 1)]
        notes += self.tally.thin("control", is_on, 0) if matters[0] else ()
        for own in np.flatnonzero(matters[1:]) + 1:
            notes += self.tally.thin(self.names[own], is_on & (arm == own), 1, 1 / 3)
        return (*notes, *(errors.notes() if errors else ()))

    def _by_group(self, factors: Floats) -> Floats:  # (groups, arms + 1)
        """The control's part, the treated arms' (fewest groups first), and the cost's."""
        groups, arm = self.tally.groups, np.arange(len(factors))[:, None] // 2
        assert groups
        in_arms, parts = ARM_COLUMNS.sum(0), []
        for own in range(len(factors) // 2):
            weights = groups.by_group((arm == own) * np.array([1.0, 1, 0, 0, 0, 0])).sum(1)
            n_groups = weights.sum() ** 2 / np.square(weights).sum() if own else 0
            parts.append((n_groups, groups.by_group(factors * (arm == own) * in_arms).sum(1)))
        ordered = (part for _, part in sorted(parts, key=lambda pair: pair[0]))
        return np.column_stack([*ordered, groups.by_group(factors * (1 - in_arms)).sum(1)])
