"""The processes that share a fit. With one, every call here simply returns."""

import contextlib
import datetime
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist

from .._inputs import Array

_Value = TypeVar("_Value")

# A rank may read far more rows than another. One that dies is noticed at once, whatever this is.
_PATIENCE = datetime.timedelta(days=1)


class Ranks:
    """Every rank must make the same calls in the same order."""

    def __init__(self, group: Any = None) -> None:
        self._group = group
        self.rank = 0 if group is None else dist.get_rank(group)
        self.size = 1 if group is None else dist.get_world_size(group)

    @classmethod
    @contextlib.contextmanager
    def joined(cls, distributed: bool) -> Iterator["Ranks"]:
        if not distributed:
            yield ALONE
            return
        if not (dist.is_available() and dist.is_initialized()):
            raise ValueError(
                "distributed is True, but there is no process group; start this with torchrun, "
                "and call torch.distributed.init_process_group() first"
            )
        # Rows and decisions are in host memory, even where gradients travel by NCCL.
        group = dist.new_group(backend="gloo", timeout=_PATIENCE)
        try:
            yield cls(group)
        finally:
            # Torch 2.6 holds the GIL while it waits for the group's threads to end. They need it
            # to free the last exchange's tensors, so they must have it first.
            time.sleep(0.1)
            dist.destroy_process_group(group)

    def gather(self, value: _Value) -> list[_Value]:
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value, self._group)
        return values

    def each(self, work: Callable[[], _Value]) -> _Value:
        """This rank's result. An error on one rank is raised on all, so that none waits on."""
        try:
            result = work()
        except Exception as error:
            is_plain = type(error).__module__ == "builtins"
            kind = type(error) if is_plain and len(error.args) <= 2 else RuntimeError
            self.gather(kind(f"on rank {self.rank}, {error}"))
            raise
        failures: list[Exception | None] = self.gather(None)
        for failure in filter(None, failures):
            raise failure
        return result

    def first(self, work: Callable[[], _Value]) -> _Value:
        """The first rank does the work, and all get its result."""
        box: list[Any] = [self.each(work if self.rank == 0 else lambda: None)]
        if self.size > 1:
            dist.broadcast_object_list(box, 0, self._group)
        return box[0]  # type: ignore[no-any-return]

    def dealt(self, batches: Iterable[tuple[Array, Array]], width: int) -> Iterator[Array]:
        """Sends each row of each float32 matrix to the rank named beside it, and yields ours."""
        if self.size == 1:
            yield from (rows for rows, _ in batches)
            return
        remaining, nothing = iter(batches), (np.empty((0, width), np.float32), np.empty(0, int))
        while True:
            rows, owners = batch = self.each(lambda: next(remaining, nothing))
            sent = np.bincount(owners, minlength=self.size).tolist()
            counts, are_done = zip(*self.gather((sent, batch is nothing)), strict=True)
            if all(are_done):
                return
            received = [by_rank[self.rank] for by_rank in counts]
            ours = torch.empty(sum(received), width, dtype=torch.float32)
            theirs = torch.from_numpy(rows[owners.argsort(kind="stable")])
            dist.all_to_all_single(ours, theirs, received, sent, self._group)
            yield ours.numpy()


ALONE = Ranks()


@contextlib.contextmanager
def launched_group(device: torch.device) -> Iterator[torch.device]:
    """Joins the group that torchrun describes, and gives this rank's device."""
    if device.type == "cuda":
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ["LOCAL_RANK"])))
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()
