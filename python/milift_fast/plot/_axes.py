"""The look that all plots share."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from .. import _inputs
from .._results import Curve, Floats
from ..policy import ProfitCurve

# Labels are plain text. TeX would trip over `%`, `_` and `&`, and mathtext over `$5 or $10`.
AS_TEXT: dict[str, Any] = {"usetex": False, "parse_math": False}
# No font draws these, and an SVG file that holds one is no longer XML.
_UNDRAWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def drawable(label: str) -> str:
    """The label with its control characters written as escapes."""
    return _UNDRAWABLE.sub(lambda found: ascii(found[0])[1:-1], label)


def in_percent(axis: Axis) -> None:
    axis.set_major_formatter(PercentFormatter(1, is_latex=True))  # so that `%` is never escaped


def labelled_axes(ax: Axes | None, title: str, xlabel: str, ylabel: str) -> Axes:
    """`ax`, or the axes of a new figure, with labels and the shared look."""
    if ax is None:
        # Only here, so that drawing on a caller's own figure needs no display backend.
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(7, 4.5), layout="constrained")
    for text in ax.findobj(Text):  # later ticks copy the first
        text.set_usetex(False)
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_usetex(False)
    ax.set_title(drawable(title), **AS_TEXT)
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.25)
    return ax


def add_legend(ax: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """Adds a legend of (artist, label) pairs below the axes, where it covers no line."""
    handles, labels = zip(*entries, strict=True)
    legend = ax.legend(
        handles,
        [" "] * len(labels),
        frameon=False,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.16),
        ncols=2,
    )
    legend.get_title().set_usetex(False)
    # Set afterwards, since matplotlib would hide `_name`.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=drawable(label), **AS_TEXT)


def label_rows(ax: Axes, names: Sequence[str]) -> Floats:
    """Writes the names down the side, draws a line at 0, and returns the rows' heights."""
    places = -np.arange(len(names), dtype=float)
    labels = [name if len(name) <= 40 else name[:39] + "…" for name in map(drawable, names)]
    ax.set_yticks(places, labels, **AS_TEXT)
    ax.set_ylim(0.4 - len(names), 0.6)
    ax.grid(False, axis="y")
    ax.axvline(0, color="0.15", linewidth=0.8)
    return places


def draw_band(ax: Axes, name: str, axis: Floats, curve: Curve | ProfitCurve) -> tuple[Artist, str]:
    """Draws a curve with its band, and returns its legend entry."""
    (line,) = ax.plot(axis, curve.value, label=name)
    ax.fill_between(axis, curve.low, curve.high, color=line.get_color(), alpha=0.15, lw=0)
    return line, f"{name} ({100 * curve.level:g}% band)"


def warn_of(notes: tuple[str, ...]) -> None:
    for note in notes:
        _inputs.warn(note)
