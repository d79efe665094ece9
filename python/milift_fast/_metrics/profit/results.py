"""Amounts of money, each printed with its unit."""

from dataclasses import dataclass
from typing import Any

from ..._results import (
    Estimate,
    Floats,
    Result,
    aligned,
    estimate_columns,
    interval_title,
    shown_points,
)
from ..._stats import estimate


@dataclass(frozen=True, repr=False, kw_only=True)
class Amount(Estimate):
    """An `Estimate` of money, which prints its unit."""

    __module__ = "milift_fast._migrations"

    unit: str

    def table_cells(self) -> list[list[str]]:
        header, row = super().table_cells()
        return [["profit", *header], [self.unit, *row]]


@dataclass(frozen=True, repr=False, kw_only=True)
class Profit(Estimate):
    """An `Estimate` per customer of the whole file, whether contacted or not.

    Attributes:
        n_customers: The number of rows, or the sum of their weights.
        n_contacts: How many of them the list contacts; `None` for a difference of two lists.
        per_contact: The same profit over the contacts; `None` for a difference or an empty list.
    """

    __module__ = "milift_fast.policy"

    n_customers: float
    n_contacts: float | None = None
    per_contact: Estimate | None = None

    @property
    def total(self) -> Estimate:
        """For all `n_customers`."""
        value, se = self.value * self.n_customers, self.se * self.n_customers
        whole = estimate(value, se, self.level, self.notes, self.dof)
        return Amount(**vars(whole), unit=f"in total ({self.n_customers:,.0f} customers)")

    def _columns(self) -> dict[str, Any]:
        units = {"per customer": self, "per contact": self.per_contact, "total": self.total}
        given = {unit: amount for unit, amount in units.items() if amount}
        return {"unit": list(given)} | estimate_columns(list(given.values()))

    def table_cells(self) -> list[list[str]]:
        header, per_customer = super().table_cells()
        title = "profit" if self.n_contacts is not None else "profit of A less B"
        cells = [[title, *header], ["per customer", *per_customer]]
        if self.per_contact:
            cells.append(
                [f"per contact ({self.n_contacts:,.0f})", *self.per_contact.table_cells()[1][1:]]
            )
        return [*cells, self.total.table_cells()[1]]


@dataclass(frozen=True, repr=False, eq=False)
class ProfitCurve(Result):
    """Profit per customer as contacts go down the ranking, with a point-by-point band.

    The curve's own peak flatters itself, since it is chosen from noise. `best_profit` does not.

    Attributes:
        fraction: The share of customers contacted at each point.
        spend: What that costs, per customer.
        best: The index of the highest point.
        best_profit: What choosing a point in this way earns, on rows that had no part in it.
        over: Which the points are evenly spaced in: `"depth"` or `"budget"`.
    """

    __module__ = "milift_fast.policy"

    fraction: Floats
    spend: Floats
    value: Floats
    low: Floats
    high: Floats
    best: int
    best_profit: Profit
    over: str
    level: float = 0.95
    notes: tuple[str, ...] = ()

    def table_cells(self) -> list[list[str]]:
        noise = float((self.high - self.low).max()) / 4

        def row(label: str, point: int, amounts: list[Any]) -> list[str]:
            spend, value, low, high = aligned([self.spend[point], *amounts], noise)
            return [f"{self.fraction[point]:.1%}{label}", spend, value, f"{low} to {high}"]

        body = [
            row("", point, [self.value[point], self.low[point], self.high[point]])
            for point in shown_points(len(self.value))
        ]
        best = self.best_profit
        return [
            ["contacted", "spend per customer", "profit per customer", interval_title(self.level)],
            *body,
            row(" (best; profit held out)", self.best, [best.value, best.low, best.high]),
        ]


def in_currency(amount: str, currency: str) -> str:
    """Returns the amount with a symbol before its digits, or a code such as EUR after them."""
    if currency.isalpha():
        return f"{amount} {currency}"
    sign = "-" if amount.startswith("-") else ""
    return sign + currency + amount.removeprefix("-")
