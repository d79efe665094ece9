"""Everything that `milift evaluate` measures."""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import metrics, policy
from .._inputs import Array
from .._results import Estimate, Evaluation
from ..policy import Profit
from ..policy._ledger import Ledger


class Outcomes(NamedTuple):
    """An experiment's columns, other than features and scores."""

    recorded: Array
    treatment: Array
    weight: Array | None = None
    propensity: Array | None = None
    lower_is_better: bool = False

    @property
    def y(self) -> Array:
        """The outcome, turned so that more is better. 0/1 stays 0/1."""
        if not self.lower_is_better:
            return self.recorded
        is_binary = ((self.recorded == 0) | (self.recorded == 1)).all()
        return np.asarray(float(is_binary) - self.recorded)

    @property
    def gain(self) -> Array:
        """The same with no offset, which would only add noise to a profit."""
        return -1.0 * self.recorded if self.lower_is_better else self.recorded

    @property
    def weighting(self) -> dict[str, Any]:
        return {"sample_weight": self.weight, "propensity": self.propensity}

    def take(self, rows: Array | slice) -> "Outcomes":
        return Outcomes._make(own[rows] if isinstance(own, np.ndarray) else own for own in self)


class Money(NamedTuple):
    value: Any  # a number, or one per row
    cost: Any
    budget: float | None = None
    max_contacts: int | None = None

    def take(self, rows: Array | slice) -> "Money":
        return Money._make(own[rows] if isinstance(own, np.ndarray) else own for own in self)

    def for_share(self, share: float) -> "Money":
        """The limits that fall to this share of the customers."""
        budget, most = self.budget, self.max_contacts
        return self._replace(
            budget=budget and budget * share, max_contacts=most and round(most * share)
        )


@dataclass(frozen=True)
class Earnings:
    """A list's profit, beside contacting everyone and a random list of equal cost."""

    chosen: Profit
    everyone: Profit
    random: Profit
    over_everyone: Profit
    over_random: Profit


@dataclass(frozen=True)
class Assessment:
    outcome: str
    rows: Outcomes
    scores: dict[str, Array]
    money: Money | None
    evaluations: dict[str, Evaluation]
    differences: dict[tuple[str, str], Estimate]
    earnings: dict[str, Earnings]

    @classmethod
    def of(
        cls, outcome: str, rows: Outcomes, scores: dict[str, Array], money: Money | None
    ) -> "Assessment":
        y, treatment, weighting = rows.y, rows.treatment, rows.weighting
        evaluations = {
            name: metrics.evaluate(y, own, treatment, **weighting) for name, own in scores.items()
        }
        differences = {
            (a, b): metrics.compare(y, scores[a], scores[b], treatment, **weighting)
            for a, b in itertools.combinations(scores, 2)
        }
        earnings = (
            {name: _earnings(own, rows, money) for name, own in scores.items()} if money else {}
        )
        return cls(outcome, rows, scores, money, evaluations, differences, earnings)

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "lower_is_better": self.rows.lower_is_better,
            "rows": len(self.rows.treatment),
            "scores": {name: result.to_dict() for name, result in self.evaluations.items()},
            "comparisons": [
                {"a": a, "b": b, "auuc_a_less_b": difference.to_dict()}
                for (a, b), difference in self.differences.items()
            ],
            "profit_per_customer": {
                name: {which: profit.to_dict() for which, profit in vars(earnings).items()}
                for name, earnings in self.earnings.items()
            },
        }


def _earnings(effect: Array, rows: Outcomes, money: Money) -> Earnings:
    columns = rows.gain, rows.treatment, money.value, money.cost
    ledger = Ledger.of_experiment({}, *columns, rows.weight, rows.propensity, "sampling")
    contact, everyone = _list(effect, ledger, money), np.ones(len(effect))
    spend = ledger.everyone * ledger.cost if ledger.cost.any() else ledger.everyone
    random = everyone * (spend @ contact) / spend.sum()
    profits = [ledger.profit(own, 0.95) for own in (contact, everyone, random)]
    leads = [ledger.profit(contact - own, 0.95, is_difference=True) for own in (everyone, random)]
    return Earnings(*profits, *leads)


def _list(effect: Array, ledger: Ledger, money: Money) -> Array:
    """`choose`, where a row stands for as many customers as its weight."""
    contact = policy.choose(effect, value=money.value, cost=money.cost)
    if (limit := money.max_contacts if money.budget is None else money.budget) is not None:
        # Ties keep row order, which would favour one arm in a file that is sorted by arm.
        rows = np.random.default_rng(0).permutation(np.flatnonzero(contact))
        returns, costs = effect[rows] * ledger.value[rows], ledger.cost[rows]
        if money.budget is None:  # a budget in which every contact costs 1
            returns, costs = returns - costs + 1, np.ones(len(rows))
        weight = ledger.weight[rows]
        contact[rows] = policy.choose(returns, value=weight, cost=costs * weight, budget=limit)
    return contact.astype(float)
