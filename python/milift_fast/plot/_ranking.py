"""Plots of how well scores rank customers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .. import _inputs, _metrics, _values
from .._data import by_arm, distinct_labels, in_arm_order, labelled_rows
from .._results import Curve, QuantileTable
from ._axes import add_legend, draw_band, in_percent, labelled_axes, warn_of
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
    `milift_fast.uplift_curve`. With `control=`, the treatment holds labels, scores have a column
    for each treated arm, and each arm is drawn against the control.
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
    """Each slice's uplift as a bar. `options` are those of `milift_fast.uplift_by_quantile`.

    `control=` is as in `uplift_curve`.
    """
    tables = _of_arms(_metrics.uplift_by_quantile, y_true, uplift, treatment, options)
    return quantile_table(tables, ax=ax)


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
    ends: list[float] = []  # one for each arm
    for curve in named.values():
        if not np.isclose(curve.value[-1], ends, rtol=1e-6, atol=0).any():
            ends.append(curve.value[-1])
    for end in ends:
        (random,) = ax.plot([0, 1], [0, end], "--", color="0.4", label="Random targeting")
    ax.set_xlim(0, 1)
    in_percent(ax.xaxis)
    add_legend(ax, [*entries, (random, "Random targeting")])
    return ax


def quantile_table(
    table: QuantileTable | Mapping[str, QuantileTable], *, ax: Axes | None = None
) -> Axes:
    """A quantile table that is already computed, such as a stream's; or a dict of them by arm."""
    named = table if isinstance(table, Mapping) else {"": table}
    if len(sizes := {len(each.uplift) for each in named.values()}) != 1:
        raise ValueError("give at least one table, and the same number of slices in each")
    slices = np.arange(1, sizes.pop() + 1)
    xlabel = f"Customers in {len(slices)} equal slices (1 = highest scores)"
    ax = labelled_axes(ax, "Observed uplift by score", xlabel, "Extra outcome per contact")
    width = 0.8 / len(named)
    entries: list[tuple[Any, str]] = []
    for number, (name, each) in enumerate(named.items()):
        places = slices - 0.4 + (number + 0.5) * width
        bars = ax.bar(places, each.uplift, width, alpha=0.75)
        whiskers = ax.errorbar(
            places, each.uplift, each.high - each.uplift, fmt="none", color="0.15"
        )
        colour = bars[0].get_facecolor() if len(named) > 1 else "0.4"
        average = ax.axhline(each.uplift.mean(), linestyle="--", color=colour)
        if len(named) > 1:
            entries.append((bars, str(name)))
        warn_of(each.notes)
    ax.axhline(0, color="0.15", linewidth=0.8)
    ax.set_xlim(0.4, len(slices) + 0.6)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    entries += [(average, "Average effect"), (whiskers, f"{100 * each.level:g}% interval")]
    add_legend(ax, entries)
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
    if not isinstance(uplift, Mapping) or _is_by_arm(uplift, treatment, options.get("control")):
        of_arms = _of_arms(metric, y_true, uplift, treatment, options)
        return {arm or "Model": curve for arm, curve in of_arms.items()}
    by_model = {}
    for name, scores in uplift.items():
        with _inputs.located(f"for model {name!r}"):
            for arm, curve in _of_arms(metric, y_true, scores, treatment, options).items():
                by_model[f"{name}: {arm}" if arm else name] = curve
    return by_model


def _is_by_arm(uplift: Mapping[Any, Any], treatment: ArrayLike, control: Any) -> bool:
    """Among several arms a model has a matrix, so a dict of vectors is one model's."""
    if control is None or any(len(np.shape(scores)) > 1 for scores in uplift.values()):
        return False
    return len(distinct_labels(treatment)) > 2


def _of_arms(
    metric: Callable[..., Any], y_true: Any, uplift: Any, treatment: Any, options: dict[str, Any]
) -> dict[str, Any]:
    """The metric of each treated arm against the control, by label; by "" if arms are 1 and 0."""
    options = dict(options)
    if (control := options.pop("control", None)) is None:
        if np.shape(uplift)[1:] > (1,):
            raise ValueError("uplift has several columns; for several arms, also pass control=")
        return {"": metric(y_true, uplift, treatment, **options)}
    baseline = options.pop("baseline", None)
    rows = labelled_rows(
        y_true,
        treatment,
        control,
        sample_weight=options.pop("sample_weight", None),
        propensity=options.pop("propensity", None),
        groups=options.pop("groups", None),
        beside=_values.by_row("uplift", uplift) | {"baseline": baseline},
    )
    before = None if baseline is None else _values.numbers("baseline", baseline, rows.n_rows)
    ordered = in_arm_order(uplift, rows.arms, "uplift")
    scores = by_arm("uplift", ordered, rows.n_rows, len(rows.arms))
    results = {}
    for number, label in enumerate(rows.arms, 1):
        in_pair, pair = rows.pair(number)
        results[str(label)] = metric(
            pair.outcome,
            scores[in_pair, number - 1],
            pair.arm,
            sample_weight=pair.weight,
            propensity=pair.propensity,
            groups=pair.groups,
            baseline=None if before is None else before[in_pair],
            **options,
        )
    return results
