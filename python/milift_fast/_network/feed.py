"""An endless supply of shuffled batches, which can say where it is and go back there."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ..nn import Batch
from .checkpoint import State
from .shards import Shards

Parts = list[Batch] | Shards


class Feed:
    """Visits the parts in turn, and each part's rows in a new order every time."""

    def __init__(self, parts: Parts, batch_size: int, *, as_copies: bool = False) -> None:
        """`as_copies` draws rows by their weight, in place of carrying it."""
        self._parts, self._batch_size, self._as_copies = parts, batch_size, as_copies
        self._visit, self._n_taken, self._shuffled_from = -1, 0, torch.get_rng_state()
        self._batches: Iterator[tuple[Batch, Tensor]] = iter(())

    def __next__(self) -> tuple[Batch, Tensor]:
        """A part, and the numbers in it of the next batch's rows."""
        while (batch := next(self._batches, None)) is None:
            self._open(self._visit + 1, 0)
        self._n_taken += 1
        return batch

    def state(self) -> State:
        place = torch.tensor([self._visit, self._n_taken])
        return {"place": place, "shuffled_from": self._shuffled_from}

    def restore(self, state: State) -> None:
        """Changes torch's random state."""
        torch.set_rng_state(state["shuffled_from"])
        self._open(*state["place"].tolist())

    def _open(self, visit: int, n_taken: int) -> None:
        self._visit, self._n_taken, self._shuffled_from = visit, n_taken, torch.get_rng_state()
        rows = self._parts[visit % len(self._parts)]
        order = torch.randperm(rows.n_rows)
        if self._as_copies and rows.weight is not None:
            ends = rows.weight.cpu().double()[order].cumsum(0)
            picks = (torch.arange(rows.n_rows).double() + torch.rand(())) / rows.n_rows
            drawn = torch.searchsorted(ends[:-1], picks * ends[-1], right=True)
            order, rows = order[drawn][torch.randperm(rows.n_rows)], rows._replace(weight=None)
        batches = order.to(rows.y.device).split(self._batch_size)[n_taken:]
        self._batches = ((rows, numbers) for numbers in batches)
