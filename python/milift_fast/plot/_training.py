"""Plots of a fit."""

from typing import Any, Literal

from matplotlib.axes import Axes

from .. import _inputs
from ._axes import add_legend, labelled_axes


def history(
    model: Any, *, metric: Literal["loss", "auuc"] = "loss", ax: Axes | None = None
) -> Axes:
    """A fitted `UpliftEstimator`'s losses or validation AUUC by step, and the step that it kept."""
    _inputs.require_choice("metric", metric, ("loss", "auuc"))
    if not hasattr(model, "history_"):
        raise ValueError("model has no training history; pass an UpliftEstimator after fit()")
    record = model.history_
    ax = labelled_axes(
        ax, "Training history", "Training step", "Loss" if metric == "loss" else "AUUC"
    )
    if metric == "loss":
        ax.plot(record.step, record.validation_loss, ".-", label="Validation rows")
        ax.plot(record.step, record.training_loss, ".-", label="Training rows, bag loss left out")
    else:
        ax.plot(record.step, record.validation_auuc, ".-", label="Validation rows")
    ax.axvline(record.best_step, linestyle="--", color="0.4", label="Weights kept")
    add_legend(ax, list(zip(*ax.get_legend_handles_labels(), strict=True)))
    return ax
