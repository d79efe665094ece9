"""Who gets which action, and what a list earns: in memory, or a batch of rows at a time."""

from .curve import curve_of_rows, curve_of_tally, tally_in_folds
from .gain import GainCurve, gain_curve_of
from .limit import Limit, Ranker
from .lists import (
    average_effects,
    centred,
    effects_of_tally,
    mailing_rows,
    mean_outcome,
    profit_of,
    profit_of_actions,
    profit_of_batches,
    profit_of_tally,
    shares_of,
    tallies_by_segment,
)
from .measuring import Measured, Measurer
from .offers import Money, Offers, of_actions
from .programme import Choice
from .results import Amount, Profit, ProfitCurve, in_currency
from .tally import Tally
