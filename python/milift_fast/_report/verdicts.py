"""From an interval and the checks' findings to an answer."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from .._checks import Finding
from .._results import Estimate
from .._stats import LEVEL, margin
from .wording import listed

Verdict = Literal["better", "worse", "unclear", "withheld"]

# Few responders or groups make an interval's own level inexact, so a verdict asks for more.
_THIN_LEVEL = 0.99

# What gives a verdict back, by the kind of the serious finding.
_REMEDIES = {
    "leak": "leave out {column}",
    "groups": "run it again with {column} as the group",
    "repeated_rows": "drop the repeated rows, or name their group",
    "randomisation": (
        "give the chance of treatment behind {column}, or treat the data as observational"
    ),
    "uneven_shares": (
        "name {column} as the strata, or say that it was recorded after the campaign"
    ),
    "assignment": "say whether {column} is the randomised arm",
    "dominant_rows": "correct or cap the rows that decide the result",
    "overlap": "keep only rows that could have been in either arm",
    "baseline": "use a baseline from before the campaign",
    "missing_outcomes": "account for the missing {column}",
    "sample_ratio": "account for the rows that an arm lacks",
    "training_rows": "judge it on rows that it has not seen",
}


class Judgement(NamedTuple):
    """A verdict, and what a sentence needs so as not to contradict the interval beside it.

    Attributes:
        leaning: What the 95% interval says by itself.
        doubt: Why the verdict is unclear although that interval leans; otherwise empty.
    """

    verdict: Verdict
    leaning: Verdict
    doubt: str = ""


def judged(lead: Estimate, findings: Iterable[Finding] = (), tries: int = 1) -> Judgement:
    """Whether a lead is above or below 0, allowing for thin evidence and for this many tries."""
    leaning: Verdict = "better" if lead.low > 0 else "worse" if lead.high < 0 else "unclear"
    if any(finding.is_serious for finding in findings):
        return Judgement("withheld", leaning)
    level = level_for(tries, _THIN_LEVEL if lead.notes else LEVEL)
    if leaning == "unclear" or abs(lead.value) > margin(lead.cautious_se, level, lead.dof):
        return Judgement(leaning, leaning)
    reasons = [f"{tries} comparisons"] if tries > 1 else []
    if lead.notes or not reasons:
        reasons.append(
            "so few responders" if lead.dof == math.inf else "so few responders or groups"
        )
    return Judgement("unclear", leaning, f"but that could be luck, given {listed(reasons, 'and')}")


def level_for(tries: int, level: float = LEVEL) -> float:
    """The level of each of several intervals that are to hold together (Bonferroni)."""
    return 1 - (1 - level) / tries


def withheld(subject: str, findings: Iterable[Finding]) -> str:
    """The sentence that says what would bring the verdict back."""
    remedies = dict.fromkeys(
        _REMEDIES.get(finding.kind, "resolve the warning").format(column=repr(finding.column))
        for finding in findings
        if finding.is_serious
    )
    return f"No verdict on {subject} until you {listed(list(remedies), 'and')}."
