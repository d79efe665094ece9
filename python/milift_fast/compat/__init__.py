"""scikit-uplift's `metrics`, under the same names, arguments and return shapes.

Replace `from sklift.metrics import ...` with `from milift_fast.compat import ...`.
"""

from ._curves import (
    perfect_qini_curve,
    perfect_uplift_curve,
    qini_auc_score,
    qini_curve,
    treatment_balance_curve,
    uplift_auc_score,
    uplift_curve,
)
from ._percentiles import (
    average_squared_deviation,
    response_rate_by_percentile,
    uplift_at_k,
    uplift_by_percentile,
    weighted_average_uplift,
)
from ._scorer import make_uplift_scorer

__all__ = [
    "average_squared_deviation",
    "make_uplift_scorer",
    "perfect_qini_curve",
    "perfect_uplift_curve",
    "qini_auc_score",
    "qini_curve",
    "response_rate_by_percentile",
    "treatment_balance_curve",
    "uplift_at_k",
    "uplift_auc_score",
    "uplift_by_percentile",
    "uplift_curve",
    "weighted_average_uplift",
]
