"""Says how good some scores are: in numbers, in words and as a page. It never sees a model."""

from .assessment import Question, assess
from .document import MOST_SCORES, Report, report, reported
from .part import Part
from .words import CHECKED, NOT_CHECKED, summary
