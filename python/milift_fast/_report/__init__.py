"""Says how good some scores are: in numbers, in words and as a page. It never sees a model."""

from .assessment import Question, Terms, assess
from .audience import described_rows
from .document import MOST_SCORES, Report, report, reported
from .earnings import Earnings, Lists
from .effect_report import EffectReport
from .observed import Observed
from .part import Part, Passes
from .rule_report import RuleReport
from .text import summary
from .words import CHECKED, NOT_CHECKED, capped
