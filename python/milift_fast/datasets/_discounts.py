"""A simulated test of discounts, with each customer's true effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _inputs
from .._results import Floats


@dataclass(frozen=True, eq=False, repr=False)
class DiscountTest:
    """A simulated test in which each customer got a coupon for a random amount, or none.

    Attributes:
        table: A pandas data frame: five features, the `discount` (0 for none), and the outcomes
            `bought`, `margin` (before the discount), `discount_paid` and `unsubscribed`.
        customers: Its features alone.
        discounts: Those that were tested, other than 0.
        effects: By outcome, each row's true effect of each of those discounts.
    """

    __module__ = "milift_fast.datasets"

    table: Any
    customers: Any
    discounts: tuple[float, ...]
    effects: dict[str, Floats]

    def __repr__(self) -> str:
        return f"<DiscountTest: simulated; {len(self.table):,} rows, discounts {self.discounts}>"


def simulate_discounts(
    n_rows: int = 50_000, *, discounts: Sequence[float] = (5, 10, 20), random_state: int | None = 0
) -> DiscountTest:
    """Loyal customers buy anyway; young and lapsed ones respond, less with each further unit."""
    import pandas as pd

    _inputs.whole_number("n_rows", n_rows)
    amounts = np.array([0, *(_inputs.non_negative("a discount", each) for each in discounts)])
    random = np.random.default_rng(random_state)
    customers = pd.DataFrame(
        {
            "age": random.integers(18, 75, n_rows),
            "orders": random.poisson(random.gamma(2, 2, n_rows)),
            "days_since_order": random.exponential(90, n_rows).round(),
            "basket": (60 * random.lognormal(0, 0.3, n_rows)).round(2),
            "channel": random.choice(["app", "web", "store"], n_rows),
        }
    )
    age, orders, days, basket = customers.iloc[:, :4].to_numpy().T[..., None]
    is_on_app = (customers["channel"] == "app").to_numpy()[:, None]
    loyalty = -2.9 + 0.7 * np.log1p(orders) - days / 250
    sensitivity = 0.1 + 1.4 / (1 + np.exp((age - 38) / 5)) + 0.7 * (days > 120)
    reach = np.where(is_on_app, 5, 12)  # the discount by which most of the response is there
    buys = 1 / (1 + np.exp(-loyalty - sensitivity * (1 - np.exp(-amounts / reach))))
    leaves = 0.01 + (amounts > 0) * (0.004 + 0.03 * (days > 120) + 0.01 * is_on_app)
    expected = {
        "bought": buys,
        "margin": buys * 0.6 * basket,
        "discount_paid": buys * amounts,
        "unsubscribed": leaves,
    }
    got = np.arange(n_rows), random.integers(len(amounts), size=n_rows)
    bought = 1 * (random.random(n_rows) < buys[got])
    table = customers.assign(
        discount=np.array([0, *discounts])[got[1]],
        bought=bought,
        margin=(bought * 0.6 * basket[:, 0] * random.lognormal(-0.02, 0.2, n_rows)).round(2),
        discount_paid=bought * amounts[got[1]],
        unsubscribed=1 * (random.random(n_rows) < leaves[got]),
    )
    effects = {name: by_arm[:, 1:] - by_arm[:, :1] for name, by_arm in expected.items()}
    return DiscountTest(table, customers, tuple(discounts), effects)
