"""What `milift rule` says."""

from typing import Any, NamedTuple

from .._checks import Findings
from .._metrics import Profit
from .._results import text_table
from ..policy import PolicyTree
from . import decision, words
from .assessment import Terms
from .earnings import Earnings
from .observed import Observed


class RuleReport(NamedTuple):
    outcome: str
    lower_is_better: bool
    terms: Terms
    tree: PolicyTree
    rule: Earnings
    model: Earnings
    over_model: Profit
    scope: str
    observed: Observed | None
    findings: Findings
    notes: list[str]

    @property
    def headline(self) -> str:
        if any(finding.is_serious for finding in self.findings):
            return f"No verdict on the rule until you {words.remedies(self.findings)}."
        lead = self.over_model
        if not lead.se:
            return "The rule picks the same customers as the model."
        if lead.notes or lead.low <= 0 <= lead.high:
            answer = "The data can't tell the rule from the model's list"
        else:
            answer = f"The rule earns {'more' if lead.low > 0 else 'less'} than the model's list"
        return f"{answer}: its lead is {decision.per_thousand(lead, self.terms)}."

    @property
    def prices(self) -> str:
        return decision.terms_of(self.outcome, self.lower_is_better, self.terms)

    @property
    def table(self) -> list[list[str]]:
        return decision.table_of_profits(
            {
                f"the rule ({sum(self.rule.shares):.1%} contacted)": self.rule.chosen,
                f"the model's list ({sum(self.model.shares):.1%} contacted)": self.model.chosen,
                **decision.single_arms(self.rule, self.terms),
                "the rule less the model's list": self.over_model,
            }
        )

    def summary(self) -> str:
        assumed = [" ".join(self.observed.sentences)] if self.observed else []
        figures = f"{self.prices}\n{text_table(self.table)}"
        return "\n\n".join([repr(self.tree), self.scope, *assumed, figures, self.headline])

    def to_dict(self) -> dict[str, Any]:
        profits = {"rule": self.rule, "model": self.model, "rule_less_model": self.over_model}
        return {
            "format": 1,
            "outcome": self.outcome,
            **self.tree.to_dict(),
            "sql": self.tree.to_sql(),
            "profit_per_customer": {name: own.to_dict() for name, own in profits.items()},  # type: ignore[attr-defined]
            "offers": {"rule": self.rule.offers_to_dict(), "model": self.model.offers_to_dict()},
            "observational": self.observed and self.observed.to_dict(),
            "findings": [finding.to_dict() for finding in self.findings],
            "scope": self.scope,
            "notes": self.notes,
        }

    def page(self) -> str:
        from .page import page  # which loads matplotlib

        return page("rule.html", self)
