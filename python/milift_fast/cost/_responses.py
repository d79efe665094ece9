"""Checks who responded to a mailing, and with how much."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._inputs import Array
from .._messages import option
from .._results import Floats

_MIN_ROWS_PER_CLASS = 2


class Responses(NamedTuple):
    responded: Array  # 0 or 1
    amount: Floats  # 0 without a response
    weight: Floats

    @classmethod
    def of(
        cls, X: Any, n_rows: int, responded: ArrayLike, amount: Any, sample_weight: Any
    ) -> "Responses":
        if amount is None:
            raise TypeError("amount is missing; pass what each responder gave")
        columns = {"responded": responded, "amount": amount, "sample_weight": sample_weight}
        _inputs.require_same_index({"X": X} | columns)
        gave = _values.flags("responded", responded, n_rows)
        if isinstance(amount, np.ma.MaskedArray):
            amount = np.ma.filled(amount.astype(float), np.nan)
        given = _inputs.to_numpy("amount", amount)
        given = given[:, 0] if given.shape[1:] == (1,) else given
        _values.require_rows("amount", given, n_rows)
        # Any kind of missing value may stand where nobody responded.
        amounts = _inputs.column("amount", np.where(gave, given, 0) if given.ndim == 1 else given)
        remedy = "that row responded, so fill in its amount or drop it"
        _values.require("amount", amounts, ~np.isnan(amounts), remedy)
        weight = _values.weights(sample_weight, n_rows) if n_rows else np.empty(0)
        return cls(gave.astype(np.int8), _values.finite("amount", amounts), weight)

    def rows_to_learn_from(self) -> Array:
        """Those with a weight, among which both answers must occur."""
        rows = np.flatnonzero(self.weight)
        for answer, who in ((1, "responders"), (0, "non-responders")):
            if (count := int((self.responded[rows] == answer).sum())) < _MIN_ROWS_PER_CLASS:
                raise ValueError(
                    f"responded has {count or 'no'} {who} (with a weight above 0); pass all who "
                    f"were contacted, with at least {_MIN_ROWS_PER_CLASS} of each kind"
                )
        if not self.amount[rows].any():
            raise ValueError("amount is 0 for every responder; pass what each of them gave")
        return rows

    @property
    def rate(self) -> float:
        """The weighted share that responded."""
        return float(np.average(self.responded, weights=self.weight))

    def at_rate(self, rate: float | None) -> "Responses":
        """With the non-responders weighted so that this share responded, if it is given."""
        if rate is None:
            return self
        _inputs.require_share(option("response_rate").removesuffix("="), rate)
        if self.rate in (0, 1):
            return self
        factor = self.rate / (1 - self.rate) * (1 - rate) / rate
        return self._replace(weight=self.weight * np.where(self.responded, 1, factor))

    def take(self, rows: Array) -> "Responses":
        return Responses._make(column[rows] for column in self)


def assumption(rate: float, *, is_given: bool) -> str:
    """The sentence that states the response rate on which a mailing's forecasts rest."""
    assumed = f"The model assumes a response rate of {rate:.2%}"
    if is_given:
        return f"{assumed}, as it was told."
    return (
        f"{assumed}, as in its training rows. If those hold only a sample of the non-responders, "
        f"give the true one in {option('response_rate')} when you fit."
    )


def positions(name: str, features: Sequence[str | int] | None, names: Sequence[str]) -> list[int]:
    """Where the chosen columns are. They are given by name or by position; `None` means all."""
    if features is None:
        return list(range(len(names)))
    if isinstance(features, str | int) or not len(features) or np.asarray(features).dtype == bool:
        raise TypeError(f"{name} is {features!r}; pass a list of column names or positions")
    known: dict[str | int, int] = {
        key: place for place, column in enumerate(names) for key in (column, place)
    }
    if unknown := [feature for feature in features if feature not in known]:
        raise ValueError(f"{name} has {unknown[0]!r}, which is no column of X; check the spelling")
    return [known[feature] for feature in features]
