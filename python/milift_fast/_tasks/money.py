"""Reads what a contact costs and earns, as the options name them."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _values
from .._io import FileTable, columns
from .._metrics import Limit
from .arms import of_each_arm
from .options import Prices, UsageError

if TYPE_CHECKING:
    import pandas as pd


class MoneyColumns(NamedTuple):
    value: float | str  # a number, or SQL for a column
    costs: list[float | str]  # for each treated arm
    limit: Limit
    is_value_negative: bool  # in every row
    currency: str
    as_given: list[float | str]  # the value and the costs, with columns by name

    @property
    def columns(self) -> dict[str, str]:
        """Under padded names, which no column of a table has."""
        return {key: sql for key, sql in self._by_key.items() if isinstance(sql, str)}

    @property
    def _by_key(self) -> dict[str, float | str]:
        costs = {" cost" + " " * arm: own for arm, own in enumerate(self.costs)}
        return {" value": self.value} | costs

    def in_rows(self, frame: "pd.DataFrame") -> tuple[Any, list[Any]]:
        """The value and each arm's cost, from a frame that holds `columns`."""
        value, *costs = (
            _values.money(key.strip(), np.asarray(frame[key]), len(frame))
            if isinstance(own, str)
            else own
            for key, own in self._by_key.items()
        )
        return value, costs


def read_money(
    table: FileTable, given: Prices, arms: Sequence[Any] = (1,), needed: str = "true"
) -> MoneyColumns | None:
    if given.budget is not None and given.max_contacts is not None:
        raise UsageError("give --budget or --max-contacts, not both")
    if not given.cost and (given.value, given.budget, given.max_contacts) == (None, None, None):
        return None
    if given.value is None or not given.cost:
        raise UsageError("profit needs both --value and --cost")
    texts = of_each_arm("--cost", given.cost, arms, table)
    value = _number_or_column(table, "value", given.value, needed)
    costs = [_number_or_column(table, "cost", text, needed) for text in texts]
    highest = (
        table.fetch(f"SELECT max({value}) FROM cells")[0][0] if isinstance(value, str) else value
    )
    limit = Limit(
        given.budget and float(_values.money("--budget", given.budget, 1)), given.max_contacts
    )
    pairs = zip([given.value, *texts], [value, *costs], strict=True)
    as_given = [table.find(text) if isinstance(own, str) else own for text, own in pairs]
    return MoneyColumns(value, costs, limit, highest < 0, given.currency, as_given)


def _number_or_column(table: FileTable, name: str, text: str, needed: str) -> float | str:
    number = None
    with contextlib.suppress(ValueError):
        number = float(text)
    if number is not None:
        amount = _values.money(f"--{name}", number, 1)
        return float(_values.costs(amount, 1) if name == "cost" else amount)
    if text not in table and not any(letter.isalpha() for letter in text):
        raise ValueError(f"--{name} is {text!r}; write a number as 1234.5, or name a column")
    if name == "cost":
        return columns.checked(table, text, "costs", needed)
    return columns.numbers(table, text, needed)
