"""Doubly robust evidence, from an experiment or from data that nobody randomised."""

from ._cross_evaluate import CrossEvaluation as CrossEvaluation
from ._cross_evaluate import cross_evaluate as cross_evaluate
from ._doses import DoseResponse
from ._doses import dose_response as dose_response
from ._effects import Effects
from ._fit import cross_fit, from_predictions

# What `__all__` leaves out is for the report and the commands, and may change.
from ._fit import cross_fitted as cross_fitted
from ._fit import from_means as from_means
from ._overlap import Overlap
from ._segments import segmenter as segmenter
from ._segments import segments_of as segments_of
from ._sensitivity import Sensitivity
from ._table import EffectTable
from ._table import table_of as table_of

__all__ = [
    "DoseResponse",
    "EffectTable",
    "Effects",
    "Overlap",
    "Sensitivity",
    "cross_fit",
    "from_predictions",
]
