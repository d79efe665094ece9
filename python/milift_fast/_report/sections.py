"""What a report is made of. Text, JSON and the page are each a view of these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .._results import Estimate


@dataclass(frozen=True)
class Block:
    """Something that a section shows. Explanations and detail are for the page only."""

    page_only: bool = field(default=False, kw_only=True)
    text_only: bool = field(default=False, kw_only=True)  # of which the page has its own form


@dataclass(frozen=True)
class Paragraph(Block):
    text: str
    style: Literal["headline", "heading", "caption", "plain", "caution", "quiet", "code"] = "plain"


@dataclass(frozen=True)
class Cells(Block):
    """A table, whose first row is its header."""

    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Tiles(Block):
    """The main figures: each one's name, its value, and a few words under it."""

    tiles: Sequence[tuple[str, str, str]]
    page_only: bool = field(default=True, kw_only=True)


@dataclass(frozen=True)
class Leaves(Block):
    """A `PolicyTree`, with a line for each leaf."""

    tree: Any


@dataclass(frozen=True)
class Picture(Block):
    """`chart` names a function of `charts`, which is not loaded until a page is made."""

    chart: str
    data: Any
    description: str
    page_only: bool = field(default=True, kw_only=True)


class Figure(NamedTuple):
    """A row of `Report.to_frame`."""

    scores: str
    measure: str
    estimate: Estimate


@dataclass(frozen=True)
class Section:
    """One topic of a report.

    Attributes:
        title: Its heading on the page. The opening section has none.
        is_detail: Whether text leaves it out, unless all is asked for.
        is_open: Whether the page shows it unfolded.
        data: Its keys of the JSON, as plain values.
    """

    title: str
    blocks: Sequence[Block]
    data: Mapping[str, Any] = field(default_factory=dict)
    figures: Sequence[Figure] = ()
    is_detail: bool = False
    is_open: bool = True
