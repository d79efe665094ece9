"""The report on a model or on scores."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._explanation import Explanation
from .._results import Importance
from ..policy import printable
from .accounts import accounts_section
from .assessment import Assessment
from .audience import Segments
from .audit import audit_section
from .observed import Observed, observed_section
from .profits import decision, main_figures, profit_cautions, profit_section
from .ranking import (
    AverageEffects,
    ranking_cautions,
    ranking_section,
    size_of_gain,
    subject,
    verdict,
)
from .report import Background, Note, Report
from .responders import responders_section
from .sections import Block, Cells, Leaves, Paragraph, Picture, Section
from .verdicts import judged
from .wording import percent, with_interval

_METHOD = (
    "Uplift is the difference that a contact makes, measured by comparing contacted customers "
    "with similar ones in the control group. AUUC is the area under the uplift curve. An interval "
    "holds the true value in about 19 of 20 such experiments. It covers the noise of these rows, "
    "and not changes in customers or in the offer, nor scores that were fitted on these same rows."
)
_CLOSE_AGREEMENT = 0.8


def cautions(result: Assessment) -> list[Note]:
    """Which of the intervals rest on too little."""
    found = list(ranking_cautions(result))
    found += list(profit_cautions(result, found))
    return [Note(text, is_warning=True) for text in dict.fromkeys(found)]


def evaluation_report(
    result: Assessment,
    background: Background,
    *,
    observed: Observed | None,
    importance: Importance | None,
    why: Explanation | None,
    ate: AverageEffects | None,
) -> Report:
    """`ate` is by default that of the scored rows."""
    result = replace(result, findings=background.findings)
    ate = ate or AverageEffects.of_scored_rows(result)
    question = result.question
    # With one list, its decision is all that text needs; without any, the ranking is the result.
    has_decision = len(result.earnings) == 1
    folded = [
        responders_section(why, question.terms),
        replace(_audience_section(result), is_detail=has_decision),
        replace(profit_section(result), is_detail=has_decision),
        replace(ranking_section(result, ate, importance), is_detail=has_decision),
    ]
    asked_for = [
        observed_section(observed),
        *_accounts_sections(result),
        audit_section(result.audits, question.outcome, bool(result.earnings)),
    ]
    return Report(
        title="Campaign report",
        background=background,
        sections=[
            _opening(result),
            *(replace(section, is_open=False) for section in (*asked_for, *folded)),
        ],
        audit=result.audits,
        method=_METHOD,
        verdict=result.verdict(result.leader),
        verdicts={name: result.verdict(name) for name in result.evaluations},
        ate=ate.by_arm if result.by_arm else next(iter(ate.by_arm.values())),
        evaluations=result.evaluations,
        differences=result.differences,
        earnings=result.earnings,
        accounts=result.accounts,
        by_arm=result.by_arm,
    )


def _opening(result: Assessment) -> Section:
    leader = result.leader
    if not result.earnings:  # text then ends with these two sentences
        blocks: list[Block] = [
            Paragraph(verdict(result, leader), "headline", page_only=True),
            Paragraph(size_of_gain(result, leader), page_only=True),
        ]
        if leader in result.details:
            curves = {name: details.curve for name, details in result.details.items()}
            blocks.append(Picture("uplift_curves", curves, "The uplift curve"))
        return Section("", blocks)
    question = result.question
    terms = question.terms.described(question.outcome, question.lower_is_better)
    if result.differences:
        terms = f"This is the list of {subject(result, leader)}. {terms}"
    headline = Paragraph(decision(result, leader), "headline")
    return Section("", [headline, *main_figures(result, leader), Paragraph(terms, "quiet")])


def _accounts_sections(result: Assessment) -> Iterator[Section]:
    if result.accounts:
        yield accounts_section(
            result.accounts, result.earnings[result.leader], result.question.terms
        )


def _audience_section(result: Assessment) -> Section:
    title = "Who is on the list" if result.earnings else "The effect in segments"
    data = {"audience": result.audience and result.audience.to_dict()}
    return Section(title, list(_audience_blocks(result)), data)


def _audience_blocks(result: Assessment) -> Iterator[Block]:
    if not (audience := result.audience):
        return
    if audience.rule:
        likeness = "close to" if audience.agreement >= _CLOSE_AGREEMENT else "only loosely like"
        yield Paragraph(
            f"The list is {likeness} this rule, which gives {percent(audience.agreement)} of "
            "customers the same action."
        )
        yield Leaves(audience.rule)
    if audience.segments:
        change = "fall" if result.question.lower_is_better else "rise"
        yield Paragraph(
            f"The tables give the measured {change} in {result.question.outcome!r} per 1,000 "
            "customers, with its 95% interval, for the columns that move the scores most.",
            page_only=True,
        )
    n_tries = result.n_tries * len(audience.segments)
    for segments in audience.segments:
        yield Paragraph(f"By {segments.column}", "heading", page_only=True)
        yield Paragraph(" ".join(_directions(result, segments, n_tries)), page_only=True)
        yield Cells(_segment_table(result, segments), page_only=True)


def _directions(result: Assessment, segments: Segments, n_tries: int) -> Iterator[str]:
    terms = result.question.terms
    column = printable(segments.column)
    for offer, contrast in zip(terms.offers, segments.contrasts, strict=True):
        if not contrast or result.is_withheld:
            continue
        answer = judged(contrast.difference, tries=n_tries)
        ends = [_label(contrast.high), _label(contrast.low)]
        more, less = reversed(ends) if answer.leaning == "worse" else ends
        claim = f"more where {column} is {more} than where it is {less}"
        what = offer if terms.labels else "Contact"
        if answer.leaning == "unclear":
            yield f"{what} is not shown to do {claim}."
        elif answer.doubt:
            yield f"{what} seems to do {claim}, {answer.doubt}."
        else:
            yield f"{what} does {claim}."


def _segment_table(result: Assessment, segments: Segments) -> list[list[str]]:
    header = [printable(segments.column), "share"]
    if segments.listed:
        header.append("on list")
    cells = [header + (result.question.terms.offers if result.by_arm else ["effect"])]
    for label, size in segments.sizes.items():
        on_list = [percent(segments.listed[label])] if segments.listed else []
        effects = (
            "{} ({})".format(*with_interval(table[label])) if label in table.label else "too few"
            for table in segments.effects
        )
        cells.append([_label(label), percent(size), *on_list, *effects])
    return cells


def _label(label: Any) -> str:
    return "missing" if label is None else printable(str(label))
