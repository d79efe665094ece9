"""What a list earns, for any number of arms.

Each treated arm adds its mean revenue from the rows that the list gives that arm. The control
subtracts its mean revenue from the rows that the list gives any. Costs are a mean over all rows.

Revenue is counted from the outcome's mean. By luck a list holds a larger share of one arm than of
another, and an outcome that was counted from 0 would multiply that luck by its level.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import add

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


def mean_outcome(batches: Iterable[Rows]) -> float:
    """Returns the mean net outcome of all arms together."""
    total = weight = 0.0
    for rows in batches:
        weights = rows.weights()
        total += np.einsum("i,i", weights, rows.net().outcome.astype(np.float64, copy=False))
        weight += weights.sum()
    return float(total / weight) if weight else 0.0


def centred(rows: Rows, mean: float | None = None) -> Rows:
    """Returns the rows with this mean, by default their own, in their offset."""
    mean = mean_outcome([rows]) if mean is None else mean
    offset = np.broadcast_to(mean, rows.n_rows) if rows.offset is None else rows.offset + mean
    return replace(rows, offset=offset)


def average_effects(batches: Iterable[Rows], level: float) -> list[Estimate]:
    """Returns each treated arm's difference of means from the control, in one pass."""
    uncut = ((rows, np.zeros((1, rows.n_rows), np.uint8)) for rows in batches)
    (tally,) = tallies_by_segment(uncut, [1])
    return effects_of_tally(tally, level)


def tallies_by_segment(
    batches: Iterable[tuple[Rows, Iterable[Array]]], n_segments: Sequence[int]
) -> list[Tally]:
    """Returns a tally for each way of cutting the rows. Beside each batch are its rows' codes."""
    tallies: list[Tally] = []
    mean = None
    for rows, cuts in batches:
        mean = mean_outcome([rows]) if mean is None else mean  # any that spares the squares' digits
        rows = centred(rows, mean)
        free = Money.of(1, 0, rows.n_rows)
        more = [Tally.of(rows, free, *cut) for cut in zip(cuts, n_segments, strict=True)]
        tallies = list(map(add, tallies, more)) if tallies else more
    return tallies


def effects_of_tally(tally: Tally, level: float) -> list[Estimate]:
    """Returns each treated arm's difference of means from the control, in a tally of one cell."""
    effects = []
    for arm in range(1, tally.n_arms):
        everyone = shares_of(np.array([arm]), tally.n_arms - 1)
        value, influence = _value_and_influence(tally, everyone, np.zeros((1, 1)))
        errors = Errors.of(tally.support([arm]), tally.group_errors([arm]))
        effects.append(_estimate(value, influence, tally, errors, level))
    return effects


def shares_of(actions: Array, n_treated: int) -> Floats:
    """Returns 1 for the treated arm of each action and otherwise 0, shaped (n, treated arms)."""
    return np.asarray(actions[:, None] == np.arange(1, n_treated + 1), float)


def profit_of(
    contact: Array, rows: Rows, money: Money, level: float, *, is_difference: bool = False
) -> Profit:
    """Returns the profit of a mailing. `contact` may hold a few fractions, or -1 to subtract."""
    shares = np.unique(contact)
    tally = Tally.of(rows, money, shares.searchsorted(contact), len(shares))
    return profit_of_tally(tally, shares[:, None].astype(float), level, is_difference=is_difference)


def profit_of_actions(
    actions: Array, rows: Rows, money: Money, level: float, less: Array | None = None
) -> Profit:
    """Returns the profit of each row's action, less that of another list's if they are given."""
    return profit_of_batches([(centred(rows), money, actions, less)], level)


def profit_of_batches(
    batches: Iterable[tuple[Rows, Money, Array, Array | None]], level: float
) -> Profit:
    """Returns the same, of rows that come in batches and are centred already."""
    tally = None
    for rows, money, actions, less in batches:
        more, shares = _tally_of_actions(rows, money, actions, less)
        tally = tally + more if tally else more
    assert tally
    paid = np.ones((len(shares), 1))
    return profit_of_tally(tally, shares, level, paid=paid, is_difference=less is not None)


def _tally_of_actions(
    rows: Rows, money: Money, actions: Array, less: Array | None
) -> tuple[Tally, Floats]:
    n_arms = rows.n_arms
    cells = actions.astype(np.int16)
    shares = shares_of(np.arange(n_arms), n_arms - 1)
    # One column of the list's own costs keeps the tally as small for many arms as for two.
    cost = of_actions(money.cost_by_arm, actions)
    if less is not None:
        cells = cells * n_arms + less.astype(np.int16)
        shares = (shares[:, None] - shares).reshape(n_arms**2, -1)
        cost -= of_actions(money.cost_by_arm, less)
    return Tally.of(rows, money._replace(cost=cost), cells, len(shares)), shares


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
    value, influence = _value_and_influence(tally, shares, paid)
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
    response = tally.typical_response(treated) if notes else 0.0
    return Errors(tally.support(treated), groups, notes, response)


def _value_and_influence(tally: Tally, shares: Floats, paid: Floats) -> tuple[float, Floats]:
    """Returns a list's profit, and a row's influence on it as factors on the row's columns."""
    n_customers = tally.n_customers
    on_revenue = _signed(shares if tally.worth is None else shares * tally.worth) * tally.arm_scales
    revenues = (on_revenue * tally.sums[..., REVENUE]).sum(0)
    spend = (paid * tally.spends).sum() / n_customers
    influence = np.empty(tally.sums.shape)
    influence[..., ARM_WEIGHT] = -revenues * tally.arm_scales
    influence[..., REVENUE] = on_revenue
    influence[..., WEIGHT] = spend / n_customers
    influence[..., COSTS] = -paid[:, None] / n_customers
    return revenues.sum() - spend, influence


def _signed(shares: Floats) -> Floats:
    """Returns what a row's revenue counts for in each cell and arm, from the control on."""
    return np.column_stack([-shares.sum(1), shares])


def _estimate(
    value: float, influence: Floats, tally: Tally, errors: Errors, level: float
) -> Estimate:
    of_revenue = variance_of_sums(influence[..., IN_ARM], tally.products[..., IN_ARM, IN_ARM])
    by_arm = np.array([of_revenue[:, 0].sum(), of_revenue[:, 1:].sum()])
    return errors.estimate_of_sums(
        value,
        by_arm,
        level,
        rest=variance_of_sums(influence, tally.products).sum() - by_arm.sum(),
        grouped=errors.groups and errors.groups.variance(tally.by_group(influence)),
    )


def _thin_notes(
    tally: Tally, shares: Floats, reliance: Floats, treated: Sequence[int]
) -> Iterator[str]:
    """Yields a note for each arm with too few responders, or others, among the rows that count."""
    counts = (tally.counts[:, :, 1:] * (_signed(shares) != 0)[..., None, None]).sum(0)
    has_amounts = tally.has_amounts(treated)
    usual = MIN_AMOUNTS if has_amounts else MIN_RESPONDERS
    has_control = tally.sums[:, 0, ARM_WEIGHT].any()
    # Where two lists contact the same rows, the control cancels, and needs no responders.
    matters = reliance > _LEAST_RELIANCE * reliance[1:].sum()
    checks = [("treated" if has_control else "mailed", counts[1:].sum(0), usual)]
    if has_control and matters[0]:
        checks.append(("control", counts[0], usual))
    if tally.n_arms > 2:
        offers = (arm for arm in treated if matters[arm])
        checks += [(repr(tally.labels[arm]), counts[arm], round(usual / 3)) for arm in offers]
    for name, (weights, squares), needed in checks:
        zeros, count = effective_count(weights, squares)
        what = "responders"
        if has_control and not has_amounts and round(count) >= needed:
            count = zeros
            what = "non-responders"
        if round(count) < needed:
            yield (
                f"the {name} rows that this rests on hold too few {what} ({count:.0f}) for "
                f"intervals and p-values to be trusted; they need about {needed}"
            )
