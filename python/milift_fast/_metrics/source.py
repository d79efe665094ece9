"""What the metrics read: scored rows, or a stream's bins."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from .. import _core
from .._data import Rows, warn_if_swapped
from .._inputs import Array
from .._stats import Support

ScoredRows = tuple[Array, Rows]

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Streamed:
    """A stream whose rows can be read again, as groups and paired comparisons need."""

    stream: _core.Stream  # of the rows' net outcomes
    batches: Iterable[ScoredRows]
    like: Rows  # any one batch, to say which columns there are


Source = ScoredRows | Streamed | _core.Stream


def for_core(source: Source) -> ScoredRows | _core.Stream:
    if isinstance(source, tuple):
        return source[0], source[1].net()
    return source.stream if isinstance(source, Streamed) else source


def batches_of(source: Source) -> Iterable[ScoredRows]:
    if isinstance(source, tuple):
        return [source]
    return source.batches if isinstance(source, Streamed) else ()


def has(source: Source, column: str) -> bool:
    """Returns whether the source's rows have this field of `Rows`. A bare stream has none."""
    rows = source[1] if isinstance(source, tuple) else getattr(source, "like", None)
    return getattr(rows, column, None) is not None


def measured(
    answer: tuple[_Result, tuple[Any, ...]], source: Source | None = None
) -> tuple[_Result, Support]:
    """Returns the core's result and what it rests on, and warns if the arguments look swapped."""
    support = Support(*answer[1])
    if source and has(source, "offset"):  # which hides from the core who responded
        support = Support.of((rows for _, rows in batches_of(source)), support.reach)
    warn_if_swapped(support.rows)
    return answer[0], support
