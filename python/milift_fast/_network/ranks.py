"""The processes that share a fit. With one, every call here simply returns."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._inputs import Array

if TYPE_CHECKING:
    from ..nn import HostGroup

_Value = TypeVar("_Value")


class Ranks:
    """Every rank must make the same calls in the same order."""

    def __init__(self, group: "HostGroup | None" = None) -> None:
        self.rank = 0 if group is None else group.rank
        self.size = 1 if group is None else group.size
        self._group = group if self.size > 1 else None

    @classmethod
    @contextlib.contextmanager
    def joined(cls, distributed: bool) -> Iterator["Ranks"]:
        """All ranks of `torch.distributed`, or else this process alone."""
        if not distributed:
            yield ALONE
            return
        from ..nn import HostGroup

        with contextlib.closing(HostGroup()) as group:
            yield cls(group)

    def gather(self, value: _Value) -> list[_Value]:
        """Every rank's value, in order."""
        return [value] if self._group is None else self._group.gather(value)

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
        """The result of the first rank, which alone does the work."""
        result: Any = self.each(work if self.rank == 0 else lambda: None)
        if self._group is not None:
            result = self._group.broadcast(result)
        return result  # type: ignore[no-any-return]

    def mean(self, vectors: list[Array]) -> list[Array]:
        """Each vector's mean over the ranks, in one exchange."""
        if self._group is None:
            return vectors
        joined = np.concatenate(vectors) / self.size
        self._group.sum_in_place(joined)
        return np.split(joined, np.cumsum([len(vector) for vector in vectors[:-1]]))

    def dealt(self, batches: Iterable[tuple[Array, Array]], width: int) -> Iterator[Array]:
        """Sends each row of each float32 matrix to the rank named beside it, and yields ours."""
        if self._group is None:
            yield from (rows for rows, _ in batches)
            return
        remaining = iter(batches)
        nothing = np.empty((0, width), np.float32), np.empty(0, int)
        while True:
            rows, owners = batch = self.each(lambda: next(remaining, nothing))
            n_sent = np.bincount(owners, minlength=self.size).tolist()
            counts, are_done = zip(*self.gather((n_sent, batch is nothing)), strict=True)
            if all(are_done):
                return
            n_received = [by_rank[self.rank] for by_rank in counts]
            yield self._group.exchange(rows[owners.argsort(kind="stable")], n_sent, n_received)


ALONE = Ranks()


def launched_group(device: str) -> contextlib.AbstractContextManager[str]:
    """A context that joins the group that torchrun describes, and gives this rank's device."""
    from ..nn import torchrun_group

    return torchrun_group(device)
