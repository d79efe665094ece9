"""Fits a learner on rows that a task has already read and checked."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import _inputs
from .._data import Rows, Table
from .._models import Model
from .._network import Batches, Ranks, fitted_model
from ._dr_learner import DRLearner
from ._estimator import UpliftEstimator
from ._r_learner import RLearner
from ._s_learner import SLearner
from ._stack import Stack
from ._t_learner import TLearner
from ._x_learner import XLearner

_NAMED = {
    "network": UpliftEstimator,
    "s": SLearner,
    "t": TLearner,
    "x": XLearner,
    "r": RLearner,
    "dr": DRLearner,
    "stack": Stack,
}


def named_learner(name: str, *, seed: int) -> Any:
    """The unfitted learner, with its default models, that `--learner` calls by this name."""
    _inputs.require_choice("learner", name, _NAMED)
    return _NAMED[name](random_state=seed)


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
