"""An assessment as text, in the order of its page."""

from .._results import text_table
from . import decision, words
from .assessment import Assessment


def summary(result: Assessment) -> str:
    parts = [result.scope]
    if result._observed:
        parts.append(" ".join(result._observed.sentences))
    if result.earnings:
        terms = decision.terms_of(result.outcome, result.lower_is_better, result._terms)
        parts.append(f"{decision.headline(result, result.leader)}\n{terms}")
    if (audience := result._audience) and audience.rule:
        parts.append(f"{decision.likeness(audience)}\n{audience.rule!r}")
    for name, earnings in result.earnings.items():
        table = text_table(decision.profit_table(earnings, result._terms))
        title = f"Profit of the list that {words.who_of(result, name)} makes:"
        parts.append(f"{title}\n{table}\n{decision.profit_verdict(result, name)}")
    parts += [words.average_effect(result), text_table(words.score_table(result))]
    if result.differences:
        parts.append(text_table(words.comparison_table(result)))
    if result._error_bounds:
        parts.append(words.precision(result))
    for name in result.evaluations:
        parts.append(f"{words.verdict(result, name)}\n{words.size_of_gain(result, name)}")
    return "\n\n".join(parts)
