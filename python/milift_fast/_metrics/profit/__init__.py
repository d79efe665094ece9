"""Who gets which action, and what a list earns: in memory, or a batch of rows at a time."""

from .arms import ListTally, profit_of_actions, shares_of
from .curve import curve_of_rows, curve_of_tally, tally_in_folds
from .gain import GainCurve, gain_curve_of
from .limit import Limit, Ranker
from .offers import Offers, of_actions
from .results import Amount, Profit, ProfitCurve, in_currency
from .tally import Money, Tally, mailing_rows, profit_of
