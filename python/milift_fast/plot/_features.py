"""Plots of what a model relies on."""

from matplotlib.axes import Axes

from .. import _inputs
from .._results import Importance
from ._axes import label_rows, labelled_axes, warn_of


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
