"""From an interval and the checks' findings to an answer."""

from collections.abc import Iterable
from typing import Literal

from .._checks import Finding
from .._results import Estimate
from .wording import listed

Verdict = Literal["better", "worse", "unclear", "withheld"]

# What gives a verdict back, by the kind of the serious finding.
_REMEDIES = {
    "leak": "leave out {column}",
    "groups": "run it again with {column} as the group",
    "repeated_rows": "drop the repeated rows, or name their group",
    "randomisation": (
        "give the chance of treatment behind {column}, or treat the data as observational"
    ),
    "uneven_shares": "give the chance of treatment for each {column}",
    "dominant_rows": "correct or cap the rows that decide the result",
    "overlap": "keep only rows that could have been in either arm",
    "baseline": "use a baseline from before the campaign",
    "missing_outcomes": "account for the missing {column}",
    "training_rows": "judge it on rows that it has not seen",
}


def verdict_on(lead: Estimate, findings: Iterable[Finding]) -> Verdict:
    """Whether a lead is above or below 0. An interval with notes is not to be trusted."""
    if any(finding.is_serious for finding in findings):
        return "withheld"
    if lead.notes or lead.low <= 0 <= lead.high:
        return "unclear"
    return "better" if lead.low > 0 else "worse"


def withheld(subject: str, findings: Iterable[Finding]) -> str:
    """The sentence that says what would bring the verdict back."""
    remedies = dict.fromkeys(
        _REMEDIES.get(finding.kind, "resolve the warning").format(column=repr(finding.column))
        for finding in findings
        if finding.is_serious
    )
    return f"No verdict on {subject} until you {listed(list(remedies), 'and')}."
