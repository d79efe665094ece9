"""From influences to standard errors and intervals, and whether those can be trusted."""

from .cuts import Cuts, local_slopes
from .dominance import Dominant, dominant_rows
from .groups import GroupErrors
from .intervals import LEVEL, band, estimate, margin, p_value, rescaled, variance, variance_of_sums
from .skew import skew_surplus
from .support import MIN_AMOUNTS, MIN_RESPONDERS, Support
