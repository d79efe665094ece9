"""The report on a short rule, beside the model's list."""

from .._metrics import Profit
from ..policy import PolicyTree
from .earnings import Earnings
from .observed import Observed, observed_section
from .profits import per_thousand, profit_figures, single_arms, table_of_profits, tiles_of_list
from .report import Background, Report
from .sections import Block, Cells, Figure, Leaves, Paragraph, Picture, Section
from .terms import Terms
from .verdicts import Judgement, judged, withheld
from .wording import percent

_METHOD = (
    "The rule and the model were both fitted on the training rows, and are judged on the others. "
    "An interval holds the true value in about 19 of 20 such experiments."
)


def rule_report(
    tree: PolicyTree,
    background: Background,
    *,
    of_rule: Earnings,
    of_model: Earnings,
    lead: Profit,
    terms: Terms,
    lower_is_better: bool,
    observed: Observed | None,
    dialect: str | None,
) -> Report:
    """`lead` is the rule's profit less the model's."""
    answer = judged(lead, background.findings)
    if answer.verdict == "withheld":
        headline = withheld("the rule", background.findings)
    elif not (lead.se or lead.value) and of_rule.shares == of_model.shares:
        headline = "The rule picks the same customers as the model."
    else:
        headline = f"{_comparison(answer)}: its lead is {per_thousand(lead, terms)}."
    prices = terms.described(background.outcome, lower_is_better)
    opening: list[Block] = [Paragraph(headline, "headline"), Paragraph(prices)]
    if answer.verdict != "withheld" and of_rule.chosen.n_contacts:
        opening.insert(1, tiles_of_list(of_rule, terms, "Rule's profit"))
    shown = [
        Picture("tree", tree, "The rule as a tree"),
        Leaves(tree),
        Paragraph(_reach(of_rule, terms)),
    ]
    sql = Paragraph(tree.to_sql(labels=True, dialect=dialect), "code", page_only=True)
    table = table_of_profits(
        {
            f"the rule ({sum(of_rule.shares):.1%} contacted)": of_rule.chosen,
            f"the model's list ({sum(of_model.shares):.1%} contacted)": of_model.chosen,
            **single_arms(of_rule, terms),
            "the rule less the model's list": lead,
        }
    )
    earnings = {"rule": of_rule, "model": of_model}
    profits = {name: each.to_dict() for name, each in earnings.items()}
    data = {
        "profit_per_customer": profits | {"rule_less_model": lead.to_dict()},
        "offers": {name: each.offers_to_dict() for name, each in earnings.items()},
    }
    figures = [*profit_figures(earnings), Figure("rule", "profit_over_model", lead)]
    return Report(
        title="Targeting rule",
        background=background,
        sections=[
            Section("", opening),
            observed_section(observed),
            Section("The rule", shown, tree.to_dict() | {"sql": tree.to_sql(dialect=dialect)}),
            Section("What it earns", [Cells(table)], data, figures),
            Section("Its SQL", [sql], is_open=False),
        ],
        method=_METHOD,
        verdict=answer.verdict,
        earnings=earnings,
    )


def _comparison(answer: Judgement) -> str:
    if answer.leaning == "unclear":
        return "The data can't tell the rule from the model's list"
    claim = f"{'more' if answer.leaning == 'better' else 'less'} than the model's list"
    if answer.doubt:
        return f"The rule seems to earn {claim}, {answer.doubt}"
    return f"The rule earns {claim}"


def _reach(of_rule: Earnings, terms: Terms) -> str:
    text = f"The rule contacts {percent(sum(of_rule.shares))} of customers."
    if not terms.limit or terms.limit.total is None:
        return text
    return (
        f"{text} It was chosen to fit the limit on the training rows, but its SQL has no cap: it "
        "contacts about that share of any table like this one, however large."
    )
