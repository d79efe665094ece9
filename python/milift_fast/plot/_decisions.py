"""Plots of money, and of the probabilities behind it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._data import equal_count_edges, group_ids
from .._inputs import Array
from .._results import Floats
from .._stats import margin, variance
from ..policy import ProfitCurve
from ._axes import add_legend, draw_band, in_percent, labelled_axes, warn_of


def profit_curve(
    results: ProfitCurve | Mapping[str, ProfitCurve], *, ax: Axes | None = None
) -> Axes:
    """What `mf.policy.profit_curve` returns: one curve, or a dict by model name.

    A marker at each curve's best point shows its held-out profit, which is often below the peak.
    """
    named = results if isinstance(results, Mapping) else {"Model": results}
    if not named or not all(isinstance(curve, ProfitCurve) for curve in named.values()):
        raise TypeError("results holds no profit curve; pass mf.policy.profit_curve(...)")
    if len(kinds := {curve.over for curve in named.values()}) > 1:
        raise ValueError("these curves are over both depth and budget; plot each kind apart")
    by_depth = kinds == {"depth"}
    xlabel = "Share of customers contacted, best first" if by_depth else "Spend per customer"
    ax = labelled_axes(ax, "Profit over contacting no one", xlabel, "Profit per customer")
    entries: list[tuple[Artist, str]] = []
    for name, curve in named.items():
        axis = curve.fraction if by_depth else curve.spend
        best = curve.best_profit
        entries.append(draw_band(ax, str(name), axis, curve))
        colour = ax.lines[-1].get_color()
        ax.errorbar(axis[curve.best], best.value, best.high - best.value, color=colour, capsize=3)
        (marker,) = ax.plot(axis[curve.best], best.value, "o", color=colour, clip_on=False)
        entries.append((marker, f"Best at {curve.fraction[curve.best]:.0%}, held out"))
        warn_of(curve.notes)
    (random,) = ax.plot([0, axis[-1]], [0, curve.value[-1]], "--", color="0.4")
    ax.axhline(0, color="0.15", linewidth=0.8)
    ax.margins(x=0)
    if by_depth:
        in_percent(ax.xaxis)
    add_legend(ax, [*entries, (random, "Random targeting")])
    return ax


def reliability(
    y_true: ArrayLike,
    probability: ArrayLike | Mapping[str, ArrayLike],
    *,
    n_bins: int = 10,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Observed response rates against predicted ones, in bins of equal count.

    `probability` is one model's chances of responding, or a dict of them by model name. Use rows
    that the models were not fitted on. The bars are Wilson intervals, which allow for `groups`.
    """
    named = probability if isinstance(probability, Mapping) else {"Model": probability}
    y = _values.flags("y_true", y_true)
    if not named or not len(y):
        raise ValueError("there is nothing to plot; give at least one model and one row")
    _inputs.require_share("level", level)
    n_bins = _inputs.whole_number("n_bins", n_bins)
    weight = _values.weights(sample_weight, len(y))
    ids = None if groups is None else group_ids(groups, len(y))
    points = {}
    for name, given in named.items():
        columns = {"y_true": y_true, "probability": given, "sample_weight": sample_weight}
        _inputs.require_same_index(columns | {"groups": groups})
        predicted = _values.numbers("probability", given, len(y))
        _values.require_probabilities("probability", predicted)
        points[name] = _binned_rates(y, predicted, weight, groups=ids, n_bins=n_bins, level=level)
    ax = labelled_axes(ax, "Reliability", "Predicted chance of responding", "Share who responded")
    entries: list[tuple[Artist, str]] = []
    for name, (predicted, observed, low, high) in points.items():
        (line,) = ax.plot(predicted, observed, "o-", markersize=4)
        ax.vlines(predicted, low, high, color=line.get_color(), alpha=0.6)
        entries.append((line, f"{name} ({100 * level:g}% intervals)"))
    diagonal = ax.axline((0, 0), slope=1, linestyle="--", color="0.4")
    for axis in (ax.xaxis, ax.yaxis):
        in_percent(axis)
    add_legend(ax, [*entries, (diagonal, "Perfect")])
    return ax


def _binned_rates(
    y: Array,
    probability: Floats,
    weight: Floats,
    *,
    groups: Array | None,
    n_bins: int,
    level: float,
) -> list[Floats]:
    """Each bin's predicted rate, its observed rate, and the ends of its Wilson interval."""
    bins = equal_count_edges(probability, weight, n_bins).searchsorted(probability)
    weight = weight / weight.max()
    total = np.bincount(bins, weight)
    predicted = np.bincount(bins, weight * probability) / total
    rate = np.bincount(bins, weight * y) / total
    influences = weight * (y - rate[bins]) / total[bins]
    variances = np.empty(len(total))
    for number in range(len(total)):
        in_bin = bins == number
        variances[number] = variance(influences[in_bin], None if groups is None else groups[in_bin])
    # One over the number of unweighted rows that would give this variance.
    inverse = np.bincount(bins, weight**2) / total**2
    np.divide(variances, rate * (1 - rate), out=inverse, where=(rate > 0) & (rate < 1))
    pull = margin(1, level) ** 2 * inverse
    centre = rate + pull / 2
    reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return [predicted, rate, (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)]
