"""Plots. Each takes `ax=` and returns the axes that it drew on."""

from ._decisions import profit_curve, reliability
from ._features import importance
from ._ranking import curves, qini_curve, quantile_table, uplift_by_quantile, uplift_curve
from ._training import history

__all__ = [
    "curves",
    "history",
    "importance",
    "profit_curve",
    "qini_curve",
    "quantile_table",
    "reliability",
    "uplift_by_quantile",
    "uplift_curve",
]
