"""What the core's metrics read: scored rows, or a stream's bins."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from numpy.typing import ArrayLike

from .. import _core, _inputs
from .._inputs import Array, Rows, WeightKind

ScoredRows = tuple[Array, Rows]
Source = ScoredRows | _core.Stream

_Options = ParamSpec("_Options")
_Result = TypeVar("_Result")


def scored_rows(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
) -> ScoredRows:
    (scores,), rows = _inputs.experiment(
        {"uplift": uplift}, y_true, treatment, sample_weight, propensity, weight_kind
    )
    return scores, rows


def measure(
    metric: Callable[Concatenate[Source, _Options], tuple[_Result, list[int]]],
    source: Source,
    *args: _Options.args,
    **kwargs: _Options.kwargs,
) -> _Result:
    result, tag_counts = metric(source, *args, **kwargs)
    _inputs.warn_if_swapped(tag_counts)
    return result
