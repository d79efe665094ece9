"""Encoded rows as tensors."""

import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from .._inputs import Array


class Batch(NamedTuple):
    x: Tensor  # (n, d)
    y: Tensor
    treatment: Tensor
    weight: Tensor | None = None
    propensity: Tensor | None = None
    fold: Tensor | None = None  # which member of an ensemble holds the row out

    @classmethod
    def of(cls, *columns: Array | None, device: torch.device | str = "cpu") -> "Batch":
        def tensor(column: Array | None) -> Tensor | None:
            if column is None:
                return None
            return torch.from_numpy(column.astype("float32", copy=not column.flags.writeable)).to(
                device
            )

        return cls._make(map(tensor, [*columns, None, None, None][:6]))

    @property
    def n_rows(self) -> int:
        return self.y.shape[0]

    def arm_weights(self) -> Tensor:  # (2, n)
        """What each row counts for in the treated arm, and in the control arm."""
        arms = torch.stack([self.treatment, 1 - self.treatment])
        if self.propensity is not None:
            arms = arms / torch.stack([self.propensity, 1 - self.propensity])
        return arms if self.weight is None else arms * self.weight

    def arm_means(self) -> Tensor:
        """The mean outcome if treated, and if not."""
        arms = self.arm_weights()
        return (arms * self.y).sum(1) / arms.sum(1)

    def bag_noise(self) -> float:
        """What a row adds to the bag loss of a model that predicts the mean outcome."""
        weight = torch.ones_like(self.y) if self.weight is None else self.weight
        mean, share = (torch.stack([self.y, self.treatment]) * weight).sum(1) / weight.sum()
        chance = share if self.propensity is None else self.propensity
        factors = torch.where(self.treatment == 1, chance, 1 - chance) ** -2
        return float((weight * factors).mean() * (weight * (self.y - mean) ** 2).mean())

    def each(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        return Batch._make(None if part is None else change(part) for part in self)

    def split(self, n_rows: int) -> Iterator["Batch"]:
        for start in range(0, self.n_rows, n_rows):
            yield self.each(operator.itemgetter(slice(start, start + n_rows)))

    def take(self, rows: Tensor) -> "Batch":
        return self.each(lambda part: part.index_select(0, rows))
