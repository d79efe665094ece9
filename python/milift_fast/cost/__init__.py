"""Decisions for a mailing with no control group, after Zadrozny and Elkan (2001)."""

from ._direct import DirectDecision
from ._findings import column_findings as column_findings
from ._heckman import HeckmanRegressor
from ._metacost import MetaCost
from ._probability import BinnedNaiveBayes, CurtailedTree, ProbabilityAverage, SmoothedTree
from ._responses import Responses as Responses
from ._responses import assumption as assumption

__all__ = [
    "BinnedNaiveBayes",
    "CurtailedTree",
    "DirectDecision",
    "HeckmanRegressor",
    "MetaCost",
    "ProbabilityAverage",
    "SmoothedTree",
]
