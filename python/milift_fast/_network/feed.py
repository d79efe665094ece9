"""An endless supply of shuffled batches, which can say where it is and go back there."""

from collections.abc import Iterator

import numpy as np

from .._inputs import Array
from .encoded_rows import EncodedRows
from .randomness import Use, generator
from .shards import Shards

Parts = list[EncodedRows] | Shards


class Feed:
    """Visits the parts in turn, and each part's rows in a new order every time.

    Args:
        as_copies: Draw rows in proportion to their weight, in place of carrying it.
    """

    def __init__(
        self, parts: Parts, batch_size: int, seed: int, *, as_copies: bool = False
    ) -> None:
        self._parts = parts
        self._batch_size = batch_size
        self._seed = seed
        self._as_copies = as_copies
        self._visit = 0
        self._n_taken = 0  # batches of this visit
        self._open(self._visit)

    def take(self, n_batches: int) -> Iterator[tuple[EncodedRows, list[Array]]]:
        """The next batches, part by part. A batch is the numbers of some rows of its part."""
        while n_batches:
            if self._n_taken == len(self._batches):
                self._open(self._visit + 1)
            batches = self._batches[self._n_taken : self._n_taken + n_batches]
            self._n_taken += len(batches)
            n_batches -= len(batches)
            yield self._part, batches

    def place(self) -> Array:
        """How many visits are over, and how many batches of the present one."""
        return np.array([self._visit, self._n_taken])

    def go_to(self, place: Array) -> None:
        visit, n_taken = place.tolist()
        self._open(visit)
        self._n_taken = n_taken

    def _open(self, visit: int) -> None:
        part = self._parts[visit % len(self._parts)]
        random = generator(self._seed, Use.ORDER_OF_ROWS, visit)
        order = random.permutation(part.n_rows)
        if self._as_copies and part.weight is not None:
            order = random.permutation(order[_systematic_sample(part.weight[order], random)])
            part = part._replace(weight=None)
        size = self._batch_size
        self._batches = [order[start : start + size] for start in range(0, len(order), size)]
        self._part = part
        self._visit = visit
        self._n_taken = 0


def _systematic_sample(weight: Array, random: np.random.Generator) -> Array:
    """As many row numbers as there are rows, each as often as its share of the weight, to ±1."""
    ends = weight.cumsum(dtype=np.float64)
    picks = (np.arange(len(weight)) + random.random()) / len(weight)
    return np.asarray(np.searchsorted(ends[:-1], picks * ends[-1], side="right"))
