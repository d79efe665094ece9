"""What a contact costs and earns, as the options name them."""

import contextlib
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _values
from .._data import Batch, Field, Rows, folded, listed
from .._inputs import Array, require_choice
from .._io import RowsWith, Rule, Source, checked_numbers
from .._messages import UsageError, option
from .._metrics import Limit, Money, Offers
from .._models import Predicted
from .._report import Terms
from .._results import Floats
from .arms import is_labelled, of_each_arm
from .design import listed_option

# A number or a column's name, for every arm or in a dict by arm.
Cost = float | str | Mapping[Any, float | str] | Sequence[str]
Value = float | str | Mapping[Any, float] | Sequence[str]
MaxEffect = Mapping[str, float] | Sequence[str]


class Outlook(NamedTuple):
    """What an experiment or a model has, to which prices and limits may refer."""

    arms: Sequence[Any]
    control: Any = 0
    are_doses: bool = False
    cost_outcome: str | None = None
    guardrails: Sequence[str] = ()
    lower_is_better: bool = False


class Prices(NamedTuple):
    """A price is a number, or the field that holds each row's. `title` is their table's.

    Attributes:
        costs: For each treated arm, known beforehand.
        rates: What else each arm pays, from the control on: for each contact, or else `on_outcome`.
        options: As they were given, for a model to remember.
    """

    value: float | Field | dict[Any, float]
    costs: list[float | Field]
    limit: Limit
    currency: str
    title: str
    outlook: Outlook = Outlook(())
    rates: Floats | None = None
    on_outcome: bool = False
    options: Mapping[str, Any] = {}

    @property
    def fields(self) -> list[Field]:
        return [price for price in (self.value, *self.costs) if isinstance(price, Field)]

    @property
    def has_ledger(self) -> bool:
        """Whether a list needs more of a model than its uplift."""
        return bool(self.outlook.cost_outcome or self.outlook.guardrails) or self.rates is not None

    @property
    def as_given(self) -> list[Any]:
        """The value and the costs, with columns by name."""
        value = self.options.get("value", self.value)
        return [price.name if isinstance(price, Field) else price for price in (value, *self.costs)]

    def in_batch(self, batch: Batch) -> tuple[Any, list[Any]]:
        """The value and each arm's cost, each as a number or as one for every row."""

        def amounts(price: Any, rule: Rule) -> Any:
            if not isinstance(price, Field):
                return price
            values = checked_numbers(batch, price, self.title, rule)
            return _values.money(price.name, values, batch.n_rows)

        return amounts(self.value, "numbers"), [amounts(cost, "costs") for cost in self.costs]

    def money(self, batch: Batch) -> Money:
        value, costs = self.in_batch(batch)
        arms = self.outlook.arms
        return Money.of(value, dict(zip(arms, costs, strict=True)), batch.n_rows, arms)

    def paid(self, rows: Rows, outcomes: Mapping[str, Array]) -> Floats:
        """What was paid for each row, as it was recorded, beyond the costs known beforehand."""
        paid = np.zeros(rows.n_rows) + outcomes.get(self.outlook.cost_outcome or "", 0)
        if self.rates is not None:
            paid += self.rates[rows.arm] * (rows.outcome if self.on_outcome else 1)
        return np.asarray(paid)

    def offers(self, predicted: Predicted, money: Money) -> Offers:
        """What each action is expected to return and to cost, where there is a ledger."""

        def priced(each: Predicted) -> Offers:
            costs = each.others.get(self.outlook.cost_outcome or "", np.zeros(each.uplift.shape))
            if self.rates is not None and self.on_outcome:
                treated = each.baseline + each.uplift
                costs = costs + self.rates[1:] * treated - self.rates[0] * each.baseline
            guardrails = {name: each.others[name] for name in self.outlook.guardrails}
            return Offers(money.gains(each.uplift), costs, guardrails=guardrails, may_save=True)

        offers = priced(predicted)
        costs = offers.costs + money.cost_by_arm
        if self.rates is not None and not self.on_outcome:
            costs += self.rates[1:] - self.rates[0]
        if not (predicted.misses and predicted.errors):
            return offers._replace(costs=costs)
        # A list also favours the arm that the whole test happened to flatter. So the floor and the
        # guardrails, whose outcomes are the noisy ones, keep a standard error in hand.
        errors = priced(predicted.errors)
        margin = errors._replace(returns=-np.abs(errors.returns), costs=np.zeros(costs.shape))
        return offers._replace(costs=costs, misses=priced(predicted.misses)._replace(misses=margin))

    def is_value_negative(self, batches: Iterable[Batch]) -> bool:
        """Whether it is so in every row. This also checks every price, before long work starts."""

        def highest(value: Any) -> float:
            return float(np.max(list(value.values()) if isinstance(value, dict) else value))

        if not self.fields:
            return highest(self.value) < 0
        return max(highest(self.in_batch(batch)[0]) for batch in batches) < 0

    def terms(self, labels: Sequence[Any] | None, share: float = 1.0) -> Terms:
        """With the limit that falls to this share of the rows."""
        value = None if isinstance(self.value, Field) else self.value
        costs = [None if isinstance(cost, Field) else cost for cost in self.costs]
        paid = [f"{name!r} is a cost" for name in filter(None, [self.outlook.cost_outcome])]
        if per_dose := self.options.get("cost_per_dose"):
            when = "unit of the outcome" if self.on_outcome else "contact"
            paid.append(f"each unit of dose costs {per_dose:g} for each {when}")
        elif self.rates is not None:
            paid.append("what an offer takes off that value is its cost")
        limit = self.limit.for_share(share)
        return Terms(labels, limit, self.currency, value, costs, paid, self.outlook.are_doses)


class GivenPrices(NamedTuple):
    """The options as they came."""

    value: Value | None
    cost: Cost | None
    budget: float | None
    max_contacts: int | None
    currency: str
    min_roi: float | None = None
    max_effect: MaxEffect | None = None
    cost_per_dose: float | None = None
    paid_on: str | None = None

    def read(
        self, source: Source, outlook: Outlook, among: RowsWith | None = None
    ) -> Prices | None:
        """`None` if there is no money to count."""
        limit = Limit.of(self.budget, self.max_contacts, self.min_roi, self._max_effects(outlook))
        for keyword, given in (("value", self.value), ("cost", self.cost)):
            _require_number_or_name(keyword, given)
        values, texts = listed_option(self.value), listed_option(self.cost)
        rates = self._rates_of_doses(outlook)
        if not (texts or values) and limit == Limit() and rates is None:
            return None
        options = {name: getattr(self, name) for name in ("cost_per_dose", "paid_on")}
        on_outcome = self.paid_on == "outcome"
        value: float | Field | dict[Any, float] = 0.0
        if any(is_labelled(text, source) for text in values) or len(set(values)) > 1:
            value, discounts = _values_by_arm(values, outlook, source)
            options["value"] = values
            if discounts is not None:
                if rates is not None:
                    raise UsageError(f"give {option('cost_per_dose')} or a value by arm, not both")
                rates, on_outcome = discounts, True
        elif values:
            value = _price("value", values[0], source, among)
        if not values or not (texts or outlook.cost_outcome or rates is not None):
            of_doses = f", or {option('cost_per_dose')} for doses" if outlook.are_doses else ""
            raise UsageError(f"profit needs both {option('value')} and {option('cost')}{of_doses}")
        if on_outcome and outlook.lower_is_better:
            raise UsageError(
                f"a cost cannot be paid on an outcome with {option('lower_is_better', True)}; "
                f"record what was paid, and name it in {option('cost_outcome')}"
            )
        each = of_each_arm("cost", texts or ["0"], outlook.arms, source)
        costs = {text: _price("cost", text, source, among) for text in each}
        return Prices(
            value=value,
            costs=[costs[text] for text in each],
            limit=limit,
            currency=self.currency,
            title=source.title,
            outlook=outlook,
            rates=rates,
            on_outcome=on_outcome,
            options={name: given for name, given in options.items() if given is not None},
        )

    def _max_effects(self, outlook: Outlook) -> dict[str, float]:
        known = {folded(name): name for name in outlook.guardrails}
        found = {}
        for text in listed_option(self.max_effect):
            name, _, most = text.rpartition("=")
            if folded(name) not in known:
                raise UsageError(
                    f"{option('max_effect')} is {text!r}, which names no guardrail; give "
                    f"{option('max_effect', {'COLUMN': 0.001})}, for one of those that the model "
                    f"was fitted with ({listed(outlook.guardrails) or 'none'})"
                )
            found[known[folded(name)]] = _number("max_effect", most)
        return found

    def _rates_of_doses(self, outlook: Outlook) -> Floats | None:
        if self.cost_per_dose is None and self.paid_on is None:
            return None
        if not outlook.are_doses or self.cost_per_dose is None or self.paid_on is None:
            raise UsageError(
                f"give {option('cost_per_dose')} and {option('paid_on')} together, for a treatment "
                f"with {option('dose', True)}; a dose is paid on each 'contact' or each 'outcome'"
            )
        require_choice("paid_on", self.paid_on, ("contact", "outcome"))
        per_dose = _number("cost_per_dose", str(self.cost_per_dose))
        return per_dose * np.array([outlook.control, *outlook.arms], np.float64)


def _values_by_arm(
    texts: Sequence[str], outlook: Outlook, source: Source
) -> tuple[float | dict[Any, float], Floats | None]:
    """With the control's value, each arm's shortfall from it is a cost, paid on the outcome."""
    control = folded(str(outlook.control))
    has_control = any(folded(text.rpartition("=")[0]) == control for text in texts)
    arms = [outlook.control, *outlook.arms] if has_control else outlook.arms
    values = [_number("value", text) for text in of_each_arm("value", texts, arms, source)]
    if has_control:
        return values[0], values[0] - np.array(values)
    return values[0] if len(set(values)) == 1 else dict(zip(arms, values, strict=True)), None


def _require_number_or_name(keyword: str, given: Any) -> None:
    if isinstance(given, list | tuple) and all(isinstance(text, str) for text in given):
        return
    for price in given.values() if isinstance(given, Mapping) else [given]:
        if not isinstance(price, numbers.Real | str | None):
            raise TypeError(
                f"{keyword} is a {type(price).__name__}; pass a number or a column's name, or a "
                "dict of those by arm"
            )


def _number(keyword: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        raise ValueError(f"{option(keyword)} has {text!r}; write a number as 1234.5") from None
    return float(_values.money(option(keyword), number, 1))


def _price(keyword: str, text: str, source: Source, among: RowsWith | None) -> float | Field:
    number = None
    with contextlib.suppress(ValueError):
        number = float(text)
    if number is not None:
        amount = _values.money(option(keyword), number, 1)
        return float(_values.costs(amount, 1) if keyword == "cost" else amount)
    if text not in source and not any(letter.isalpha() for letter in text):
        raise ValueError(
            f"{option(keyword)} is {text!r}; write a number as 1234.5, or name a column"
        )
    return source.field(text, "numbers", among)
