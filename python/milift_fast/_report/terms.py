"""The arms, the money and the limit under which a list is made."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._metrics import Limit, in_currency
from ..policy import printable
from .wording import listed


class Terms(NamedTuple):
    labels: Sequence[Any] | None = None  # of the arms, from the control on
    limit: Limit | None = None  # `None` if there is no money to count
    currency: str = ""
    value: float | None = None  # `None` if it differs between rows, as for a cost
    costs: Sequence[float | None] = ()

    @property
    def n_treated(self) -> int:
        return len(self.labels) - 1 if self.labels else 1

    @property
    def action_names(self) -> list[str]:
        return ["no contact", *(map(str, self.labels[1:]) if self.labels else ["contact"])]

    @property
    def offers(self) -> list[str]:
        """The treated arms as a sentence names them. A bare number would read as an amount."""
        return [
            printable(f"arm {name}" if name.replace(".", "").isdigit() else name)
            for name in self.action_names[1:]
        ]

    def described(self, outcome: str, lower_is_better: bool) -> str:
        """The sentences that say what a profit assumes."""
        unit = f"{outcome!r} avoided" if lower_is_better else repr(outcome)
        worth = f"one unit of {unit} is worth {self._price(self.value)}"
        names = self.offers if self.labels else ["a contact"]
        pairs = zip(names, self.costs, strict=True)
        costs = [f"{name} costs {self._price(cost)}" for name, cost in pairs]
        control = f" ({printable(str(self.labels[0]))})" if self.labels else ""
        text = f"Profit is over contacting no one{control}, if {listed([worth, *costs], 'and')}."
        budget, max_contacts = self.limit or Limit()
        if budget is not None:
            return f"{text} The budget for these rows is {self._price(round(budget, 2))}."
        if max_contacts is not None:
            return f"{text} At most {max_contacts:,} of these rows may be contacted."
        return text

    def _price(self, amount: float | None) -> str:
        if amount is None:
            return "an amount that differs between customers"
        text = f"{amount:,.10g}"
        has_one_decimal = text[-2:-1] == "."
        return in_currency(f"{text}0" if has_one_decimal else text, self.currency)
