"""An experiment's rows as tensors."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._data import Rows
from .._inputs import Array


class Batch(NamedTuple):
    """No gradient flows into it. Groups stay in `Rows`: float32 would merge them past 2^24."""

    x: Tensor  # (n, d), encoded
    y: Tensor
    treatment: Tensor  # the arm's number
    weight: Tensor | None = None
    propensity: Any = None  # a tensor or `None`; the bag loss also takes one float
    fold: Tensor | None = None  # which member of an ensemble holds the row out

    @classmethod
    def of(cls, columns: Iterable[Array | None], device: torch.device | str = "cpu") -> "Batch":
        """A batch of these arrays, in the fields' order. On the CPU it shares their memory."""
        return cls._make(
            None if column is None else torch.from_numpy(column).to(device) for column in columns
        )

    def pairs(self, n_treated: int) -> list["Batch"]:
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
                treatment=is_treated.to(self.treatment.dtype),
                weight=self.weights() * (is_treated | (self.treatment == 0)),
                propensity=propensity,
            )
            pairs.append(pair)
        return pairs

    def rows(self) -> Rows:
        """A two-arm batch as the core reads it, in the tensors' own memory where it can be."""
        propensity = self.propensity
        return Rows(
            as_array(self.y),
            as_array(self.treatment),
            None if self.weight is None else as_array(self.weight),
            as_array(propensity) if isinstance(propensity, Tensor) else propensity,
        )

    @property
    def n_rows(self) -> int:
        return self.y.shape[0]

    def weights(self) -> Tensor:
        return torch.ones_like(self.y) if self.weight is None else self.weight

    def map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        return Batch._make(None if column is None else change(column) for column in self)

    def take(self, rows: Tensor) -> "Batch":
        return self.map(lambda column: column.index_select(0, rows))


# The `x` of the bag loss's batches, which come with predictions instead.
NO_FEATURES = torch.empty(0, device="cpu")


def as_array(tensor: Tensor) -> Array:
    """Contiguous and aligned, as the core needs."""
    array = (tensor if tensor.is_cpu else tensor.cpu()).numpy()
    return array if array.flags.carray else array.copy()
