"""An assessment in plain words, and as tables of text."""

import math
from collections.abc import Iterable

from .._checks import Finding
from .._results import Estimate, aligned, text_table
from .assessment import Assessment
from .earnings import Earnings

CHECKED = (
    "Columns were checked for identifiers and leaks, and the arms, unless a propensity was given, "
    "for their balance."
)
NOT_CHECKED = (
    "Features were not checked for leaks; milift fit does that, and so does mf.report when it is "
    "given X."
)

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
    "training_rows": "judge it on rows that it has not seen",
}


def with_interval(estimate: Estimate, scale: float = 1) -> tuple[str, str]:
    ends = sorted(scale * end for end in (estimate.low, estimate.value, estimate.high))
    low, value, high = aligned(ends, abs(scale) * estimate.se)
    return value, f"{low} to {high}"


def verdict(result: Assessment, name: str) -> str:
    """One sentence."""
    answer, who = result.verdicts[name], _who(result, name)
    if answer == "withheld":
        return f"No verdict on {who} until you {remedies(result.findings)}."
    if answer == "unclear":
        return f"The data can't tell whether {who} picks customers better than random targeting."
    return f"{who[0].upper()}{who[1:]} picks customers {answer} than random targeting."


def remedies(findings: Iterable[Finding]) -> str:
    serious = (found for found in findings if found.is_serious)
    each = (
        _REMEDIES.get(found.kind, "resolve the warning").format(column=repr(found.column))
        for found in serious
    )
    return _listed([*dict.fromkeys(each)], "and")


def size_of_gain(result: Assessment, name: str) -> str:
    evaluation = result.evaluations[name]
    value, interval = with_interval(evaluation.over_random, 1000)
    moves = "lowers" if result.lower_is_better else "raises"
    amount = f"{value[1:]} less" if value.startswith("-") else f"{value} more"
    return (
        f"Averaged over all list sizes, its list {moves} {result.outcome!r} by {amount} than a "
        f"random list does, per 1,000 customers (95% interval of its lead: {interval})."
    ) + _rows_needed(result, name)


def _rows_needed(result: Assessment, name: str) -> str:
    gain, n_rows = (evaluation := result.evaluations[name]).over_random, evaluation.rows_needed()
    if result.verdicts[name] != "unclear" or not gain.low <= 0 <= gain.high or n_rows == math.inf:
        return ""
    rounded = round(n_rows, 2 - len(str(n_rows)))
    return (
        " To tell a lead of that size from 0, four times in five, takes about "
        f"{rounded:,} scored rows."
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
    answers = {rival: result._verdict_on(lead) for rival, lead in leads.items()}
    parts = []
    if earnings.chosen.high < 0:
        parts.append("The list loses money.")
        del answers["contacting no one"]
    for answer, verb, word in (
        ("better", "beats", "and"),
        ("worse", "earns less than", "and"),
        ("unclear", "is not shown to beat", "or"),
    ):
        if rivals := [rival for rival, own in answers.items() if own == answer]:
            parts.append(f"Targeting {verb} {_listed(rivals, word)}.")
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
    found = [note for figure in result.evaluations.values() for note in figure.notes]
    for name, money in result.earnings.items():
        whose = f"the list of {name!r}" if result.differences else "the list"
        figures = {
            f"the profit of {whose}": money.chosen,
            f"{whose} less everyone": money.over_everyone,
        }
        found += [
            f"for {title}, {note}"
            for title, own in figures.items()
            for note in own.notes
            if note not in found
        ]
    return list(dict.fromkeys(found))


def summary(result: Assessment) -> str:
    parts = [result.scope, average_effect(result), text_table(score_table(result))]
    if result.differences:
        parts.append(text_table(comparison_table(result)))
    if result._observed:
        parts.insert(1, " ".join(result._observed.sentences))
    if result._error_bounds:
        parts.append(precision(result))
    for name in result.evaluations:
        if earnings := result.earnings.get(name):
            parts.append(f"Profit of the list that {_who(result, name)} makes:")
            parts[-1] += f"\n{text_table(profit_table(earnings))}\n{profit_verdict(result, name)}"
        parts.append(f"{verdict(result, name)}\n{size_of_gain(result, name)}")
    return "\n\n".join(parts)


def capped(n_rows: int, cap: float) -> str:
    return (
        f"amounts are capped at {cap:,.10g}, which changes {n_rows:,}; every figure is of "
        "capped amounts"
    )


def printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _who(result: Assessment, name: str) -> str:
    return "the model" if list(result.evaluations) == ["model"] else f"the score {name!r}"


def _listed(items: list[str], word: str) -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else items[0]
