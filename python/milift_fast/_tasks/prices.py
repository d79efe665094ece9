"""What a contact costs and earns, as the options name them."""

import contextlib
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _values
from .._data import Batch, Field
from .._io import RowsWith, Rule, Source, checked_numbers
from .._messages import UsageError, option
from .._metrics import Limit
from .._report import Terms
from .arms import of_each_arm
from .design import listed_option

# A number or a column's name, for every arm or in a dict by arm.
Cost = float | str | Mapping[Any, float | str] | Sequence[str]


class Prices(NamedTuple):
    """A price is a number, or the field that holds each row's. `title` is their table's."""

    value: float | Field
    costs: list[float | Field]  # for each treated arm
    limit: Limit
    currency: str
    title: str

    @property
    def fields(self) -> list[Field]:
        return [price for price in (self.value, *self.costs) if isinstance(price, Field)]

    @property
    def as_given(self) -> list[float | str]:
        """The value and the costs, with columns by name."""
        prices = self.value, *self.costs
        return [price.name if isinstance(price, Field) else price for price in prices]

    def in_batch(self, batch: Batch) -> tuple[Any, list[Any]]:
        """The value and each arm's cost, each as a number or as one for every row."""

        def amounts(price: float | Field, rule: Rule) -> Any:
            if not isinstance(price, Field):
                return price
            values = checked_numbers(batch, price, self.title, rule)
            return _values.money(price.name, values, batch.n_rows)

        return amounts(self.value, "numbers"), [amounts(cost, "costs") for cost in self.costs]

    def is_value_negative(self, batches: Iterable[Batch]) -> bool:
        """Whether it is so in every row. This also checks every price, before long work starts."""
        if not self.fields:
            return isinstance(self.value, float) and self.value < 0
        return bool(max(np.max(self.in_batch(batch)[0]) for batch in batches) < 0)

    def terms(self, labels: Sequence[Any] | None, share: float = 1.0) -> Terms:
        """With the limit that falls to this share of the rows."""
        prices = self.value, *self.costs
        value, *costs = (None if isinstance(price, Field) else price for price in prices)
        return Terms(labels, self.limit.for_share(share), self.currency, value, costs)


class GivenPrices(NamedTuple):
    """The options as they came."""

    value: float | str | None
    cost: Cost | None
    budget: float | None
    max_contacts: int | None
    currency: str

    def read(
        self, source: Source, arms: Sequence[Any], among: RowsWith | None = None
    ) -> Prices | None:
        """`None` if there is no money to count."""
        if self.budget is not None and self.max_contacts is not None:
            raise UsageError(f"give {option('budget')} or {option('max_contacts')}, not both")
        limit = Limit.of(self.budget, self.max_contacts)
        for keyword, given in (("value", self.value), ("cost", self.cost)):
            _require_number_or_name(keyword, given)
        texts = listed_option(self.cost)
        if not texts and self.value is None and limit.total is None:
            return None
        if not texts or self.value is None:
            raise UsageError(f"profit needs both {option('value')} and {option('cost')}")
        value = _price("value", str(self.value), source, among)
        each = of_each_arm("cost", texts, arms, source)
        costs = {text: _price("cost", text, source, among) for text in each}
        return Prices(value, [costs[text] for text in each], limit, self.currency, source.title)


def _require_number_or_name(keyword: str, given: Any) -> None:
    is_by_arm = keyword == "cost" and isinstance(given, Mapping)
    is_repeated = keyword == "cost" and isinstance(given, list | tuple)
    if is_repeated and all(isinstance(text, str) for text in given):
        return
    for price in given.values() if is_by_arm else [given]:
        if not isinstance(price, numbers.Real | str | None):
            by_arm = ", or a dict of those by arm" if keyword == "cost" else ""
            raise TypeError(
                f"{keyword} is a {type(price).__name__}; pass a number or a column's name{by_arm}"
            )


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
