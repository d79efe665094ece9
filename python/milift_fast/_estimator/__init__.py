"""From a raw table to a fitted uplift model."""

from .estimator import UpliftEstimator

__all__ = ["UpliftEstimator"]
