"""Ranking metrics, the stream and profit."""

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
from .profit import (
    Amount,
    Choice,
    GainCurve,
    Limit,
    Measured,
    Measurer,
    Money,
    Offers,
    Profit,
    ProfitCurve,
    Ranker,
    Tally,
    average_effects,
    centred,
    curve_of_rows,
    curve_of_tally,
    effects_of_tally,
    gain_curve_of,
    in_currency,
    mailing_rows,
    mean_outcome,
    of_actions,
    profit_of,
    profit_of_actions,
    profit_of_batches,
    profit_of_tally,
    shares_of,
    tallies_by_segment,
    tally_in_folds,
)
from .results import curve_of, difference_of, evaluation_of, quantile_table_of
from .source import ScoredRows, Source, Streamed, measured
from .stream import StreamingAUUC
