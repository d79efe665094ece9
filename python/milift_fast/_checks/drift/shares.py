"""Whether the share of some rows has changed."""

import math
from typing import NamedTuple

STANDARD_ERRORS = 5.0
# The smallest changes that count, as shares of the rows.
MIN_SHIFT = 0.2
MIN_VANISHED = 0.02


class Change(NamedTuple):
    """`is_broken` if it looks like a fault of the export, and not like other customers."""

    words: str
    is_broken: bool = False


def shares_differ(
    before: float, n_before: float, now: float, n_now: float, *, min_gap: float
) -> bool:
    """Whether two shares differ clearly."""
    is_clear = errors_between(before, n_before, now, n_now) > STANDARD_ERRORS + 1
    return abs(before - now) > min_gap and is_clear


def errors_between(before: float, n_before: float, now: float, n_now: float) -> float:
    """The gap in standard errors. On the arcsine scale, noise depends only on the rows."""
    first, second = (math.asin(min(max(share, 0), 1) ** 0.5) for share in (before, now))
    return 2 * abs(first - second) / math.sqrt(1 / n_before + 1 / n_now)
