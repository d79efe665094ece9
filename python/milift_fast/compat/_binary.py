"""scikit-uplift's metrics are defined for 0/1 outcomes only."""

from typing import TypeVar

import numpy as np

from .._metrics import ScoredRows, measured
from .._stats import Support

_Result = TypeVar("_Result")


def of_binary(
    source: ScoredRows, answer: tuple[_Result, tuple[list[int], list[float], bool, float]]
) -> tuple[_Result, Support]:
    """The result and support in the core's answer about `source`, whose outcomes must be 0/1."""
    result, support = measured(answer)
    if not support.binary:
        outcome = source[1].outcome
        row = int(np.argmax((outcome != 0) & (outcome != 1)))
        raise ValueError(
            f"y_true is {outcome[row]} at row {row}, but scikit-uplift's metrics take only 0 and "
            "1; for amounts use milift_fast.auuc, qini or uplift_by_quantile"
        )
    return result, support
