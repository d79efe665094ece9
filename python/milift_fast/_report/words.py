"""What an assessment says of the ranking, in words and tables. Figures are per 1,000 customers."""

import math
from collections.abc import Iterable

from .._checks import Finding
from .._results import Estimate, aligned
from ..policy import printable
from .assessment import Assessment

PER = 1000  # customers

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
    "missing_outcomes": "account for the missing {column}",
    "training_rows": "judge it on rows that it has not seen",
}


def with_interval(estimate: Estimate, scale: float = PER) -> tuple[str, str]:
    ends = sorted(scale * end for end in (estimate.low, estimate.value, estimate.high))
    low, value, high = aligned(ends, abs(scale) * estimate.se)
    return value, f"{low} to {high}"


def verdict(result: Assessment, name: str) -> str:
    """One sentence."""
    answer, who = result.verdicts[name], who_of(result, name)
    if answer == "withheld":
        return f"No verdict on {who} until you {remedies(result.findings)}."
    if answer == "unclear":
        return f"The data can't tell whether {who} picks customers better than random targeting."
    each = zip(result.by_arm, result._arm_verdicts(name), strict=False)
    arms = [repr(arm) for arm, own in each if own == answer]
    whom = f" for {listed(arms, 'and')}" if arms else ""
    return f"{who[0].upper()}{who[1:]} picks customers{whom} {answer} than random targeting."


def remedies(findings: Iterable[Finding]) -> str:
    serious = (found for found in findings if found.is_serious)
    each = (
        _REMEDIES.get(found.kind, "resolve the warning").format(column=repr(found.column))
        for found in serious
    )
    return listed([*dict.fromkeys(each)], "and")


def size_of_gain(result: Assessment, name: str) -> str:
    if result.by_arm:
        return (
            f"Each of the {len(result.by_arm)} arms is compared with the control, and the verdict "
            "allows for that many tries."
        )
    value, interval = with_interval(result.evaluations[name].over_random)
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


def rankings(result: Assessment) -> dict[str, Assessment]:
    """By the name of the treated arm, which is empty if there is only one."""
    return {printable(str(arm)): own for arm, own in result.by_arm.items()} or {"": result}


def score_table(result: Assessment) -> list[list[str]]:
    cells = [["per 1,000 customers", "AUUC", "gain over random", "95% interval"]]
    for arm, ranking in rankings(result).items():
        for name, scored in ranking.evaluations.items():
            (auuc,) = aligned([PER * scored.auuc.value], PER * scored.over_random.se)
            cells.append([_in_arm(name, arm), auuc, *with_interval(scored.over_random)])
    return cells


def comparison_table(result: Assessment) -> list[list[str]]:
    cells = [["A less B", "AUUC", "95% interval", "better"]]
    for arm, ranking in rankings(result).items():
        for (a, b), difference in ranking.differences.items():
            answers = {"better": a, "worse": b, "unclear": "can't tell", "withheld": "withheld"}
            better = printable(answers[result._verdict_on(difference)])
            cells.append([_in_arm(f"{a} less {b}", arm), *with_interval(difference), better])
    return cells


def _in_arm(name: str, arm: str) -> str:
    return f"{printable(name)}, for {arm}" if arm else printable(name)


def average_effect(result: Assessment) -> str:
    sentences = []
    for arm, ranking in rankings(result).items():
        ate = next(iter(ranking.evaluations.values())).ate
        value, interval = with_interval(ate, -PER if result.lower_is_better else PER)
        sentences.append(
            f"{f'Sending {arm} to' if arm else 'Contacting'} everyone changes {result.outcome!r} "
            f"by {'+' * (value[0] != '-')}{value} per 1,000 customers (95% interval {interval})."
        )
    return " ".join(sentences)


def precision(result: Assessment) -> str:
    """Empty if the rows were ranked exactly."""
    if not result._error_bounds:
        return ""
    bound = PER * max(max(own._error_bounds.values()) for own in rankings(result).values())
    # Rounded up, since it is a guarantee.
    error = f"is within {1.05 * bound:.1e} of the exact one" if bound else "is still exact"
    return f"The rows were streamed, to stay within the memory limit. Each AUUC {error}."


def cautions(result: Assessment) -> list[str]:
    found = [
        f"for {arm}, {note}" if arm else note
        for arm, ranking in rankings(result).items()
        for figure in ranking.evaluations.values()
        for note in figure.notes
    ]
    rival = "the best single offer" if result.by_arm else "everyone"
    for name, money in result.earnings.items():
        whose = f"the list of {name!r}" if result.differences else "the list"
        figures = {
            f"the profit of {whose}": money.chosen,
            f"{whose} less {rival}": money.over_everyone,
        }
        found += [
            f"for {title}, {note}"
            for title, own in figures.items()
            for note in own.notes
            if note not in found
        ]
    return list(dict.fromkeys(found))


def capped(n_rows: int, cap: float) -> str:
    return (
        f"amounts are capped at {cap:,.10g}, which changes {n_rows:,}; every figure is of "
        "capped amounts"
    )


def who_of(result: Assessment, name: str) -> str:
    return "the model" if list(result.evaluations) == ["model"] else f"the score {name!r}"


def listed(items: list[str], word: str) -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else items[0]
