"""Measures scores, and says what was found as one `Report` of sections. It never sees a model."""

from .assessment import Question, assess
from .audience import described_rows
from .campaign import Campaign, campaign_report
from .doses import dose_report
from .earnings import Earnings, Lists
from .effect import effect_report
from .evaluation import cautions, evaluation_report
from .observed import Observed
from .part import Ledger, Part, Passes
from .ranking import AverageEffects
from .report import Background, Note, Report
from .rule import rule_report
from .sections import Paragraph, Section
from .terms import Terms
