"""Every interval is made here. A row's influence is what it adds to an estimate's error.

The core's metrics sum their squared influences as they walk, and enter with a standard error.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from .._results import Estimate, Floats

LEVEL = 0.95


def variance(influences: Floats) -> float:
    """Of an estimate from independent rows. The variances of its batches of rows add up."""
    return float(np.square(influences).sum())


def variance_of_sums(factors: Floats, products: Floats) -> Any:
    """The same, where a row's influence is `factors @ columns`.

    `products` sums the rows' outer products of those columns. Leading axes are kept.
    """
    return np.einsum("...i,...ij,...j->...", factors, products, factors).clip(0)


def margin(se: Any, level: float) -> Any:
    return -NormalDist().inv_cdf((1 - level) / 2) * se


def band(value: Any, se: Any, level: float) -> tuple[Any, Any]:
    reach = margin(se, level)
    return value - reach, value + reach


def estimate(value: float, se: float, level: float, notes: tuple[str, ...] = ()) -> Estimate:
    p_value = math.erfc(abs(value) / se / math.sqrt(2)) if se else float(value == 0)
    return Estimate(value, se, *band(value, se, level), p_value, level, notes)
