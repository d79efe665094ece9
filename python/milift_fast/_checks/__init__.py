"""What an analyst should know of an experiment before trusting a result from it."""

from .._data import holds_contact_details, identifies_people, is_named_for_people
from .accepting import accepted_kinds, refuse_leaks, require_accepted
from .context import Context
from .design import (
    arm_findings,
    baseline_findings,
    dominance_findings,
    dominant_value_findings,
    missing_outcome_findings,
    refuse_leaked_money,
)
from .drift import DRIFT_ROWS, drift_findings
from .experiment import (
    design_findings,
    experiment_findings,
    feature_findings,
)
from .finding import OBSERVED, UNUSABLE, Finding, Findings
from .leaks import Target
from .names import Names
from .randomisation import telling_columns
from .ratios import ratio_findings
from .restated import refuse_restated
from .sampling import CHECKED_MONEY_ROWS, checked_rows, is_sampled, sampled_rows
from .screening import (
    as_adjusted,
    as_group,
    is_confounded,
    left_out,
    most_repeated,
    people_in,
    require_columns,
    screened,
    with_people_as_groups,
)
