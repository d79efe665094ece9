"""From influences to standard errors and intervals, and whether those can be trusted."""

from .cuts import Cuts, local_slopes
from .dominance import dominant_rows
from .errors import Errors, variance_of_sums
from .groups import GroupErrors, leverage_factor
from .influences import RowErrors, variance
from .intervals import LEVEL, band, estimate, margin, p_value, rescaled
from .planning import PlannedTest, design_effect
from .round_cuts import SECONDS, cut_between
from .support import MIN_AMOUNTS, MIN_RESPONDERS, Support, arm_weight, effective_count, per_copy
