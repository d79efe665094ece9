"""What a list earns, for any number of arms.

Each treated arm adds its mean revenue from the rows that the list gives that arm. The control
subtracts its mean revenue from the rows that the list gives any. Costs are a mean over all rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..._data import Rows
from ..._inputs import Array
from ..._results import Estimate, Floats
from ..._stats import MIN_AMOUNTS, MIN_RESPONDERS, Errors, effective_count, variance_of_sums
from .offers import Money, of_actions
from .results import Amount, Profit
from .tally import ARM_WEIGHT, COSTS, IN_ARM, REVENUE, WEIGHT, Tally

_LEAST_RELIANCE = 0.1  # an arm that carries less of a list gets no note


def mailing_rows(amount: Floats, weight: Floats, frequency_weights: bool = False) -> Rows:
    """Returns a mailing as an experiment in which every row was treated."""
    arm = np.ones(len(amount), np.int8)
    return Rows(amount, arm, weight, frequency_weights=frequency_weights)


def shares_of(actions: Array, n_treated: int) -> Floats:
    """Returns 1 for the treated arm of each action and otherwise 0, shaped (n, treated arms)."""
    return np.asarray(actions[:, None] == np.arange(1, n_treated + 1), float)


def profit_of(
    contact: Array, rows: Rows, money: Money, level: float, *, is_difference: bool = False
) -> Profit:
    """Returns the profit of one offer. `contact` may hold a few fractions, or -1 to subtract."""
    shares = np.unique(contact)
    tally = Tally.of(rows, money, shares.searchsorted(contact), len(shares))
    return profit_of_tally(tally, shares[:, None].astype(float), level, is_difference=is_difference)


def profit_of_actions(
    actions: Array, rows: Rows, money: Money, level: float, less: Array | None = None
) -> Profit:
    """Returns the profit of each row's action, less that of another list's if they are given."""
    n_arms = rows.n_arms
    cells = actions.astype(np.int16)
    shares = shares_of(np.arange(n_arms), n_arms - 1)
    # One column of the list's own costs keeps the tally as small for many arms as for two.
    cost = of_actions(money.cost_by_arm, actions)
    if less is not None:
        cells = cells * n_arms + less.astype(np.int16)
        shares = (shares[:, None] - shares).reshape(n_arms**2, -1)
        cost -= of_actions(money.cost_by_arm, less)
    tally = Tally.of(rows, Money(money.value, cost), cells, len(shares))
    paid = np.ones((len(shares), 1))
    return profit_of_tally(tally, shares, level, paid=paid, is_difference=less is not None)


def profit_of_tally(
    tally: Tally,
    shares: Floats,
    level: float,
    *,
    paid: Floats | None = None,
    is_difference: bool = False,
) -> Profit:
    """Returns a list's profit per customer.

    Args:
        shares: How much of each cell gets each treated arm, shaped (cells, treated arms). A list
            that is subtracted has negative shares.
        paid: How much of each of the tally's costs each cell pays; by default, `shares`.
    """
    paid = shares if paid is None else paid
    n_customers = tally.n_customers
    errors = errors_of(tally, shares)
    on_revenue = _signed(shares) * tally.arm_scales
    revenues = (on_revenue * tally.sums[..., REVENUE]).sum(0)
    spend = (paid * tally.spends).sum() / n_customers
    value = revenues.sum() - spend

    influence = np.empty(tally.sums.shape)  # as factors on a row's columns
    influence[..., ARM_WEIGHT] = -revenues * tally.arm_scales
    influence[..., REVENUE] = on_revenue
    influence[..., WEIGHT] = spend / n_customers
    influence[..., COSTS] = -paid[:, None] / n_customers
    estimate = _estimate(value, influence, tally, errors, level)
    profit = Profit(**vars(estimate), n_customers=n_customers)
    if is_difference:
        return profit

    contact = shares.sum(1)
    n_contacts = float((contact * tally.customers).sum())
    if not (share := n_contacts / n_customers):
        return replace(profit, n_contacts=n_contacts)
    # The delta method for a ratio of two means.
    influence[..., WEIGHT] -= value / share * (contact[:, None] - share) / n_customers
    ratio = _estimate(value / share, influence / share, tally, errors, level)
    per_contact = Amount(**vars(ratio), unit="per contact")
    return replace(profit, n_contacts=n_contacts, per_contact=per_contact)


def errors_of(tally: Tally, shares: Floats) -> Errors:
    """Returns a list's errors, which rest on the control and on the arms that the list gives."""
    reliance = (np.abs(_signed(shares)) * tally.customers[:, None]).sum(0)
    treated = [arm for arm in range(1, tally.n_arms) if reliance[arm]] or [1]
    groups = tally.group_errors(treated)
    notes: tuple[str, ...] = ()
    if reliance.any():
        notes = (
            *_thin_notes(tally, shares, reliance, treated),
            *(groups.notes() if groups else ()),
        )
    return Errors(tally.support(treated), groups, notes)


def _signed(shares: Floats) -> Floats:
    """Returns what a row's revenue counts for in each cell and arm, from the control on."""
    return np.column_stack([-shares.sum(1), shares])


def _estimate(
    value: float, influence: Floats, tally: Tally, errors: Errors, level: float
) -> Estimate:
    of_revenue = variance_of_sums(influence[..., IN_ARM], tally.products[..., IN_ARM, IN_ARM])
    by_arm = np.array([of_revenue[:, 0].sum(), of_revenue[:, 1:].sum()])
    se = errors.se(
        by_arm,
        rest=variance_of_sums(influence, tally.products).sum() - by_arm.sum(),
        grouped=errors.groups and errors.groups.variance(tally.by_group(influence)),
    )
    return errors.estimate(value, se, level)


def _thin_notes(
    tally: Tally, shares: Floats, reliance: Floats, treated: Sequence[int]
) -> Iterator[str]:
    """Yields a note for each arm that holds too few responders among the rows that count."""
    responders = (tally.counts[:, :, 1:, 1] * (_signed(shares) != 0)[..., None]).sum(0)
    usual = MIN_AMOUNTS if tally.has_amounts(treated) else MIN_RESPONDERS
    has_control = tally.sums[:, 0, ARM_WEIGHT].any()
    # Where two lists contact the same rows, the control cancels, and needs no responders.
    matters = reliance > _LEAST_RELIANCE * reliance[1:].sum()
    checks = [("treated" if has_control else "mailed", responders[1:].sum(0), usual)]
    if has_control and matters[0]:
        checks.append(("control", responders[0], usual))
    if tally.n_arms > 2:
        offers = (arm for arm in treated if matters[arm])
        checks += [(repr(tally.labels[arm]), responders[arm], round(usual / 3)) for arm in offers]
    for name, (weight, squares), needed in checks:
        if round(count := float(effective_count(weight, squares))) < needed:
            yield (
                f"the {name} rows that this rests on hold too few responders ({count:.0f}) for "
                f"intervals and p-values to be trusted; they need about {needed}"
            )
