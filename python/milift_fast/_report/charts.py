"""The page's pictures, as SVG that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import plot
from .._explanation import Explanation
from .._metrics import GainCurve, ProfitCurve
from .._results import Curve, Estimate, Importance
from ..plot import add_legend, label_rows, labelled_axes
from ..policy import PolicyTree
from .accounts import Frontier
from .assessment import Details
from .wording import PER

if TYPE_CHECKING:
    from ..effects import DoseResponse, EffectTable, Overlap

# Small, so that the text can still be read at a phone's width.
_WIDTH, _HEIGHT = 4.9, 3.5
_STYLE = {
    "font.size": 10,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "milift",
    "text.usetex": False,
}


def uplift_curves(curves: dict[str, Curve]) -> str:
    return _picture(partial(plot.curves, curves), y="Extra outcome")


def deciles(details: Details) -> str:
    return _picture(partial(plot.quantile_table, details.deciles), y="Extra outcome")


def calibration(details: Details) -> str:
    observed = details.deciles
    means = details.predicted

    def draw(ax: Axes) -> Axes:
        labelled_axes(ax, "", "", "")
        ax.vlines(means, observed.low, observed.high, alpha=0.6)
        (points,) = ax.plot(means, observed.uplift, "o")
        # Scores that are not effects would otherwise stretch the observed axis flat.
        ax.set_ylim(ax.get_ylim())
        ideal = ax.axline((means[0], means[0]), slope=1, linestyle="--", color="0.4")
        add_legend(ax, [(points, "A tenth of customers (95% interval)"), (ideal, "Perfect")])
        return ax

    return _picture(draw, x="Predicted uplift", y="Observed")


def profit_curves(curves: dict[str, ProfitCurve]) -> str:
    return _picture(partial(plot.profit_curve, curves), y="Profit")


def gain_curve(curve: GainCurve) -> str:
    return _picture(partial(plot.gain_curve, curve, net=True), x="Spend", y="Profit")


def profits(by_name: dict[str, Estimate]) -> str:
    def draw(ax: Axes) -> Axes:
        labelled_axes(ax, "", "", "")
        places = label_rows(ax, list(by_name))
        values = [each.value for each in by_name.values()]
        margins = [each.high - each.value for each in by_name.values()]
        colours = ["C0", *["0.7"] * len(values)]
        ax.barh(places, values, xerr=margins, color=colours, ecolor="0.15", height=0.6)
        ax.locator_params("x", nbins=5)
        return ax

    return _picture(draw, 0.7 + 0.32 * len(by_name), x="Profit", width=5.6)


def frontier(points: Frontier) -> str:
    def draw(ax: Axes) -> Axes:
        labelled_axes(ax, "", "", "")
        (line,) = ax.plot(points.cost, points.gain)
        low, high = points.gain - points.margin, points.gain + points.margin
        ax.fill_between(points.cost, low, high, alpha=0.15, lw=0)
        entries = [(line, "Best lists (95% band)")]
        entries += [(ax.plot(*place, "o")[0], name) for name, place in points.marked.items()]
        even = ax.axline((0, 0), slope=1, linestyle="--", color="0.4")
        add_legend(ax, [*entries, (even, "Breaking even")])
        return ax

    return _picture(draw, x="Extra cost", y="Extra revenue")


def dose_response(curve: "DoseResponse") -> str:
    return _picture(partial(plot.dose_response, curve))


def tree(rule: PolicyTree) -> str:
    return _picture(partial(plot.policy_tree, rule), 0.6 + 0.5 * len(rule.table_cells()), width=6.4)


def features(importance: Importance) -> str:
    def draw(ax: Axes) -> Axes:
        plot.importance(importance, n_features=10, ax=ax)
        ax.locator_params("x", nbins=4)
        return ax

    return _picture(draw, x="AUUC lost")


def contributions(why: Explanation) -> str:
    n_features = min(len(why.feature_names), 6)
    return _picture(partial(plot.contributions, why, n_features=6), 0.8 + 0.3 * n_features)


def overlap(result: "Overlap") -> str:
    return _picture(partial(plot.overlap, result))


def balance(result: "Overlap") -> str:
    return _picture(partial(plot.balance, result, n_features=10))


def segments(table: "EffectTable") -> str:
    return _picture(partial(plot.segments, table), 0.9 + 0.25 * len(table.label))


def _picture(
    draw: Callable[..., Axes],
    height: float = _HEIGHT,
    width: float = _WIDTH,
    x: str = "",
    y: str = "",
) -> str:
    """`x` and `y` name the axes that are to be read per 1,000 customers."""
    # The page states the results' notes itself, and browsers have glyphs that matplotlib lacks.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure((width, height), layout="constrained")
        svg = io.BytesIO()
        ax = draw(ax=figure.add_subplot())
        ax.set_title("")
        for axis, name in ((ax.xaxis, x), (ax.yaxis, y)):
            if name:
                axis.set_major_formatter(lambda value, _: f"{round(PER * value, 9):z,.10g}")
                axis.set_label_text(f"{name} per 1,000 customers")
        if legend := ax.get_legend():
            legend.set_loc("lower left")
            legend.set_bbox_to_anchor((0, 1))
        figure.savefig(
            svg, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None}
        )
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
