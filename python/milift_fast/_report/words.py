"""An assessment in plain words, and as tables of text."""

from .._results import Estimate, aligned, text_table
from .assessment import Assessment
from .earnings import Earnings

CHECKED = (
    "Columns were checked for identifiers and leaks, and the arms, unless a propensity was given, "
    "for their balance."
)
NOT_CHECKED = (
    "Features were not checked for leaks or a broken randomisation; milift fit does that, and so "
    "does mf.report when it is given X."
)


def with_interval(estimate: Estimate, scale: float = 1) -> tuple[str, str]:
    ends = sorted(scale * end for end in (estimate.low, estimate.value, estimate.high))
    low, value, high = aligned(ends, abs(scale) * estimate.se)
    return value, f"{low} to {high}"


def verdict(result: Assessment, name: str) -> str:
    """One sentence."""
    answer, who = result.verdicts[name], _who(result, name)
    if answer == "withheld":
        serious = (finding for finding in result.findings if finding.is_serious)
        about = dict.fromkeys(
            repr(found.column) if found.column else "repeated rows" for found in serious
        )
        return (
            f"No verdict on {who} until you resolve the warning about {_listed([*about], 'and')}."
        )
    if answer == "unclear":
        return f"The data can't tell whether {who} picks customers better than random targeting."
    return f"{who[0].upper()}{who[1:]} picks customers {answer} than random targeting."


def size_of_gain(result: Assessment, name: str) -> str:
    evaluation = result.evaluations[name]
    value, interval = with_interval(evaluation.over_random, 1000)
    moves = "lowers" if result.lower_is_better else "raises"
    amount = f"{value[1:]} less" if value.startswith("-") else f"{value} more"
    return (
        f"Averaged over all list sizes, its list {moves} {result.outcome!r} by {amount} than a "
        f"random list does, per 1,000 customers (95% interval of its lead: {interval})."
    )


def profit_verdict(result: Assessment, name: str) -> str:
    earnings = result.earnings[name]
    if not earnings.chosen.n_contacts:
        return "The list is empty: no contact is predicted to pay for itself within the limits."
    if result.verdict == "withheld":
        return "These profits rest on the same rows, so they may be wrong too."
    leads = {
        "contacting no one": earnings.chosen,
        "contacting everyone": earnings.over_everyone,
        "a random list of equal cost": earnings.over_random,
    }
    beaten = [rival for rival, lead in leads.items() if result._verdict_on(lead) == "better"]
    others = [rival for rival in leads if rival not in beaten]
    parts = [f"Targeting beats {_listed(beaten, 'and')}."] if beaten else []
    parts += [f"Targeting is not shown to beat {_listed(others, 'or')}."] if others else []
    return " ".join(parts)


def score_table(result: Assessment) -> list[list[str]]:
    cells = [["scores", "AUUC", "gain over random", "95% interval"]]
    for name, scored in result.evaluations.items():
        (auuc,) = aligned([scored.auuc.value], scored.over_random.se)
        cells.append([printable(name), auuc, *with_interval(scored.over_random)])
    return cells


def comparison_table(result: Assessment) -> list[list[str]]:
    cells = [["A less B", "AUUC", "95% interval", "better"]]
    for (a, b), difference in result.differences.items():
        answers = {"better": a, "worse": b, "unclear": "can't tell", "withheld": "withheld"}
        better = answers[result._verdict_on(difference)]
        cells.append([printable(f"{a} less {b}"), *with_interval(difference), printable(better)])
    return cells


def profit_table(earnings: Earnings) -> list[list[str]]:
    share = (earnings.chosen.n_contacts or 0) / earnings.chosen.n_customers
    rows = {
        f"the list ({share:.1%} contacted)": earnings.chosen,
        "everyone": earnings.everyone,
        "a random list of equal cost": earnings.random,
        "the list less everyone": earnings.over_everyone,
        "the list less the random list": earnings.over_random,
    }
    body = [[label, *with_interval(profit, 1000)] for label, profit in rows.items()]
    return [["", "profit per 1,000 customers", "95% interval"], *body]


def average_effect(result: Assessment) -> str:
    ate = next(iter(result.evaluations.values())).ate
    value, interval = with_interval(ate, -1000 if result.lower_is_better else 1000)
    return (
        f"Contacting everyone changes {result.outcome!r} by {'+' * (value[0] != '-')}{value} per "
        f"1,000 customers (95% interval {interval})."
    )


def precision(result: Assessment) -> str:
    """Empty if the rows were ranked exactly."""
    if not result._error_bounds:
        return ""
    bound = max(result._error_bounds.values())
    # Rounded up, since it is a guarantee.
    error = f"is within {1.05 * bound:.1e} of the exact one" if bound else "is still exact"
    return f"The rows were streamed, to stay within the memory limit. Each AUUC {error}."


def cautions(result: Assessment) -> list[str]:
    profits = (
        lead for money in result.earnings.values() for lead in (money.chosen, money.over_everyone)
    )
    results = [*result.evaluations.values(), *profits]
    return list(dict.fromkeys(note for figure in results for note in figure.notes))


def summary(result: Assessment) -> str:
    parts = [result.scope, average_effect(result), text_table(score_table(result))]
    if result.differences:
        parts.append(text_table(comparison_table(result)))
    if result._error_bounds:
        parts.append(precision(result))
    for name in result.evaluations:
        if earnings := result.earnings.get(name):
            parts.append(f"Profit of the list that {_who(result, name)} makes:")
            parts[-1] += f"\n{text_table(profit_table(earnings))}\n{profit_verdict(result, name)}"
        parts.append(f"{verdict(result, name)}\n{size_of_gain(result, name)}")
    return "\n\n".join(parts)


def printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _who(result: Assessment, name: str) -> str:
    return "the model" if list(result.evaluations) == ["model"] else f"the score {name!r}"


def _listed(items: list[str], word: str) -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else items[0]
