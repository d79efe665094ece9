"""What an assessment reads: scored rows, all at once or a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .._data import Rows
from .._inputs import Array
from .._profit import Money

_Batch = TypeVar("_Batch")


class Passes(Generic[_Batch]):
    """Batches that can be read any number of times, by several readers at once."""

    def __init__(self, read: Callable[[], Iterator[_Batch]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[_Batch]:
        return self._read()


class Part(NamedTuple):
    rows: Rows  # with their outcomes as recorded
    scores: dict[str, Array]
    value: Any = None  # a number, or one per row
    cost: Any = None

    @property
    def money(self) -> Money:
        return Money.of(self.value, self.cost, self.rows.n_rows)

    @classmethod
    def joined(cls, parts: Iterable["Part"]) -> "Part":
        def join(pieces: tuple[Any, ...]) -> Any:
            return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else pieces[0]

        rows, scores, value, cost = zip(*parts, strict=True)
        columns = {name: join(tuple(part[name] for part in scores)) for name in scores[0]}
        return cls(Rows.joined(rows), columns, join(value), join(cost))
