"""Encoded rows as tensors."""

from collections.abc import Iterator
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

    @classmethod
    def of(cls, *columns: Array | None, device: torch.device | str = "cpu") -> "Batch":
        def tensor(column: Array | None) -> Tensor | None:
            if column is None:
                return None
            return torch.from_numpy(column.astype("float32", copy=not column.flags.writeable)).to(
                device
            )

        return cls._make(map(tensor, [*columns, None, None][:5]))

    @property
    def n_rows(self) -> int:
        return self.y.shape[0]

    def take(self, rows: Tensor) -> "Batch":
        return Batch._make(None if part is None else part.index_select(0, rows) for part in self)

    def shuffled_batches(self, batch_size: int) -> Iterator["Batch"]:
        """Epoch after epoch, each in a new order."""
        while True:
            order = torch.randperm(self.n_rows).to(self.y.device)
            yield from map(self.take, order.split(batch_size))
