"""Plots of budgets and rules."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..policy import Condition, GainCurve, PolicyTree
from ._axes import add_legend, labelled_axes, warn_of

_MOST_DRAWN_ARMS = 6


def gain_curve(curve: GainCurve, *, net: bool = False, ax: Axes | None = None) -> Axes:
    """What `mf.policy.gain_curve` returns, beside no targeting and the best six single arms.

    `net` takes the spend off the gain, which must then be in money.
    """
    if not isinstance(curve, GainCurve):
        raise TypeError(f"curve is a {type(curve).__name__}; pass mf.policy.gain_curve(...)")
    unit = "Profit" if net else "Gain"
    ax = labelled_axes(ax, f"{unit} by budget", "Spend per customer", f"{unit} per customer")

    def draw(own: GainCurve, **style: Any) -> Any:
        return ax.plot(own.spend, own.value - net * own.spend, **style)[0]

    line, spend = draw(curve, linewidth=2, zorder=3), curve.spend
    low, high = (end - net * spend for end in (curve.low, curve.high))
    ax.fill_between(spend, low, high, color=line.get_color(), alpha=0.15, lw=0)
    entries: list[tuple[Artist, str]] = [(line, f"Best offer first ({100 * curve.level:g}% band)")]
    best = sorted(curve.single_arms.items(), key=lambda pair: -np.max(pair[1].value))
    entries += [(draw(own, linewidth=1), f"Only {arm}") for arm, own in best[:_MOST_DRAWN_ARMS]]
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
    axes, fitted, heights = labelled_axes(ax, "", "", ""), tree.to_dict(), list[float]()
    axes.set_axis_off()

    def depth_of(node: dict[str, Any]) -> int:
        return 0 if "action" in node else 1 + max(depth_of(node["yes"]), depth_of(node["no"]))

    depth = depth_of(fitted["tree"])
    size, width = 11 - depth, 66 // (depth + 1)

    def write(x: float, y: float, text: str, **style: Any) -> None:
        axes.text(
            x, y, textwrap.fill(text, width, max_lines=3), size=size, parse_math=False, **style
        )

    def draw(node: dict[str, Any], level: int) -> float:
        if "action" in node:
            heights.append(y := -float(len(heights)))
            colour = f"C{node['action'] - 1}" if node["action"] else "0.5"
            box = {"boxstyle": "round", "facecolor": colour, "alpha": 0.25, "lw": 0}
            axes.plot([level, depth], [y, y], color="0.6", lw=1)
            name = fitted["action_names"][node["action"]]
            write(depth + 0.05, y, f"{name} ({node['share']:.0%})", va="center", bbox=box)
            return y
        yes, no = (draw(node[side], level + 1) for side in ("yes", "no"))
        axes.plot([level + 1, level, level, level + 1], [yes, yes, no, no], color="0.6", lw=1)
        for y, holds in ((yes, True), (no, False)):
            write(level + 0.04, y + 0.02, Condition(**node["condition"]).words(holds), va="bottom")
        return (yes + no) / 2

    draw(fitted["tree"], 0)
    axes.set(xlim=(-0.02, depth + 1), ylim=(heights[-1] - 0.4, 0.6))
    return axes
