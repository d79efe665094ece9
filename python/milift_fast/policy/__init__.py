"""Whom to contact, with which offer, and what that earns."""

from .._metrics import GainCurve, Profit, ProfitCurve
from ._choose import allocate, best_action, choose

# What `__all__` leaves out is for the plots and the report, and may change.
from ._conditions import Condition as Condition
from ._conditions import printable as printable
from ._dialects import DIALECTS as DIALECTS
from ._dialects import dialect_named as dialect_named
from ._gain import gain_curve
from ._profit import compare, mailing_profit, profit, profit_curve
from ._tree import PolicyTree
from ._tree import discreet_tree as discreet_tree

__all__ = [
    "GainCurve",
    "PolicyTree",
    "Profit",
    "ProfitCurve",
    "allocate",
    "best_action",
    "choose",
    "compare",
    "gain_curve",
    "mailing_profit",
    "profit",
    "profit_curve",
]
