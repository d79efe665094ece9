"""An experiment's rows as a network reads them."""

from typing import Any, NamedTuple

import numpy as np

from .._data import Rows, inverse_propensity
from .._inputs import Array


class EncodedRows(NamedTuple):
    """Contiguous float32 columns. Groups stay in `Rows`: float32 would merge them past 2^24.

    A checkpoint's fingerprint hashes these columns in this order.
    """

    x: Array  # (n, d)
    y: Array
    treatment: Array  # the arm's number
    weight: Array | None = None
    propensity: Array | None = None  # (n,), or (n, treated arms)
    fold: Array | None = None  # int64: which member of an ensemble holds the row out

    @classmethod
    def of(cls, x: Array, rows: Rows) -> "EncodedRows":
        def as_float32(column: Array | float | None) -> Any:
            if isinstance(column, float):
                return np.full(rows.n_rows, column, np.float32)
            # Torch shares the memory of writeable arrays only.
            return None if column is None else np.require(column, np.float32, ["C", "A", "W"])

        return cls(*map(as_float32, (x, rows.outcome, rows.arm, rows.weight, rows.propensity)))

    @property
    def n_rows(self) -> int:
        return len(self.y)

    def rows(self, n_treated: int = 1) -> Rows:
        """The same columns without the features, for the core's metrics and bag loss."""
        return Rows(self.y, self.treatment, self.weight, self.propensity, n_arms=n_treated + 1)

    def take(self, numbers: Array) -> "EncodedRows":
        columns = (None if column is None else column.take(numbers, 0) for column in self)
        return EncodedRows._make(columns)

    def weights(self) -> Array:
        return np.ones_like(self.y) if self.weight is None else self.weight

    def mean(self, values: Array) -> float:
        """The weighted mean of a value for each row."""
        if self.weight is None:
            return float(values.mean(dtype=np.float64))
        total = self.weight.sum(dtype=np.float64)
        return float((values * self.weight).sum(dtype=np.float64) / total)

    def pairs(self, n_treated: int) -> list["EncodedRows"]:
        """Each treated arm against the control. Other arms' rows stay, with a weight of 0."""
        if n_treated == 1:
            return [self]
        pairs = []
        for arm in range(n_treated):
            is_treated = self.treatment == arm + 1
            propensity = None
            if self.propensity is not None:
                of_arm = self.propensity[:, arm]
                propensity = of_arm / (of_arm + 1 - self.propensity.sum(1))
            pair = self._replace(
                treatment=is_treated.astype(np.float32),
                weight=self.weights() * (is_treated | (self.treatment == 0)),
                propensity=propensity,
            )
            pairs.append(pair)
        return pairs

    def arm_means(self, n_treated: int = 1) -> Array:
        """The inverse-propensity weighted mean outcome of each treated arm, then the control's."""
        weight = self.weights()
        if self.propensity is not None:
            weight = weight * inverse_propensity(self.treatment, self.propensity)
        arm = self.treatment.astype(np.intp)
        totals = np.bincount(arm, weight * self.y, n_treated + 1)
        return np.roll(totals / np.bincount(arm, weight, n_treated + 1), -1)
