"""Process groups of `torch.distributed`, for Python objects and NumPy arrays."""

import contextlib
import datetime
import os
import time
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import torch
import torch.distributed as dist

from .._inputs import Array

# A rank may read far more rows than another. One that dies is noticed at once, whatever this is.
_TIMEOUT = datetime.timedelta(days=1)


class HostGroup:
    """Every rank, joined by Gloo: rows and decisions are in host memory, whatever the device."""

    def __init__(self) -> None:
        if not (dist.is_available() and dist.is_initialized()):
            raise ValueError(
                "distributed is True, but there is no process group; start this with torchrun, "
                "and call torch.distributed.init_process_group() first"
            )
        self._group = cast(dist.ProcessGroup, dist.new_group(backend="gloo", timeout=_TIMEOUT))
        self.rank = dist.get_rank(self._group)
        self.size = dist.get_world_size(self._group)

    def close(self) -> None:
        # Torch 2.6 holds the GIL while it waits for the group's threads to end. They need it
        # to free the last exchange's tensors, so they must have it first.
        time.sleep(0.1)
        dist.destroy_process_group(self._group)

    def gather(self, value: Any) -> list[Any]:
        """Every rank's value, in order."""
        values = [None] * self.size
        dist.all_gather_object(values, value, self._group)
        return values

    def broadcast(self, value: Any) -> Any:
        """The first rank's value."""
        box = [value]
        dist.broadcast_object_list(box, 0, self._group)
        return box[0]

    def sum_in_place(self, values: Array) -> None:
        dist.all_reduce(torch.from_numpy(values), group=self._group)

    def exchange(self, rows: Array, n_sent: list[int], n_received: list[int]) -> Array:
        """The rows that the ranks send here. `rows` are sorted by the rank that they go to."""
        received = np.empty((sum(n_received), rows.shape[1]), rows.dtype)
        dist.all_to_all_single(
            torch.from_numpy(received), torch.from_numpy(rows), n_received, n_sent, self._group
        )
        return received


@contextlib.contextmanager
def torchrun_group(device: str) -> Iterator[str]:
    """Joins the group that torchrun describes, and gives this rank's device."""
    is_cuda = torch.device(device).type == "cuda"
    if is_cuda:
        device = f"cuda:{int(os.environ['LOCAL_RANK'])}"
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if is_cuda else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()
