"""Whom a limit lets in, and what a list earns: in memory, or a batch of rows at a time."""

from .curve import curve_of_rows, curve_of_tally, tally_in_folds
from .limit import Limit, Ranker, pays, ranked_in_memory
from .results import Amount, Profit, ProfitCurve
from .tally import Money, Tally, mailing_rows, profit_of
