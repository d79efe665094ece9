"""What an analyst should know of an experiment before trusting a result from it."""

from .experiment import (
    CHECKED_MONEY_ROWS,
    Names,
    all_findings,
    arm_findings,
    check,
    checked_rows,
    experiment_findings,
    feature_findings,
    is_sampled,
    money_findings,
    warn_of_findings,
)
from .finding import UNUSABLE, Finding, Findings
from .leaks import Target
from .restated import refuse_restated
