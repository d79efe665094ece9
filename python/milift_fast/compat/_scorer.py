"""A scikit-learn scorer that finds each fold's treatment by its pandas index."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .. import _inputs
from ._curves import qini_auc_score, uplift_auc_score
from ._percentiles import uplift_at_k, weighted_average_uplift

if TYPE_CHECKING:
    import pandas as pd

_METRICS: dict[str, Callable[..., float]] = {
    "uplift_auc_score": uplift_auc_score,
    "qini_auc_score": qini_auc_score,
    "uplift_at_k": uplift_at_k,
    "weighted_average_uplift": weighted_average_uplift,
}


def make_uplift_scorer(metric_name: str, treatment: "pd.Series", **kwargs: Any) -> Any:
    """A scorer for cross-validation. `treatment` and `y` must be Series with one unique index."""
    import pandas as pd
    from sklearn.metrics import make_scorer

    _inputs.require_choice("metric_name", metric_name, _METRICS)
    if not isinstance(treatment, pd.Series):
        raise TypeError(f"treatment is a {type(treatment).__name__}; pass a pandas Series")
    if not treatment.index.is_unique:
        raise ValueError(
            "the index of treatment repeats; call .reset_index(drop=True) on the table"
        )
    return make_scorer(_score, metric_name=metric_name, treatment=treatment, **kwargs)


def _score(
    y_true: "pd.Series", uplift: ArrayLike, metric_name: str, treatment: "pd.Series", **kwargs: Any
) -> float:
    if not hasattr(y_true, "loc"):
        raise TypeError(f"y is a {type(y_true).__name__}; pass a Series indexed as treatment is")
    return _METRICS[metric_name](y_true, uplift, treatment.loc[y_true.index], **kwargs)
