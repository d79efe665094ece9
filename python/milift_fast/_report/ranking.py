"""The section on how well the scores rank customers."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from .._results import Estimate, Importance, aligned
from ..policy import printable
from .assessment import Assessment
from .sections import Block, Cells, Figure, Paragraph, Picture, Section
from .verdicts import judged, level_for, withheld
from .wording import PER, capitalised, listed, with_interval


class AverageEffects(NamedTuple):
    """On the outcome as recorded. They need no model, so they may use unscored rows too."""

    by_arm: dict[Any, Estimate]
    n_rows: int

    @classmethod
    def of_scored_rows(cls, result: Assessment) -> "AverageEffects":
        question = result.question
        labels = question.terms.labels
        by_arm = {}
        for label, ranking in (result.by_arm or {labels[1] if labels else 1: result}).items():
            ate = ranking.evaluations[result.leader].ate
            if question.lower_is_better:
                ate = replace(ate, value=-ate.value, low=-ate.high, high=-ate.low)
            by_arm[label] = ate
        return cls(by_arm, question.n_rows)


def ranking_section(
    result: Assessment, ate: AverageEffects, importance: Importance | None
) -> Section:
    blocks: list[Block] = [Paragraph(_average_effect(result, ate)), Cells(_score_table(result))]
    if result.differences:
        blocks.append(Cells(_comparison_table(result)))
        blocks.append(
            Paragraph(
                f"The best of {len(result.evaluations)} scores is partly lucky, so each verdict "
                "allows for their number. Each interval is for its own figure alone."
            )
        )
    if result.error_bounds:
        blocks.append(Paragraph(_precision(result)))
    for name in result.evaluations:
        blocks += [Paragraph(verdict(result, name)), Paragraph(size_of_gain(result, name))]
    if result.question.in_detail:
        blocks += _pictures(result, importance)
    data = {
        "lower_is_better": result.question.lower_is_better,
        "rows": result.question.n_rows,
        "streamed": bool(result.error_bounds),
        "effects": [{"arm": arm, "ate": each.to_dict()} for arm, each in ate.by_arm.items()],
        **_data(result),
        "arms": [{"arm": label, **_data(arm)} for label, arm in result.by_arm.items()],
        "verdict": result.verdict(result.leader),
        "verdicts": {name: result.verdict(name) for name in result.evaluations},
    }
    return Section("The ranking in detail", blocks, data, list(_figures(result)))


def verdict(result: Assessment, name: str) -> str:
    """The verdict on the scores' ranking, as one sentence."""
    answer = result.judgement(name)
    who = subject(result, name)
    if answer.verdict == "withheld":
        return withheld(who, result.findings)
    if answer.leaning == "unclear":
        return f"The data can't tell whether {who} picks customers better than random targeting."
    each = zip(result.by_arm, result.arm_judgements(name), strict=False)
    arms = [repr(label) for label, of_arm in each if of_arm == answer]
    whom = f" for {listed(arms, 'and')}" if arms else ""
    claim = f"customers{whom} {answer.leaning} than random targeting"
    if answer.doubt:
        return f"{capitalised(who)} seems to pick {claim}, {answer.doubt}."
    return f"{capitalised(who)} picks {claim}."


def size_of_gain(result: Assessment, name: str) -> str:
    if result.by_arm:
        return (
            f"Each of the {len(result.by_arm)} arms is compared with the control, and the verdict "
            "allows for that many tries."
        )
    value, interval = with_interval(result.evaluations[name].over_random)
    moves = "lowers" if result.question.lower_is_better else "raises"
    amount = f"{value[1:]} less" if value.startswith("-") else f"{value} more"
    return (
        f"Averaged over all list sizes, its list {moves} {result.question.outcome!r} by {amount} "
        f"than a random list does, per 1,000 customers (95% interval of its lead: {interval})."
    ) + _rows_needed(result, name)


def subject(result: Assessment, name: str) -> str:
    """What a sentence calls the scores."""
    return "the model" if list(result.evaluations) == ["model"] else f"the score {name!r}"


def ranking_cautions(result: Assessment) -> Iterator[str]:
    for arm, ranking in _rankings(result).items():
        for evaluation in ranking.evaluations.values():
            yield from (f"for {arm}, {note}" if arm else note for note in evaluation.notes)


def _rows_needed(result: Assessment, name: str) -> str:
    evaluation = result.evaluations[name]
    gain = evaluation.over_random
    # The level alone is changed, which is all that the count reads of the interval.
    evaluation = replace(evaluation, over_random=replace(gain, level=level_for(result.n_tries)))
    n_rows = evaluation.rows_needed()
    is_short_of_rows = result.verdict(name) == "unclear" and result.question.n_rows < n_rows
    if not is_short_of_rows or n_rows == math.inf:
        return ""
    needed = f"{_two_digits(n_rows):,} scored rows"
    if n_groups := evaluation.groups_needed():
        needed = f"{_two_digits(n_groups):,} groups like these ({needed})"
    elif gain.dof < math.inf:
        needed += ", in more groups like these"
    return f" To tell a lead of that size from 0, four times in five, takes about {needed}."


def _two_digits(count: float) -> float:
    return round(count, 2 - len(str(count)))


def _rankings(result: Assessment) -> dict[str, Assessment]:
    """By the name of the treated arm, which is empty if there is only one."""
    return {printable(str(label)): arm for label, arm in result.by_arm.items()} or {"": result}


def _in_arm(name: str, arm: str) -> str:
    return f"{printable(name)}, for {arm}" if arm else printable(name)


def _score_table(result: Assessment) -> list[list[str]]:
    cells = [["per 1,000 customers", "AUUC", "gain over random", "95% interval"]]
    for arm, ranking in _rankings(result).items():
        for name, evaluation in ranking.evaluations.items():
            (auuc,) = aligned([PER * evaluation.auuc.value], PER * evaluation.over_random.se)
            cells.append([_in_arm(name, arm), auuc, *with_interval(evaluation.over_random)])
    return cells


def _comparison_table(result: Assessment) -> list[list[str]]:
    cells = [["A less B", "AUUC", "95% interval", "better"]]
    tries = len(result.differences) * result.question.terms.n_treated
    for arm, ranking in _rankings(result).items():
        for (a, b), difference in ranking.differences.items():
            answer = judged(difference, result.findings, tries)
            names = {"better": printable(a), "worse": printable(b), "unclear": "can't tell"}
            better = f"maybe {names[answer.leaning]}" if answer.doubt else names[answer.leaning]
            if answer.verdict == "withheld":
                better = "withheld"
            cells.append([_in_arm(f"{a} less {b}", arm), *with_interval(difference), better])
    return cells


def _average_effect(result: Assessment, ate: AverageEffects) -> str:
    sentences = []
    for arm, effect in zip(_rankings(result), ate.by_arm.values(), strict=True):
        value, interval = with_interval(effect)
        signed = value if value.startswith("-") else f"+{value}"
        sentences.append(
            f"{f'Sending {arm} to' if arm else 'Contacting'} everyone changes "
            f"{result.question.outcome!r} by {signed} per 1,000 customers (95% interval "
            f"{interval})."
        )
    if ate.n_rows > result.question.n_rows:
        sentences.append(f"That needs no model, so it is from all {ate.n_rows:,} rows.")
    return " ".join(sentences)


def _precision(result: Assessment) -> str:
    bound = PER * max(max(arm.error_bounds.values()) for arm in _rankings(result).values())
    # Rounded up, since it is a guarantee.
    error = f"is within {1.05 * bound:.1e} of the exact one" if bound else "is still exact"
    return f"The rows were streamed, to stay within the memory limit. Each AUUC {error}."


def _pictures(result: Assessment, importance: Importance | None) -> Iterator[Block]:
    def introduced(heading: str, explanation: str) -> Iterator[Block]:
        yield Paragraph(heading, "heading", page_only=True)
        yield Paragraph(explanation, page_only=True)

    def of_each_score(chart: str, description: str) -> Iterator[Block]:
        for arm, ranking in _rankings(result).items():
            for name, details in ranking.details.items():
                if caption := _in_arm(name, arm) if result.differences else arm:
                    yield Paragraph(caption, "caption", page_only=True)
                yield Picture(chart, details, description)

    yield from introduced(
        "The uplift curve",
        "The further a curve rises above the dashed line, the more of the average effect comes "
        "from the customers whom it ranks first.",
    )
    for arm, ranking in _rankings(result).items():
        if arm:
            yield Paragraph(arm, "caption", page_only=True)
        curves = {name: details.curve for name, details in ranking.details.items()}
        yield Picture("uplift_curves", curves, "The uplift curve, beside random targeting")
    if not result.by_arm:
        yield from introduced(
            "Effects by score",
            "The effect of a contact in each tenth of the customers. Good scores give bars that "
            "fall from left to right.",
        )
        yield from of_each_score("deciles", "Observed uplift in each tenth of the customers")
    yield from introduced(
        "Predicted against observed",
        "Points near the dashed line mean that predicted effects are of the right size, as profit "
        "decisions need. Scores that only rank customers need not be near it.",
    )
    yield from of_each_score("calibration", "Observed uplift against predicted uplift")
    if importance:
        yield from introduced(
            "What drives the uplift",
            "How much worse the ranking gets when one column is shuffled. A line that crosses 0 "
            "means that the column is not shown to matter.",
        )
        description = f"The columns that matter most, led by {importance.feature[0]}"
        yield Picture("features", importance, description)


def _data(ranking: Assessment) -> dict[str, Any]:
    return {
        "scores": {
            name: evaluation.to_dict() | {"error_bound": ranking.error_bounds.get(name, 0.0)}
            for name, evaluation in ranking.evaluations.items()
        },
        "comparisons": [
            {"a": a, "b": b, "auuc_a_less_b": difference.to_dict()}
            for (a, b), difference in ranking.differences.items()
        ],
    }


def _figures(result: Assessment) -> Iterator[Figure]:
    for name, evaluation in result.evaluations.items():
        for measure in ("auuc", "ate", "over_random"):
            yield Figure(name, measure, getattr(evaluation, measure))
    for (a, b), difference in result.differences.items():
        yield Figure(a, f"auuc_less_{b}", difference)
    for label, arm in result.by_arm.items():
        for name, evaluation in arm.evaluations.items():
            yield Figure(name, f"over_random_in_{label}", evaluation.over_random)
