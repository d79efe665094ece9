"""The page's pictures, as SVG that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plot
from .._results import Importance
from ..effects import EffectTable, Overlap
from ..plot import add_legend, labelled_axes
from .assessment import Assessment

# Small, so that the text can still be read at a phone's width.
_WIDTH, _HEIGHT = 4.9, 3.5
_STYLE = {"font.size": 10, "legend.fontsize": 8.5, "svg.fonttype": "none", "svg.hashsalt": "milift"}


def uplift_curves(result: Assessment) -> str:
    return _picture(
        partial(plot.curves, {name: detail.curve for name, detail in result._details.items()})
    )


def deciles(result: Assessment, name: str) -> str:
    return _picture(partial(plot.quantile_table, result._details[name].deciles))


def predicted_against_observed(result: Assessment, name: str) -> str:
    observed, means = result._details[name].deciles, result._details[name].predicted

    def draw(ax: Axes) -> Axes:
        labelled_axes(ax, "", "Predicted uplift per contact", "Observed uplift per contact")
        ax.vlines(means, observed.low, observed.high, alpha=0.6)
        (points,) = ax.plot(means, observed.uplift, "o")
        # Scores that are not effects would otherwise stretch the observed axis flat.
        ax.set_ylim(ax.get_ylim())
        ideal = ax.axline((means[0], means[0]), slope=1, linestyle="--", color="0.4")
        add_legend(ax, [(points, "A tenth of customers (95% interval)"), (ideal, "Perfect")])
        return ax

    return _picture(draw)


def profit_curves(result: Assessment) -> str:
    curves = {name: detail.profits for name, detail in result._details.items() if detail.profits}
    return _picture(partial(plot.profit_curve, curves))


def features(importance: Importance) -> str:
    def draw(ax: Axes) -> Axes:
        plot.importance(importance, n_features=10, ax=ax)
        ax.set_xlabel("AUUC lost (95% interval)")
        ax.locator_params("x", nbins=4)
        return ax

    return _picture(draw)


def overlap(result: Overlap) -> str:
    return _picture(partial(plot.overlap, result))


def balance(result: Overlap) -> str:
    return _picture(partial(plot.balance, result, n_features=10))


def segments(table: EffectTable) -> str:
    return _picture(partial(plot.segments, table), 0.9 + 0.25 * len(table.label))


def _picture(draw: Callable[..., Axes], height: float = _HEIGHT) -> str:
    # The page states the results' notes itself, and browsers have glyphs that matplotlib lacks.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure, svg = Figure((_WIDTH, height), layout="constrained"), io.BytesIO()
        ax = draw(ax=figure.add_subplot())
        ax.set_title("")
        if legend := ax.get_legend():
            legend.set_loc("lower left")
            legend.set_bbox_to_anchor((0, 1))
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
