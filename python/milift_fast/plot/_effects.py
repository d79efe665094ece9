"""Plots of what `mf.effects` returns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .. import _inputs
from .._results import Curve
from ._axes import (
    AS_TEXT,
    add_legend,
    draw_band,
    drawable,
    in_percent,
    label_rows,
    labelled_axes,
    warn_of,
)

# `effects` loads scikit-learn, which the other plots do without.
if TYPE_CHECKING:
    from ..effects import DoseResponse, EffectTable, Overlap

_BALANCED = 0.1  # standard deviations, by convention


def toc(results: Curve | Mapping[str, Curve], *, ax: Axes | None = None) -> Axes:
    """What `Effects.toc` returns: one curve, or a dict by name. Above 0, the ranking helps."""
    named = results if isinstance(results, Mapping) else {"Priority": results}
    if not named or any(getattr(curve, "kind", "") != "toc" for curve in named.values()):
        raise TypeError("results holds no TOC curve; pass effects.toc(priority)")
    xlabel = "Share of customers, highest priority first"
    ax = labelled_axes(
        ax, "Targeting operator characteristic", xlabel, "Their effect less the average"
    )
    entries: list[tuple[Artist, str]] = []
    for name, curve in named.items():
        entries.append(draw_band(ax, str(name), curve.fraction, curve))
        warn_of(curve.notes)
    random = ax.axhline(0, linestyle="--", color="0.4")
    ax.set_xlim(0, 1)
    in_percent(ax.xaxis)
    add_legend(ax, [*entries, (random, "Random order")])
    return ax


def dose_response(curve: "DoseResponse", *, ax: Axes | None = None) -> Axes:
    """A report's `dose_response`: each dose's average effect, with its band."""
    from ..effects import DoseResponse

    _require(curve, DoseResponse, "test.effect().dose_response")
    ax = labelled_axes(ax, "Dose response", "", f"Effect ({100 * curve.level:g}% band)")
    ax.set_xlabel(drawable(curve.title), **AS_TEXT)
    ax.plot(curve.dose, curve.value, "o-")
    ax.fill_between(curve.dose, curve.low, curve.high, alpha=0.15, lw=0)
    ax.axhline(0, color="0.15", linewidth=0.8)
    return ax


def segments(table: "EffectTable", *, ax: Axes | None = None) -> Axes:
    """What `Effects.by_segment` or `projection` returns, as points with intervals."""
    from ..effects import EffectTable

    _require(table, EffectTable, "effects.by_segment(labels)")
    if table.n_rows is None:  # a projection
        title, what = table.title, "Coefficient"
    else:
        title, what = f"Effect by {table.title}", "Effect per contact"
    ax = labelled_axes(ax, title, f"{what} ({100 * table.level:g}% interval)", "")
    places = label_rows(ax, ["(missing)" if label is None else str(label) for label in table.label])
    ax.errorbar(table.value, places, xerr=table.high - table.value, fmt="o", capsize=3)
    warn_of(table.notes)
    return ax


def overlap(result: "Overlap", *, ax: Axes | None = None) -> Axes:
    """Each arm's propensities. Where only one arm has rows, there is nothing to compare."""
    from ..effects import Overlap

    _require(result, Overlap, "effects.overlap()")
    ax = labelled_axes(ax, "Overlap", "Chance of treatment", "Share of the arm")
    edges = np.linspace(0, 1, len(result.treated) + 1)
    treated = ax.stairs(result.treated, edges, fill=True, alpha=0.5)
    control = ax.stairs(result.control, edges, fill=True, alpha=0.5)
    add_legend(ax, [(treated, "Treated"), (control, "Control")])
    ax.set_xlim(0, 1)
    for axis in (ax.xaxis, ax.yaxis):
        in_percent(axis)
    return ax


def balance(result: "Overlap", *, n_features: int = 15, ax: Axes | None = None) -> Axes:
    """How far the arms differ in each feature, before and after weighting."""
    from ..effects import Overlap

    _require(result, Overlap, "effects.overlap()")
    if not result.feature:
        raise ValueError("these effects have no features to compare; use effects.cross_fit")
    top = slice(_inputs.whole_number("n_features", n_features))
    ax = labelled_axes(ax, "Balance", "Treated less control, in standard deviations", "")
    places = label_rows(ax, result.feature[top])
    zone = ax.axvspan(-_BALANCED, _BALANCED, color="0.92")
    (before,) = ax.plot(result.before[top], places, "o", color="0.4", fillstyle="none")
    (after,) = ax.plot(result.after[top], places, "o")
    add_legend(ax, [(before, "As observed"), (after, "Weighted"), (zone, f"Within {_BALANCED}")])
    return ax


def _require(result: Any, kind: type, remedy: str) -> None:
    if not isinstance(result, kind):
        raise TypeError(f"this is no {kind.__name__}, but a {type(result).__name__}; pass {remedy}")
