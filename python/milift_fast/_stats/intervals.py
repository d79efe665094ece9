"""Every interval is made here. A row's influence is what it adds to an estimate's error.

The core's metrics sum their squared influences as they walk, and enter with each arm's variance.
"""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np

from .._results import Estimate, Floats

LEVEL = 0.95

_Figure = TypeVar("_Figure", bound=Estimate)


def variance(influences: Floats, groups: Any = None) -> float:
    """Of an estimate from independent rows, or from many independent groups."""
    if groups is not None:
        influences = np.bincount(np.unique(groups, return_inverse=True)[1], influences).astype(
            float
        )
    return float(np.square(influences).sum())


def variance_of_sums(factors: Floats, products: Floats) -> Any:
    """The same, where a row's influence is `factors @ columns`.

    `products` sums the rows' outer products of those columns. Leading axes are kept.
    """
    return np.einsum("...i,...ij,...j->...", factors, products, factors).clip(0)


def margin(se: Any, level: float, dof: float = math.inf) -> Any:
    if dof == math.inf:
        return -NormalDist().inv_cdf((1 - level) / 2) * se
    from scipy.special import stdtrit

    return -float(stdtrit(dof, (1 - level) / 2)) * se


def band(value: Any, se: Any, level: float, dof: float = math.inf) -> tuple[Any, Any]:
    reach = margin(se, level, dof)
    return value - reach, value + reach


def p_value(value: float, se: float, dof: float = math.inf) -> float:
    """Two-sided, against 0."""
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
    ends = band(value, se, level, dof)
    return Estimate(value, se, *ends, p_value(value, se, dof), level, notes, _dof=dof)


def rescaled(given: _Figure, factor: float) -> _Figure:
    """With a standard error so many times as large."""
    wider = estimate(given.value, given.se * factor, given.level, given.notes, given.dof)
    return replace(given, **vars(wider))
