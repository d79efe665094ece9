"""Keeps batches on disk, since a model's predictions cost too much to make again."""

import pickle
from collections.abc import Iterable, Iterator
from typing import IO, TypeVar

from .._report import Passes

_Batch = TypeVar("_Batch")


def spooled(batches: Iterable[_Batch], file: IO[bytes]) -> Passes[_Batch]:
    for batch in batches:
        pickle.dump(batch, file)
    end = file.tell()

    def read() -> Iterator[_Batch]:
        place = 0
        while place < end:
            file.seek(place)
            batch = pickle.load(file)
            place = file.tell()
            yield batch

    return Passes(read)
