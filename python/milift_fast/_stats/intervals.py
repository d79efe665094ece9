"""From a standard error to an interval and a p-value: normal, or Student's with `dof`."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any, TypeVar

from .._results import Estimate

LEVEL = 0.95

_Figure = TypeVar("_Figure", bound=Estimate)


def margin(se: Any, level: float, dof: float = math.inf) -> Any:
    """Returns half the width of the interval."""
    if dof == math.inf:
        return -NormalDist().inv_cdf((1 - level) / 2) * se
    from scipy.special import stdtrit

    return -float(stdtrit(dof, (1 - level) / 2)) * se


def band(value: Any, se: Any, level: float, dof: float = math.inf) -> tuple[Any, Any]:
    reach = margin(se, level, dof)
    return value - reach, value + reach


def p_value(value: float, se: float, dof: float = math.inf) -> float:
    """Returns the two-sided p-value against 0."""
    if not se:
        return float(value == 0)
    if dof == math.inf:
        return math.erfc(abs(value) / se / math.sqrt(2))
    from scipy.special import stdtr

    return 2 * float(stdtr(dof, -abs(value) / se))


def estimate(
    value: float, se: float, level: float, notes: tuple[str, ...] = (), dof: float = math.inf
) -> Estimate:
    value, se = float(value), float(se)
    low, high = band(value, se, level, dof)
    return Estimate(value, se, low, high, p_value(value, se, dof), level, notes, _dof=dof)


def rescaled(given: _Figure, factor: float) -> _Figure:
    """Returns the same figure, with a standard error `factor` times as large."""
    wider = estimate(given.value, given.se * factor, given.level, given.notes, given.dof)
    return replace(given, **vars(replace(wider, _cautious_se=given.cautious_se * factor)))
