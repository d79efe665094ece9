"""Plots of how well scores rank customers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from .. import _inputs, _metrics
from .._results import Curve, QuantileTable
from ._axes import add_legend, draw_band, labelled_axes, warn_of
from ._effects import toc

Scores = ArrayLike | Mapping[str, ArrayLike]

_N_POINTS = 201
_TITLES_AND_UNITS = {
    "uplift": ("Uplift curve", "Extra outcome per customer"),
    "qini": ("Qini curve", "Extra outcome per treated customer"),
}


def uplift_curve(
    y_true: ArrayLike,
    uplift: Scores,
    treatment: ArrayLike,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Uplift curves with their bands, beside random targeting.

    `uplift` is one model's scores, or a dict of scores by model name. `options` are those of
    `milift_fast.uplift_curve`.
    """
    return curves(_of_each(_metrics.uplift_curve, y_true, uplift, treatment, options), ax=ax)


def qini_curve(
    y_true: ArrayLike,
    uplift: Scores,
    treatment: ArrayLike,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Qini curves with their bands, beside random targeting. Arguments are `uplift_curve`'s."""
    return curves(_of_each(_metrics.qini_curve, y_true, uplift, treatment, options), ax=ax)


def uplift_by_quantile(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Each slice's uplift as a bar. `options` are those of `milift_fast.uplift_by_quantile`."""
    return quantile_table(_metrics.uplift_by_quantile(y_true, uplift, treatment, **options), ax=ax)


def curves(results: Curve | Mapping[str, Curve], *, ax: Axes | None = None) -> Axes:
    """Curves that are already computed, such as a stream's: one, or a dict by model name."""
    named = {"Model": results} if isinstance(results, Curve) else results
    if not isinstance(named, Mapping) or not all(
        isinstance(curve, Curve) for curve in named.values()
    ):
        raise TypeError(f"results is a {type(results).__name__}; pass a Curve, or a dict of them")
    if not named:
        raise ValueError("there is no model to plot; give at least one")
    xlabel = "Share of customers contacted, highest scores first"
    if len(kinds := {curve.kind for curve in named.values()}) > 1:
        raise ValueError(f"these curves are of the kinds {sorted(kinds)}; plot each kind apart")
    if kinds == {"toc"}:
        return toc(named, ax=ax)
    title, unit = _TITLES_AND_UNITS[kinds.pop()]
    ax = labelled_axes(ax, title, xlabel, unit)
    entries: list[tuple[Artist, str]] = []
    for name, curve in named.items():
        entries.append(draw_band(ax, str(name), curve.fraction, curve))
        warn_of(curve.notes)
    (random,) = ax.plot([0, 1], [0, curve.value[-1]], "--", color="0.4", label="Random targeting")
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    add_legend(ax, [*entries, (random, "Random targeting")])
    return ax


def quantile_table(table: QuantileTable, *, ax: Axes | None = None) -> Axes:
    """A quantile table that is already computed, such as a stream's."""
    slices = np.arange(1, len(table.uplift) + 1)
    xlabel = f"Customers in {len(slices)} equal slices (1 = highest scores)"
    ax = labelled_axes(ax, "Observed uplift by score", xlabel, "Extra outcome per contact")
    ax.bar(slices, table.uplift, alpha=0.75)
    label = f"{100 * table.level:g}% interval"
    bars = ax.errorbar(slices, table.uplift, table.high - table.uplift, fmt="none", color="0.15")
    average = ax.axhline(table.uplift.mean(), linestyle="--", color="0.4")
    ax.axhline(0, color="0.15", linewidth=0.8)
    ax.set_xlim(0.4, len(slices) + 0.6)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    add_legend(ax, [(average, "Average effect"), (bars, label)])
    warn_of(table.notes)
    return ax


def _of_each(
    metric: Callable[..., Curve],
    y_true: ArrayLike,
    uplift: Scores,
    treatment: ArrayLike,
    options: dict[str, Any],
) -> dict[str, Curve]:
    """Each model's curve, by name."""
    options = {"n_points": _N_POINTS} | options
    if not isinstance(uplift, Mapping):
        return {"Model": metric(y_true, uplift, treatment, **options)}
    by_model = {}
    for name, scores in uplift.items():
        with _inputs.located(f"for model {name!r}"):
            by_model[name] = metric(y_true, scores, treatment, **options)
    return by_model
