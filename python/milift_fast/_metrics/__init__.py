"""Ranking metrics; the package's top level exports them."""

from ._exact import (
    auuc,
    compare,
    evaluate,
    qini,
    qini_curve,
    uplift_at_k,
    uplift_by_quantile,
    uplift_curve,
)
from ._stream import StreamingAUUC

__all__ = [
    "StreamingAUUC",
    "auuc",
    "compare",
    "evaluate",
    "qini",
    "qini_curve",
    "uplift_at_k",
    "uplift_by_quantile",
    "uplift_curve",
]
