"""Says how good some scores are: in numbers, in words and as a page. It never sees a model."""

from .assessment import Question, assess
from .document import MOST_SCORES, Report, report, reported
from .effect_report import EffectReport
from .observed import Observed
from .part import Part, Passes
from .words import CHECKED, NOT_CHECKED, capped, summary
