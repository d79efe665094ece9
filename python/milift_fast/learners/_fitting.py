"""Fits a learner on rows that a task has already read and checked."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from .._data import Rows, Table
from .._models import Model
from .._network import Batches, Ranks, fitted_model


def fit_model(
    learner: Any,
    experiment: tuple[Table, Rows] | Batches,
    *,
    labels: tuple[Any, ...] | None = None,
    checkpoint: Path | None = None,
    distributed: bool = False,
) -> Model:
    """The model that a copy of `learner` makes of these rows. No check is run again.

    The arms are those of `Rows`, whatever the learner's `control`. Batches yield `(Table, Rows)`
    with these `labels`. Only `UpliftEstimator` takes batches, a checkpoint or ranks.
    """
    with Ranks.joined(distributed) as ranks:
        model = fitted_model(
            learner, experiment, None, checkpoint, ranks, findings=(), labels=labels
        )
    return replace(model, parameters=learner.get_params() | {"device": "cpu", "progress": None})
