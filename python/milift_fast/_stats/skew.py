"""A small arm often misses its own tail, so its error is too small just when its mean is off."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._results import Floats

_MIN_REACH = 4.0
_MIN_SHARE_OF_VARIANCE = 0.1


def skew_surplus(variances: Floats, effective_rows: Sequence[float] | Floats, reach: float) -> Any:
    """What a variance gains if both arms' rows are taken to vary alike, or 0 if it would lose.

    It applies only if one more row as extreme as the most extreme seen, `reach` standard deviations
    out, would add a tenth to the smaller arm's variance. `variances` has the arms on its last axis.
    """
    control, treated = effective_rows
    smaller = min(control, treated)
    reach = min(reach, (control + treated) ** 0.5)  # beyond which only weights can take it
    if reach < _MIN_REACH or not 0 < _MIN_SHARE_OF_VARIANCE * smaller < reach**2:
        return 0.0
    pooled = variances[..., 0] * control / treated + variances[..., 1] * treated / control
    return np.maximum(pooled - variances.sum(-1), 0)
