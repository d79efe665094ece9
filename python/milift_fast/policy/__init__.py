"""Whom to contact, and what that earns."""

from .._profit import Profit, ProfitCurve
from ._choose import best_action, choose
from ._profit import compare, mailing_profit, profit, profit_curve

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
