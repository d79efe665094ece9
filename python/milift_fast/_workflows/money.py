"""Reads what a contact costs and earns, as the options name them."""

import contextlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _values
from .._profit import Limit
from .._tables import FileTable, columns
from .options import Prices, UsageError

if TYPE_CHECKING:
    import pandas as pd


class MoneyColumns(NamedTuple):
    value: float | str  # a number, or SQL for a column
    cost: float | str
    limit: Limit
    is_value_negative: bool  # in every row

    @property
    def columns(self) -> dict[str, str]:
        """Under padded names, which no column of a table has."""
        named = {" value": self.value, " cost": self.cost}
        return {key: sql for key, sql in named.items() if isinstance(sql, str)}

    def in_rows(self, frame: "pd.DataFrame") -> tuple[Any, Any]:
        """Value and cost, from a frame that holds `columns`."""
        read = {
            key: _values.money(key.strip(), np.asarray(frame[key]), len(frame))
            for key in self.columns
        }
        return read.get(" value", self.value), read.get(" cost", self.cost)


def read_money(table: FileTable, given: Prices, needed: str = "true") -> MoneyColumns | None:
    if given.budget is not None and given.max_contacts is not None:
        raise UsageError("give --budget or --max-contacts, not both")
    if all(
        option is None for option in (given.value, given.cost, given.budget, given.max_contacts)
    ):
        return None
    if given.value is None or given.cost is None:
        raise UsageError("profit needs both --value and --cost")
    value, cost = (_number_or_column(table, given, name, needed) for name in ("value", "cost"))
    if not isinstance(cost, str):
        _values.costs(cost, 1)
    highest = (
        table.fetch(f"SELECT max({value}) FROM cells")[0][0] if isinstance(value, str) else value
    )
    budget = given.budget and float(_values.money("--budget", given.budget, 1))
    return MoneyColumns(value, cost, Limit(budget, given.max_contacts), highest < 0)


def _number_or_column(table: FileTable, given: Prices, name: str, needed: str) -> float | str:
    text, number = getattr(given, name), None
    with contextlib.suppress(ValueError):
        number = float(text)
    if number is not None:
        return float(_values.money(f"--{name}", number, 1))
    if text not in table and not any(letter.isalpha() for letter in text):
        raise ValueError(f"--{name} is {text!r}; write a number as 1234.5, or name a column")
    if name == "cost":
        return columns.checked(table, text, "costs", needed)
    return columns.numbers(table, text, needed)
