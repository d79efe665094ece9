"""What `milift effect` says."""

from typing import TYPE_CHECKING, Any, NamedTuple

from .._checks import Findings
from .._results import Estimate, text_table
from . import words
from .observed import Observed

if TYPE_CHECKING:
    from ..effects import EffectTable


class EffectReport(NamedTuple):
    outcome: str
    scope: str
    effects: dict[Any, Estimate]  # by treated arm
    segments: dict[Any, list["EffectTable"]]
    observed: Observed | None
    findings: Findings
    notes: list[str]

    def verdict(self, arm: Any) -> str:
        who = "the treatment" if len(self.effects) == 1 else repr(arm)
        if any(finding.is_serious for finding in self.findings):
            return f"No verdict on {who} until you {words.remedies(self.findings)}."
        effect = self.effects[arm]
        if effect.notes or effect.low <= 0 <= effect.high:
            return f"The data can't tell whether {who} changes {self.outcome!r}."
        moves = "raises" if effect.low > 0 else "lowers"
        given = ", if the features hold every confounder" if self.observed else ""
        return f"{who[0].upper()}{who[1:]} {moves} {self.outcome!r}{given}."

    def size(self, arm: Any) -> str:
        effect = self.effects[arm]
        (value, interval), error = words.with_interval(effect, 1), effect.table_cells()[1][1]
        return (
            f"Its average effect is {value} per row (95% interval {interval}; standard "
            f"error {error})."
        )

    def summary(self) -> str:
        parts = [self.scope, *([" ".join(self.observed.sentences)] if self.observed else [])]
        for arm in self.effects:
            parts.append(f"{self.verdict(arm)}\n{self.size(arm)}")
            parts += [text_table(table.table_cells()) for table in self.segments[arm]]
        return "\n\n".join(parts)

    def to_dict(self) -> dict[str, Any]:
        arms = [
            {
                "arm": arm,
                "ate": effect.to_dict(),
                "segments": [own.to_dict() for own in self.segments[arm]],
            }
            for arm, effect in self.effects.items()
        ]
        return {
            "format": 1,
            "outcome": self.outcome,
            "effects": arms,
            "observational": self.observed and self.observed.to_dict(),
            "findings": [finding.to_dict() for finding in self.findings],
            "scope": self.scope,
            "notes": self.notes,
        }

    def page(self) -> str:
        from .page import page  # which loads matplotlib

        return page("effect.html", self)
