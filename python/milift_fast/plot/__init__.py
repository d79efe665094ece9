"""Plots. Each takes `ax=` and returns the axes that it drew on."""

from ._features import importance
from ._ranking import curves, qini_curve, quantile_table, uplift_by_quantile, uplift_curve
from ._training import history

__all__ = [
    "curves",
    "history",
    "importance",
    "qini_curve",
    "quantile_table",
    "uplift_by_quantile",
    "uplift_curve",
]
