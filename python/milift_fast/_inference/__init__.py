"""From influences to standard errors and intervals, and whether those can be trusted."""

from .intervals import LEVEL, band, estimate, margin, variance, variance_of_sums
from .support import MIN_AMOUNTS, MIN_RESPONDERS, Support
