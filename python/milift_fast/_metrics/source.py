"""What the core's metrics read: scored rows, or a stream's bins."""

from typing import TypeVar

from .. import _core
from .._data import Rows, warn_if_swapped
from .._inference import Support
from .._inputs import Array

ScoredRows = tuple[Array, Rows]
Source = ScoredRows | _core.Stream

_Result = TypeVar("_Result")


def measured(
    answer: tuple[_Result, tuple[list[int], list[float], bool]],
) -> tuple[_Result, Support]:
    """Takes in an answer of the core, and warns if its arguments look swapped."""
    support = Support(*answer[1])
    warn_if_swapped(support.rows)
    return answer[0], support
