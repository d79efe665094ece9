"""What a list earns and spends, when its cost is an outcome too, and what else it moves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array
from .._metrics import Amount, Measured, Measurer, Profit, shares_of
from .._results import Estimate, Floats
from .._stats import LEVEL, margin
from .earnings import Earnings
from .part import Part
from .sections import Block, Cells, Figure, Paragraph, Section
from .terms import Terms
from .wording import as_return, percent, with_interval

_CURVE_POINTS = 16


class Account(NamedTuple):
    """Per customer, against contacting no one. `roi` is the revenue over the cost."""

    revenue: Estimate
    cost: Estimate
    profit: Estimate
    roi: Estimate
    guardrails: dict[str, Estimate]

    def figures(self) -> dict[str, Estimate]:
        money = {name: getattr(self, name) for name in self._fields[:-1]}
        return money | {f"effect_on_{name}": each for name, each in self.guardrails.items()}


class Frontier(NamedTuple):
    """The measured cost and gain of lists for rising budgets, and of the two in the accounts."""

    cost: Floats
    gain: Floats
    margin: Floats
    marked: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Accounts:
    """The list's, beside that of the single offer that earned most.

    Attributes:
        share_anyway: Of the spend, which goes to customers who would have bought anyway. `None`
            unless the cost is paid on purchase.
        binding: The limits that hold the list back.
    """

    chosen: Account
    everyone: Account
    share_anyway: float | None
    binding: tuple[str, ...]
    frontier: Frontier | None

    def to_dict(self) -> dict[str, Any]:
        lists = {"chosen": self.chosen, "everyone": self.everyone}
        return {
            name: {measure: each.to_dict() for measure, each in account.figures().items()}
            for name, account in lists.items()
        } | {"share_anyway": self.share_anyway, "binding": list(self.binding)}


class Books:
    """Measures any list on rows that have a ledger, and whose outcome is better if higher."""

    def __init__(self, part: Part) -> None:
        self._counted = part.rows.counted()
        self._part = part = part.take(self._counted)
        assert part.ledger
        self._ledger = part.ledger
        self._measurer = Measurer(part.rows)
        self._n_treated = part.rows.n_arms - 1

    def results(
        self, actions: Array, binding: tuple[str, ...], *, in_detail: bool
    ) -> tuple[Earnings, Accounts]:
        chosen = shares_of(actions[self._counted], self._n_treated)
        shares = np.average(chosen, 0, self._part.rows.weights())
        single_arms = [np.broadcast_to(arm, chosen.shape) for arm in np.eye(self._n_treated)]
        singles = [self._profit(given) for given in single_arms]
        best = int(np.argmax([single.value for single in singles]))
        everyone = single_arms[best]
        random = np.broadcast_to(shares, chosen.shape)
        of_list, of_everyone = self._account(chosen), self._account(everyone)
        over_previous = None
        if self._part.previous is not None:
            previous = shares_of(self._part.previous_or(actions[self._counted]), self._n_treated)
            over_previous = self._profit(chosen - previous, is_difference=True)
        earnings = Earnings(
            over_previous=over_previous,
            chosen=self._profit(chosen),
            everyone=singles[best],
            random=self._profit(random),
            over_everyone=self._profit(chosen - everyone, is_difference=True),
            over_random=self._profit(chosen - random, is_difference=True),
            shares=shares.tolist(),
            single_arms=singles,
            spend=of_list.cost.value,
            roi=of_list.roi,
        )
        marked = {"The list": of_list, "Everyone": of_everyone}
        frontier = self._frontier(marked) if in_detail else None
        return earnings, Accounts(of_list, of_everyone, self._anyway(chosen), binding, frontier)

    def _revenue(self, given: Floats) -> Measured:
        money = self._part.money
        worth = money.gains(np.ones(given.shape))
        return self._measurer.effect(given * worth, self._part.rows.net().outcome.astype(float))

    def _cost(self, given: Floats) -> Measured:
        known = self._measurer.mean((given * self._part.money.cost_by_arm).sum(1))
        return known + self._measurer.effect(given, self._ledger.paid)

    def _profit(self, given: Floats, *, is_difference: bool = False) -> Profit:
        measurer = self._measurer
        net = self._revenue(given) - self._cost(given)
        n_customers = float(self._part.rows.weights().sum())
        figures: dict[str, Any] = vars(measurer.estimate(net)) | {"n_customers": n_customers}
        if is_difference:
            return Profit(**figures)
        share = measurer.mean(given.sum(1))
        per_contact = Amount(**vars(measurer.ratio(net, share)), unit="per contact")
        n_contacts = share.value * n_customers
        return Profit(
            **figures, n_contacts=n_contacts, per_contact=per_contact if n_contacts else None
        )

    def _account(self, given: Floats) -> Account:
        measurer = self._measurer
        revenue, cost = self._revenue(given), self._cost(given)
        return Account(
            revenue=measurer.estimate(revenue),
            cost=measurer.estimate(cost),
            profit=measurer.estimate(revenue - cost),
            roi=measurer.ratio(revenue, cost),
            guardrails={
                name: measurer.estimate(measurer.effect(given, values))
                for name, values in self._ledger.guardrails.items()
            },
        )

    def _anyway(self, given: Floats) -> float | None:
        """Each offer's spend, times its customers' rate of buying without it over that with it."""
        rows, paid = self._part.rows, self._ledger.paid
        has_bought = rows.outcome != 0
        if not paid.any() or paid[~has_bought].any() or has_bought.all():
            return None
        weights = rows.arm_weights()
        spent = anyway = 0.0
        for arm, is_given in enumerate(given.T, 1):
            without, with_it = weights[0] * is_given, weights[arm] * is_given
            if without.any() and (rate := with_it @ has_bought):
                spend = with_it @ paid / weights[arm].sum()
                spent += spend
                anyway += spend * (without @ has_bought / without.sum()) / (rate / with_it.sum())
        return min(anyway / spent, 1.0) if spent > 0 else None

    def _frontier(self, marked: dict[str, Account]) -> Frontier | None:
        offers = self._ledger.offers._replace(may_save=True)
        has_return = (offers.costs > 0) & (offers.returns > 0)
        if not has_return.any():
            return None
        returns = offers.returns[has_return] / offers.costs[has_return]
        prices = np.quantile(returns, 1 - np.linspace(0, 1, _CURVE_POINTS) ** 2)
        points = [(0.0, 0.0, 0.0)]
        for price in prices:
            actions = offers._replace(costs=price * offers.costs).best_actions()
            given = shares_of(actions, self._n_treated)
            gain = self._measurer.estimate(self._revenue(given))
            points.append((self._cost(given).value, gain.value, margin(gain.se, LEVEL, gain.dof)))
        ends = {name: (each.cost.value, each.revenue.value) for name, each in marked.items()}
        costs, gains, margins = np.array(sorted(points)).T
        return Frontier(costs, gains, margins, ends)


def accounts_section(accounts: Accounts, earnings: Earnings, terms: Terms) -> Section:
    figures = [
        Figure("model", f"{measure}_{which}", estimate)
        for which, account in (("chosen", accounts.chosen), ("everyone", accounts.everyone))
        for measure, estimate in account.figures().items()
        if measure != "profit"
    ]
    blocks = list(_blocks(accounts, earnings, terms))
    return Section("Revenue, cost and return", blocks, {"accounts": accounts.to_dict()}, figures)


def _blocks(accounts: Accounts, earnings: Earnings, terms: Terms) -> Iterator[Block]:
    def column(account: Account) -> list[str]:
        revenue, cost, profit, roi, guardrails = account
        amounts = ("{} ({})".format(*with_interval(each)) for each in (revenue, cost, profit))
        effects = ("{} ({})".format(*with_interval(each)) for each in guardrails.values())
        return [*amounts, as_return(roi), *effects]

    names = ["extra revenue", "extra cost", "net profit", "return on each 1 spent"]
    names += [f"extra {name}" for name in accounts.chosen.guardrails]
    best = terms.offers[earnings.single_arms.index(earnings.everyone)]
    header = ["per 1,000 customers", "the list", f"{best} for all" if terms.labels else "everyone"]
    lines = zip(names, column(accounts.chosen), column(accounts.everyone), strict=True)
    yield Cells([header, *lines])
    if accounts.binding:
        yield Paragraph(f"The list is held back by {' and '.join(accounts.binding)}.")
    if accounts.share_anyway is not None:
        yield Paragraph(
            f"About {percent(accounts.share_anyway)} of the list's spend goes to customers who "
            "would have bought anyway."
        )
