"""The one result of every task."""

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .._checks import Findings
from .._files import write_atomically
from .._results import Estimate, Evaluation, estimate_columns, text_table
from .sections import Block, Cells, Leaves, Paragraph, Section
from .verdicts import Verdict

if TYPE_CHECKING:
    import pandas as pd

    from ..effects import DoseResponse
    from .accounts import Accounts
    from .audit import Audit
    from .campaign import Campaign
    from .earnings import Earnings


class Note(NamedTuple):
    """Something that the reader should know of. A warning may bear on the result."""

    text: str
    is_warning: bool = False

    @property
    def line(self) -> str:
        ending = "" if "\n" in self.text or self.text.endswith(".") else "."
        return f"{'Warning' if self.is_warning else 'Note'}: {self.text}{ending}"


class Background(NamedTuple):
    """What any report says of its rows. `scope` is a sentence on which rows they are."""

    outcome: str
    scope: str
    findings: Findings
    notes: Sequence[Note]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Report:
    """What a task found. It prints as text, shows in a notebook, and saves as a page.

    Attributes:
        verdict: `"better"`, `"worse"`, `"unclear"` or `"withheld"`: the best of the scores against
            random targeting, allowing for their number, or a rule against the model. `None` if
            nothing was compared.
        verdicts: The same for each of the scores, by name. Lone scores are `"model"`.
        ate: The average effect on the outcome as recorded, even if lower is better: an `Estimate`,
            or with several arms a dict by label. It is of all rows, even if only some are scored.
        segments: For `effect(by=...)`, an `EffectTable` by column; with several arms, a dict of
            those by label.
        evaluations: An `Evaluation` for each of the scores, by name.
        differences: For each pair of names, the first one's AUUC less the second's.
        earnings: By name, if there was money to count: the `Profit` of the `chosen` list, of
            `everyone` and of a `random` list of equal cost, and the list's lead `over_everyone`
            and `over_random`. Among several arms, `everyone` gets the one that earned most.
        accounts: If a cost or a guardrail is an outcome: the `revenue`, `cost`, `profit`, `roi` and
            `guardrails` of the `chosen` list, and of `everyone`.
        dose_response: For `effect` of a dose, the average curve. `slope` is its linear slope.
        audit: By column, each group's `size`, its share `offered` and its `gain`, by label.
        campaign: For `measure`: the `profit`, `revenue`, `cost`, `roi`, `guardrails`, the lead
            `over_everyone` by arm, the `forecast`, and whether the model `is_stale`.
        reached: For `effect` with `received`, the effect on those whom the offer reached (LATE).
        by_arm: With several treated arms, the `evaluations` and `differences` of each against the
            control, by label. The report's own are then for any against none, by the mean score.
    """

    __module__ = "milift_fast"

    title: str
    background: Background
    sections: Sequence[Section]
    method: str = ""
    verdict: Verdict | None = None
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    ate: Estimate | dict[Any, Estimate] | None = None
    segments: dict[Any, Any] = field(default_factory=dict)
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    differences: dict[tuple[str, str], Estimate] = field(default_factory=dict)
    earnings: dict[str, "Earnings"] = field(default_factory=dict)
    by_arm: dict[Any, Any] = field(default_factory=dict)
    accounts: "Accounts | None" = None
    dose_response: "DoseResponse | None" = None
    campaign: "Campaign | None" = None
    audit: dict[str, "Audit"] = field(default_factory=dict)
    reached: Estimate | dict[Any, Estimate] | None = None

    @property
    def profit(self) -> Estimate | None:
        """Per customer: of the campaign that was measured, or of the first list that was judged."""
        if self.campaign:
            return self.campaign.profit
        return next((earnings.chosen for earnings in self.earnings.values()), None)

    @property
    def slope(self) -> Estimate | None:
        return self.dose_response.slope if self.dose_response else None

    @property
    def findings(self) -> Findings:
        """What the checks noticed. A serious one withholds the verdict."""
        return self.background.findings

    @property
    def notes(self) -> tuple[str, ...]:
        """The findings and other cautions, as the lines that are printed."""
        notes = sorted(self.background.notes, key=lambda note: not note.is_warning)
        return tuple(note.line for note in notes)

    def to_text(self, *, full: bool = False) -> str:
        """What a command prints as its result, or with `full` every table too."""
        each = (
            "\n".join(_as_text(block) for block in section.blocks if not block.page_only)
            for section in self.sections
            if full or not section.is_detail
        )
        # A table stands between blank lines, and so does a section.
        text = "\n\n".join([self.background.scope, *each])
        return re.sub("\n{3,}", "\n\n", text).strip("\n")

    def to_dict(self) -> dict[str, Any]:
        """What a command prints with `--json`: unrounded, as plain values."""
        found: dict[str, Any] = {"format": 1, "outcome": self.background.outcome}
        for section in self.sections:
            found |= section.data
        return dict(_without_infinities(found)) | {
            "findings": [finding.to_dict() for finding in self.findings],
            "scope": self.background.scope,
            "notes": list(self.notes),
        }

    def to_frame(self) -> "pd.DataFrame":
        """A pandas data frame of every estimate, by `scores` and `measure`, per customer."""
        import pandas as pd

        figures = [figure for section in self.sections for figure in section.figures]
        labels = {
            "scores": [figure.scores for figure in figures],
            "measure": [figure.measure for figure in figures],
        }
        return pd.DataFrame(labels | estimate_columns([figure.estimate for figure in figures]))

    def to_html(self) -> str:
        """One page that opens offline."""
        from .page import page  # which loads matplotlib

        return page(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write that page, atomically."""
        write_atomically(Path(path).expanduser(), self.to_html().encode())

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [self.to_text(), "\n".join(self.notes)]))

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        size = "width: 100%; height: 44rem; border: 1px solid #d8dde4"
        title = html.escape(self.title)
        page = html.escape(self.to_html())
        return f'<iframe title="{title}" sandbox style="{size}" srcdoc="{page}"></iframe>'


def _without_infinities(data: Any) -> Any:
    """JSON has none, so an interval's missing end is null."""
    if isinstance(data, dict):
        return {key: _without_infinities(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_without_infinities, data))
    return None if isinstance(data, float) and not math.isfinite(data) else data


def _as_text(block: Block) -> str:
    if isinstance(block, Cells):
        return f"\n{text_table(block.rows)}\n"
    if isinstance(block, Leaves):
        return repr(block.tree)
    assert isinstance(block, Paragraph)
    return f"\n{block.text}" if block.style == "heading" else block.text
