"""The report on the average effect of a treatment that is an amount."""

from typing import TYPE_CHECKING

from .report import Background, Report
from .sections import Cells, Figure, Paragraph, Picture, Section
from .verdicts import judged, withheld
from .wording import with_interval

if TYPE_CHECKING:
    from ..effects import DoseResponse

_METHOD = (
    "Each band's effect, and the slope, are by least squares within any strata, with sandwich "
    "errors. An interval holds the true value in about 19 of 20 such experiments."
)


def dose_report(curve: "DoseResponse", background: Background) -> Report:
    answer = judged(curve.slope, background.findings)
    outcome, dose = repr(background.outcome), repr(curve.title)
    moves = "raise" if answer.leaning == "better" else "lower"
    if answer.verdict == "withheld":
        headline = withheld("the dose", background.findings)
    elif answer.leaning == "unclear":
        headline = f"The data can't tell whether {outcome} rises or falls with {dose}."
    elif answer.doubt:
        headline = f"More {dose} seems to {moves} {outcome}, {answer.doubt}."
    else:
        headline = f"More {dose} {moves}s {outcome}."
    value, interval = with_interval(curve.slope, 1)
    blocks = [
        Paragraph(headline, "headline"),
        Paragraph(f"The slope is {value} for each unit of {dose} (95% interval {interval})."),
        Picture("dose_response", curve, "The average effect of each dose, with its band"),
        Cells(curve.table_cells()),
    ]
    figures = [Figure(str(dose), "ate", effect) for dose, effect in curve.effects.items()]
    figures.append(Figure(curve.title, "slope", curve.slope))
    return Report(
        title="Dose response",
        background=background,
        sections=[Section("", blocks, {"dose_response": curve.to_dict()}, figures)],
        method=_METHOD,
        ate=curve.effects,
        dose_response=curve,
    )
