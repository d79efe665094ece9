"""Plots of what a model relies on."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import _inputs
from .._explanation import Explanation, as_text
from .._results import Importance
from ._axes import AS_TEXT, drawable, label_rows, labelled_axes, warn_of

_CONTRIBUTION = "Contribution to the uplift"
_MOST_DOTS = 2_000
_MOST_LABELS = 12


def importance(result: Importance, *, n_features: int = 15, ax: Axes | None = None) -> Axes:
    """The top of `UpliftEstimator.permutation_importance`, as bars with intervals."""
    if not isinstance(result, Importance):
        raise TypeError(
            "result is no Importance; pass model.permutation_importance(X, y, treatment)"
        )
    top = slice(_inputs.whole_number("n_features", n_features))
    xlabel = f"AUUC lost when the feature is shuffled ({100 * result.level:g}% interval)"
    ax = labelled_axes(ax, "Features that drive the uplift", xlabel, "")
    value = result.value[top]
    places = label_rows(ax, result.feature[top])
    ax.barh(places, value, xerr=result.high[top] - value, alpha=0.75, ecolor="0.15")
    warn_of(result.notes)
    return ax


def contributions(
    why: Explanation,
    row: int | None = None,
    *,
    arm: Any = None,
    n_features: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """What `explain` returns: one `row`'s as bars, or all as dots, darker for higher numbers."""
    why = _of_one_arm(why, arm)
    sizes = why.sizes if row is None else np.abs(why.values[row])
    top = np.argsort(-sizes, kind="stable")[: _inputs.whole_number("n_features", n_features)]
    title = "What moves the uplift" if row is None else f"Why row {row} scores as it does"
    ax = labelled_axes(ax, title, _CONTRIBUTION, "")
    if row is not None:
        values = why.values[row, top]
        places = label_rows(ax, [why.stated(place, row) for place in top])
        ax.barh(places, values, color=["C0" if value > 0 else "C3" for value in values])
        return ax
    shown = _shown(why)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(why.values[shown]))
    places = label_rows(ax, [why.feature_names[place] for place in top])
    for height, place in zip(places, top, strict=True):
        cells = why.data[place][shown]
        colours: dict[str, Any] = {"color": "0.55"}
        if cells.dtype != object:
            ranks = np.sort(cells).searchsorted(cells) / len(cells)
            colours = {"c": ranks, "cmap": "viridis_r", "vmin": -0.1, "vmax": 1}
        ax.scatter(why.values[shown, place], height + jitter, s=6, linewidths=0, **colours)
    ax.set_xlabel(f"{_CONTRIBUTION} (darker: a higher value)")
    return ax


def dependence(why: Explanation, feature: str, *, arm: Any = None, ax: Axes | None = None) -> Axes:
    """One feature's contribution against its own value, with a dot for each row."""
    why = _of_one_arm(why, arm)
    _inputs.require_choice("feature", feature, why.feature_names)
    place, shown = why.feature_names.index(feature), _shown(why)
    cells, values = why.data[place][shown], why.values[shown, place]
    ax = labelled_axes(ax, f"Uplift by {feature}", "", _CONTRIBUTION)
    ax.set_xlabel(drawable(feature), **AS_TEXT)
    if cells.dtype == object:
        labels, codes, counts = np.unique(
            list(map(as_text, cells)), return_inverse=True, return_counts=True
        )
        common = np.sort(np.argsort(-counts)[:_MOST_LABELS])
        ax.set_xticks(range(len(common)), list(map(drawable, labels[common])), **AS_TEXT)
        is_common = np.isin(codes, common)
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, is_common.sum())
        cells, values = common.searchsorted(codes[is_common]) + jitter, values[is_common]
    elif cells.dtype.kind == "m":
        cells = cells / np.timedelta64(1, "D")
    ax.scatter(cells, values, s=8, alpha=0.5, linewidths=0)
    ax.axhline(0, color="0.15", linewidth=0.8)
    return ax


def _of_one_arm(why: Explanation, arm: Any) -> Explanation:
    if not isinstance(why, Explanation):
        raise TypeError("this is no Explanation; pass model.explain(X)")
    if arm is None and len(why.arms) > 1:
        raise ValueError(f"there are several arms; pass one of {list(why.arms)} as arm=")
    return why.arm(arm)


def _shown(why: Explanation) -> slice:
    return slice(0, None, len(why.values) // _MOST_DOTS + 1)
