"""Rewards that remember what each of their rows weighs."""

from typing import Any

import numpy as np

from .._inputs import Array
from .._results import Floats


class WeightedRewards(np.ndarray[Any, np.dtype[np.float64]]):
    """A matrix whose weights follow it through indexing, arithmetic, copies and pickles."""

    _weights: Floats | None = None  # of each cell, so that any index applies to them too

    @property
    def sample_weight(self) -> Floats:
        if self._weights is None:
            raise ValueError(
                "these rewards are of weighted rows, but have been rearranged since; pass each "
                "row's weight as sample_weight"
            )
        return self._weights[:, 0]

    def __getitem__(self, key: Any) -> Any:
        cells = np.asarray(self)[key]
        if np.ndim(cells) != 2:
            return cells
        return weighted(cells, None if self._weights is None else self._weights[key])

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        cells = np.asarray(array)
        if cells.shape == self.shape:
            return weighted(cells, self._weights)
        return cells[()] if return_scalar else cells

    def copy(self, order: Any = "C") -> Any:
        return weighted(np.asarray(self).copy(order), self._weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return weighted, (np.asarray(self), self._weights)


def weighted(rewards: Array, weights: Floats | None) -> WeightedRewards:
    view = rewards.view(WeightedRewards)
    vars(view)["_weights"] = None if weights is None else np.broadcast_to(weights, rewards.shape)
    return view
