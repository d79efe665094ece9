"""An experiment's rows as tensors."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._data import Rows, inverse_propensity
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
    def of(cls, x: Array, rows: Rows, device: torch.device | str = "cpu") -> "Batch":
        def tensor(column: Array | float | None) -> Any:
            if column is None:
                return None
            if isinstance(column, float):
                return torch.full((rows.n_rows,), column, dtype=torch.float32, device=device)
            floats = column.astype("float32", copy=not column.flags.writeable)
            return torch.from_numpy(floats).to(device)

        return cls(*map(tensor, (x, rows.outcome, rows.arm, rows.weight, rows.propensity)))

    def pairs(self, n_treated: int) -> list["Batch"]:
        """Each treated arm against the control. Other arms' rows stay, with a weight of 0."""
        if n_treated == 1:
            return [self]
        treatment, chances, pairs = self.treatment, self.propensity, []
        for arm in range(n_treated):
            is_treated, chance = treatment == arm + 1, None
            if chances is not None:
                chance = chances[:, arm] / (chances[:, arm] + 1 - chances.sum(1))
            weight = self.weights() * (is_treated | (treatment == 0))
            own = is_treated.to(treatment.dtype)
            pairs.append(self._replace(treatment=own, weight=weight, propensity=chance))
        return pairs

    def rows(self, n_treated: int = 1) -> Rows:
        """On the CPU, this shares the tensors' memory where it can."""
        weight, propensity = self.weight, self.propensity
        return Rows(
            as_array(self.y),
            as_array(self.treatment),
            None if weight is None else as_array(weight),
            as_array(propensity) if isinstance(propensity, Tensor) else propensity,
            n_arms=n_treated + 1,
        )

    @property
    def n_rows(self) -> int:
        return self.y.shape[0]

    def weights(self) -> Tensor:
        return torch.ones_like(self.y) if self.weight is None else self.weight

    def arm_weights(self) -> Tensor:  # (2, n)
        """What each row counts for in the treated arm, and in the control arm."""
        arms = torch.stack([self.treatment, 1 - self.treatment]) * self.weights()
        if self.propensity is not None:
            arms = arms * inverse_propensity(self.treatment, self.propensity)
        return arms

    def arm_means(self, n_treated: int = 1) -> Tensor:
        """The mean outcome in each treated arm, and then in the control."""
        if n_treated > 1:
            means = torch.stack([pair.arm_means() for pair in self.pairs(n_treated)])
            return torch.cat([means[:, 0], means[:, 1].mean(0, keepdim=True)])
        arms = self.arm_weights()
        return (arms * self.y).sum(1) / arms.sum(1)

    def bag_noise(self) -> float:
        """What a row adds to the bag loss of a model that predicts the mean outcome."""
        weight = self.weights()
        mean, share = (torch.stack([self.y, self.treatment]) * weight).sum(1) / weight.sum()
        chance = share if self.propensity is None else self.propensity
        factors = inverse_propensity(self.treatment, chance) ** 2
        variance = (weight * (self.y - mean) ** 2).mean()
        return float((weight * factors).mean() * variance / weight.mean())

    def each(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        return Batch._make(None if part is None else change(part) for part in self)

    def split(self, n_rows: int) -> Iterator["Batch"]:
        for start in range(0, self.n_rows, n_rows):
            yield self.each(operator.itemgetter(slice(start, start + n_rows)))

    def take(self, rows: Tensor) -> "Batch":
        return self.each(lambda part: part.index_select(0, rows))


# The `x` of the bag loss's batches, which come with predictions instead.
NO_FEATURES = torch.empty(0, device="cpu")


def as_array(tensor: Tensor) -> Array:
    """Contiguous and aligned, as the core needs."""
    array = (tensor if tensor.is_cpu else tensor.cpu()).numpy()
    return array if array.flags.carray else array.copy()
