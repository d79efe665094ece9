"""Plots. Each takes `ax=` and returns the axes that it drew on."""

# What `__all__` leaves out is for the report's own pictures, and may change.
from ._axes import add_legend as add_legend
from ._axes import drawable as drawable
from ._axes import label_rows as label_rows
from ._axes import labelled_axes as labelled_axes
from ._decisions import profit_curve, reliability
from ._effects import balance, dose_response, overlap, segments, toc
from ._features import contributions, dependence, importance
from ._policies import gain_curve, policy_tree
from ._ranking import curves, qini_curve, quantile_table, uplift_by_quantile, uplift_curve
from ._training import history

__all__ = [
    "balance",
    "contributions",
    "curves",
    "dependence",
    "dose_response",
    "gain_curve",
    "history",
    "importance",
    "overlap",
    "policy_tree",
    "profit_curve",
    "qini_curve",
    "quantile_table",
    "reliability",
    "segments",
    "toc",
    "uplift_by_quantile",
    "uplift_curve",
]
