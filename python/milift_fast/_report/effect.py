"""The report on a treatment's average effect."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .._results import Estimate, aligned
from .observed import Observed, observed_section
from .report import Background, Report
from .sections import Block, Cells, Figure, Paragraph, Picture, Section
from .verdicts import judged, withheld
from .wording import capitalised, with_interval

if TYPE_CHECKING:
    from ..effects import EffectTable

_METHOD = (
    "An effect is the mean of doubly robust (AIPW) scores. An interval holds the true value in "
    "about 19 of 20 such data sets, so among many segments one or two will stand out by chance."
)


def effect_report(
    effects: dict[Any, Estimate],
    segments: dict[Any, dict[str, "EffectTable"]],
    background: Background,
    *,
    observed: Observed | None,
    reached: dict[Any, Estimate],
) -> Report:
    """`effects` and `segments` are by treated arm, and the segments then by column."""
    is_lone = len(effects) == 1
    blocks: list[Block] = []
    for arm, effect in effects.items():
        who = "the treatment" if is_lone else repr(arm)
        blocks += _stated(
            effect, who, background, n_arms=len(effects), is_observed=observed is not None
        )
        blocks += [Paragraph(_of_the_reached(reached[arm]))] if reached else []
    data = [
        {
            "arm": arm,
            "ate": effect.to_dict(),
            **({"reached": reached[arm].to_dict()} if reached else {}),
            "segments": [table.to_dict() for table in segments[arm].values()],
        }
        for arm, effect in effects.items()
    ]
    figures = [Figure(str(arm), "ate", effect) for arm, effect in effects.items()]
    figures += [Figure(str(arm), "reached", effect) for arm, effect in reached.items()]
    by_segment = [
        _segment_section(table, arm, is_lone)
        for arm, tables in segments.items()
        for table in tables.values()
    ]
    first = next(iter(effects))
    return Report(
        title="Average effect",
        background=background,
        sections=[
            Section("", blocks, {"effects": data}, figures),
            observed_section(observed),
            *by_segment,
        ],
        method=_METHOD,
        ate=effects[first] if is_lone else effects,
        reached=reached.get(first) if is_lone else reached or None,
        segments=segments[first] if is_lone else segments,
    )


def _stated(
    effect: Estimate, who: str, background: Background, *, n_arms: int, is_observed: bool
) -> Iterator[Block]:
    answer = judged(effect, background.findings, n_arms)
    moves = "raise" if answer.leaning == "better" else "lower"
    given = ", if the features hold every confounder" if is_observed else ""
    claim = f"{background.outcome!r}{given}"
    if answer.verdict == "withheld":
        headline = withheld(who, background.findings)
    elif answer.leaning == "unclear":
        headline = f"The data can't tell whether {who} changes {background.outcome!r}."
    elif answer.doubt:
        headline = f"{capitalised(who)} seems to {moves} {claim}, {answer.doubt}."
    else:
        headline = f"{capitalised(who)} {moves}s {claim}."
    yield Paragraph(headline, "headline")
    value, interval = with_interval(effect, 1)
    (error,) = aligned([effect.se], effect.se)
    yield Paragraph(
        f"Its average effect is {value} per row (95% interval {interval}; standard error {error})."
    )


def _of_the_reached(effect: Estimate) -> str:
    if math.isinf(effect.high):
        return (
            "Sending it hardly changed who got it, so the interval of the effect on those whom it "
            "reached is unbounded."
        )
    value, interval = with_interval(effect, 1)
    return (
        f"On those whom it reached, the effect is {value} (95% interval {interval}), if being sent "
        "it did nothing to the others. A list should rest on the effect of sending."
    )


def _segment_section(table: "EffectTable", arm: Any, is_lone: bool) -> Section:
    blocks: list[Block] = [] if is_lone else [Paragraph(f"For {arm!r}", "caption")]
    blocks += [
        Picture("segments", table, "The effect in each segment, with its interval"),
        Cells(table.table_cells()),
    ]
    figures = [
        Figure(str(arm), f"ate_where_{table.title}_is_{label}", table[label])
        for label in table.label
    ]
    return Section(f"By {table.title}", blocks, figures=figures)
