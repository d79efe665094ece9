"""Ranking metrics; the package's top level exports them."""

from .arms import importance_of, mean_auuc, scored_pair, scored_pairs
from .exact import (
    auuc,
    compare,
    evaluate,
    qini,
    qini_curve,
    uplift_at_k,
    uplift_by_quantile,
    uplift_curve,
)
from .results import curve_of, difference_of, evaluation_of, quantile_table_of
from .source import ScoredRows, Source, Streamed, measured
from .stream import StreamingAUUC
