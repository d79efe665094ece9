"""The arms, the money and the limit under which a list is made."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._metrics import Limit, in_currency
from ..policy import printable
from .wording import listed


class Terms(NamedTuple):
    labels: Sequence[Any] | None = None  # of the arms, from the control on
    limit: Limit | None = None  # `None` if there is no money to count
    currency: str = ""
    value: float | dict[Any, float] | None = None  # `None` if it differs between rows
    costs: Sequence[float | None] = ()  # likewise
    paid: Sequence[str] = ()  # clauses on the costs that are outcomes
    are_doses: bool = False

    @property
    def random_list(self) -> str:
        return f"a random list of {'the same offers' if self.paid else 'equal cost'}"

    @property
    def n_treated(self) -> int:
        return len(self.labels) - 1 if self.labels else 1

    @property
    def action_names(self) -> list[str]:
        return ["no contact", *(map(str, self.labels[1:]) if self.labels else ["contact"])]

    @property
    def offers(self) -> list[str]:
        """The treated arms as a sentence names them. A bare number would read as an amount."""
        kind = "dose" if self.are_doses else "arm"
        return [
            printable(f"{kind} {name}" if name.replace(".", "").isdigit() else name)
            for name in self.action_names[1:]
        ]

    def described(self, outcome: str, lower_is_better: bool) -> str:
        """The sentences that say what a profit assumes."""
        unit = f"{outcome!r} avoided" if lower_is_better else repr(outcome)
        names = self.offers if self.labels else ["a contact"]
        if isinstance(self.value, dict):
            each = zip(self.value.values(), names, strict=True)
            price = listed([f"{self._price(value)} with {name}" for value, name in each], "and")
        else:
            price = self._price(self.value)
        pairs = zip(names, self.costs, strict=True)
        costs = [f"{name} costs {self._price(cost)}" for name, cost in pairs]
        if len(set(self.costs)) == 1 and (self.paid or len(costs) > 2):
            is_free = self.costs[0] == 0
            costs = [] if is_free else [f"a contact costs {self._price(self.costs[0])}"]
        clauses = listed([f"one unit of {unit} is worth {price}", *costs, *self.paid], "and")
        control = f" ({printable(str(self.labels[0]))})" if self.labels else ""
        text = f"Profit is over contacting no one{control}, if {clauses}."
        return " ".join([text, *self._limits()])

    def _limits(self) -> Iterator[str]:
        budget, max_contacts, min_roi, max_effects = self.limit or Limit()
        if budget is not None:
            yield f"The budget for these rows is {self._price(round(budget, 2))}."
        if max_contacts is not None:
            yield f"At most {max_contacts:,} of these rows may be contacted."
        if min_roi is not None:
            yield f"Each 1 spent must return at least {min_roi:g}."
        for name, most in max_effects:
            yield f"{name!r} may rise by at most {1_000 * most:g} per 1,000 customers."

    def _price(self, amount: float | None) -> str:
        if amount is None:
            return "an amount that differs between customers"
        text = f"{amount:,.10g}"
        has_one_decimal = text[-2:-1] == "."
        return in_currency(f"{text}0" if has_one_decimal else text, self.currency)
