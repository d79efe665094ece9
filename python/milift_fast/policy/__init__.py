"""Whom to contact, and what that earns."""

from ._choose import best_action, choose
from ._curve import profit_curve
from ._profit import compare, mailing_profit, profit
from ._results import Profit, ProfitCurve

__all__ = [
    "Profit",
    "ProfitCurve",
    "best_action",
    "choose",
    "compare",
    "mailing_profit",
    "profit",
    "profit_curve",
]
