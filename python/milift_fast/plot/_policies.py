"""Plots of budgets and rules."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..policy import Condition, GainCurve, PolicyTree
from ._axes import AS_TEXT, add_legend, drawable, labelled_axes, warn_of

_MOST_DRAWN_ARMS = 6


def gain_curve(curve: GainCurve, *, net: bool = False, ax: Axes | None = None) -> Axes:
    """What `mf.policy.gain_curve` returns, beside no targeting and the best six single arms.

    `net` takes the spend off the gain, which must then be in money.
    """
    if not isinstance(curve, GainCurve):
        raise TypeError(f"curve is a {type(curve).__name__}; pass mf.policy.gain_curve(...)")
    unit = "Profit" if net else "Gain"
    ax = labelled_axes(ax, f"{unit} by budget", "Spend per customer", f"{unit} per customer")

    def draw(gains: GainCurve, **style: Any) -> Any:
        heights = gains.value - gains.spend if net else gains.value
        return ax.plot(gains.spend, heights, **style)[0]

    line = draw(curve, linewidth=2, zorder=3)
    paid = curve.spend if net else 0
    low, high = curve.low - paid, curve.high - paid
    ax.fill_between(curve.spend, low, high, color=line.get_color(), alpha=0.15, lw=0)
    entries: list[tuple[Artist, str]] = [(line, f"Best offer first ({100 * curve.level:g}% band)")]
    single_arms = curve.single_arms
    best_first = sorted(single_arms, key=lambda arm: -np.max(single_arms[arm].value))
    for arm in best_first[:_MOST_DRAWN_ARMS]:
        entries.append((draw(single_arms[arm], linewidth=1), f"Only {arm}"))
    if curve.no_targeting:
        entries.append((draw(curve.no_targeting, linestyle="--", color="0.4"), "No targeting"))
    ax.axhline(0, color="0.15", linewidth=0.8)
    ax.margins(x=0)
    add_legend(ax, entries)
    warn_of(curve.notes)
    return ax


def policy_tree(tree: PolicyTree, *, ax: Axes | None = None) -> Axes:
    """A fitted tree, from left to right, with a colour for each action."""
    if not isinstance(tree, PolicyTree):
        raise TypeError(f"tree is a {type(tree).__name__}; pass a fitted mf.policy.PolicyTree")
    axes = labelled_axes(ax, "", "", "")
    axes.set_axis_off()
    fitted = tree.to_dict()
    depth = _depth_of(fitted["tree"])
    leaf_heights: list[float] = []

    def write(x: float, y: float, text: str, **style: Any) -> None:
        wrapped = textwrap.fill(drawable(text), width=66 // (depth + 1), max_lines=3)
        axes.text(x, y, wrapped, size=11 - depth, **AS_TEXT, **style)

    def draw(node: dict[str, Any], level: int) -> float:
        """Draws a node and all below it, and returns its height."""
        if "action" in node:
            y = -float(len(leaf_heights))
            leaf_heights.append(y)
            colour = f"C{node['action'] - 1}" if node["action"] else "0.5"
            box = {"boxstyle": "round", "facecolor": colour, "alpha": 0.25, "lw": 0}
            axes.plot([level, depth], [y, y], color="0.6", lw=1)
            name = fitted["action_names"][node["action"]]
            write(depth + 0.05, y, f"{name} ({node['share']:.0%})", va="center", bbox=box)
            return y
        yes = draw(node["yes"], level + 1)
        no = draw(node["no"], level + 1)
        axes.plot([level + 1, level, level, level + 1], [yes, yes, no, no], color="0.6", lw=1)
        for y, holds in ((yes, True), (no, False)):
            write(level + 0.04, y + 0.02, Condition(**node["condition"]).words(holds), va="bottom")
        return (yes + no) / 2

    draw(fitted["tree"], 0)
    axes.set(xlim=(-0.02, depth + 1), ylim=(leaf_heights[-1] - 0.4, 0.6))
    return axes


def _depth_of(node: dict[str, Any]) -> int:
    return 0 if "action" in node else 1 + max(_depth_of(node["yes"]), _depth_of(node["no"]))
