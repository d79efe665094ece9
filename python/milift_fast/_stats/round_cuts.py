"""Cuts that read well, and that quote no customer's exact value."""

import math
from decimal import Decimal

import numpy as np

SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


def cut_between(low: float, high: float, kind: str, is_single: bool = False) -> float:
    """Returns the roundest value of a condition that holds for `low`, and not for `high`."""
    if kind == "dates":
        last = np.datetime64(round(high * 1e6), "us")
        starts = (last.astype(f"M8[{unit}]") for unit in ("Y", "M", "D", "h", "m", "s"))
        seconds = (
            float((start - np.datetime64(0, "s")) / np.timedelta64(1, "s")) for start in starts
        )
        return next((start for start in seconds if start > low), high)
    if kind == "durations":
        rounded = (_roundest(low / unit, high / unit, False) * unit for unit in SECONDS.values())
        cuts = zip(rounded, SECONDS.values(), strict=True)
        whole = (cut for cut, unit in cuts if cut % unit == 0 and low <= cut < high)
        return next(whole, _roundest(low, high, False))
    return _roundest(low, high, is_single)


def _roundest(low: float, high: float, is_single: bool) -> float:
    """Returns the shortest decimal in [low, high), even in float32 if `is_single`."""
    if low == -math.inf:
        low = 0.0 if high > 0 else 2 * high - 1
    exact = Decimal(repr(low))
    size = max(abs(low), abs(high) if high < math.inf else 0) or 1
    first = math.floor(math.log10(size)) + 1
    for power in range(first, first - 18, -1):
        cut = float(math.ceil(exact.scaleb(-power)) * Decimal(10) ** power)
        if not low <= cut < high:
            continue
        rounds_up_to_high = is_single and cut > low and np.float32(min(cut, 3e38)) >= high
        if not rounds_up_to_high:
            return cut
    return low
