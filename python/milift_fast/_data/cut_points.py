"""Round stand-ins for a column's quantiles, so that a model holds no customer's own value."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from .._inputs import Array
from .column import MIN_ROWS_TO_SHOW, NumberKind

_SMALLEST_SHARE_OF_A_TIE = 0.01
_LONG_NUMBER = 1e8  # which may be a phone's or an account's, however many rows repeat it
_MIN_NEIGHBOURS = MIN_ROWS_TO_SHOW // 2
_FINEST_SHARE = 1 / 128
_DAY = 86_400


def rounded_cut_points(ordered: Array, distinct: Array, values: Array, kind: NumberKind) -> Array:
    """The sorted `values`, of which only those that many rows share stay exact.

    Each other one loses the digits that tell it from its neighbours among the `distinct` values
    of the `ordered` column. The highest is rounded up and the rest down, so that all rows still
    lie between the first and the last.
    """
    n_tied = ordered.searchsorted(values, "right") - ordered.searchsorted(values)
    is_shared = n_tied >= max(MIN_ROWS_TO_SHOW, _SMALLEST_SHARE_OF_A_TIE * len(ordered))
    if kind == "numbers":
        is_shared &= np.abs(values) < _LONG_NUMBER
    reach = max(_MIN_NEIGHBOURS, int(len(distinct) * _FINEST_SHARE))
    places = distinct.searchsorted(values)
    lower = distinct[np.maximum(places - reach, 0)].tolist()
    upper = distinct[np.minimum(places + reach, len(distinct) - 1)].tolist()
    points = values.astype(np.float64)
    for place in np.flatnonzero(~is_shared):
        value = float(values[place])
        gaps = [gap for gap in (value - lower[place], upper[place] - value) if gap > 0]
        step = _step(value, min(gaps, default=math.inf), kind)
        is_highest = value == distinct[-1] and len(distinct) > 1
        # A float32 prints as the decimal that it stands for.
        steps = Decimal(str(values[place])) / step
        rounded = steps.to_integral_value(ROUND_CEILING if is_highest else ROUND_FLOOR)
        is_extreme = is_highest or value == distinct[0]
        if rounded == steps and value and is_extreme and len(distinct) > MIN_ROWS_TO_SHOW:
            rounded += 1 if is_highest else -1
        points[place] = float(rounded * step)
    limits = np.finfo(ordered.dtype)
    return np.unique(points.clip(limits.min, limits.max).astype(ordered.dtype))


def _step(value: float, gap: float, kind: NumberKind) -> Decimal:
    """The largest power of ten within the gap that leaves the value a digit. Times count days."""
    size = min(gap, abs(value) or 1.0)
    unit = _DAY if kind != "numbers" and size >= _DAY else 1
    return unit * Decimal(10) ** math.floor(math.log10(size / unit))
