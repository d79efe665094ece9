"""Fits a learner on rows that a task, or a stack, has already read and checked."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.base import clone

from .. import _inputs
from .._crossfit import foreign_effects, ignored_design, learnt_encoder, require_uplift_model
from .._data import Rows, Table
from .._models import Formula, Inputs, Model, blamed, plain_parameters
from .._network import Batches, fitted_model, model_for_task
from ._base import Estimator
from ._estimator import UpliftEstimator
from ._meta_learner import learn
from ._training import MIN_ROWS_PER_ARM, Training, estimates_propensity


def fit_model(
    learner: Any,
    experiment: tuple[Table, Rows] | Batches,
    *,
    labels: tuple[Any, ...] | None = None,
    checkpoint: Path | None = None,
    distributed: bool = False,
) -> Model:
    """The model that a copy of `learner`, of ours or of another library, makes of these rows.

    No check is run again. The arms are those of `Rows`, whatever the learner's `control`. Batches
    yield `(Table, Rows)` with these `labels`. Only `UpliftEstimator` takes batches, a checkpoint or
    ranks.
    """
    if isinstance(learner, UpliftEstimator):
        return model_for_task(
            clone(learner),
            experiment,
            labels=labels,
            checkpoint=checkpoint,
            distributed=distributed,
        )

    require_uplift_model("learner", learner)
    name = type(learner).__name__
    if distributed:
        raise ValueError(f"{name} fits in one process; run it alone, or use the network")
    if checkpoint is not None:
        raise ValueError(f"{name} writes no checkpoint; leave that out, or use the network")
    if not isinstance(experiment, tuple):
        raise ValueError(
            f"{name} needs all rows in memory, and these come in batches; allow more memory, fit "
            "on a sample, or use the network"
        )
    table, rows = experiment
    inputs = Inputs(table, learnt_encoder(table, rows))
    if not _is_meta_learner(learner):
        return _foreign_model(learner, inputs, rows)
    model = _meta_model(clone(learner), inputs, rows)
    return replace(model, parameters=plain_parameters(learner.get_params(deep=False)))


def fitted_effects(
    who: str, learner: Any, inputs: Inputs, rows: Rows, seed: int
) -> Sequence[Formula]:
    """Each treated arm's effect, by a stack's member. It gets the seed if it has none."""
    is_network = type(learner) is UpliftEstimator
    if not is_network and not _is_meta_learner(learner):
        return foreign_effects(who, learner, inputs, rows, seed)
    if isinstance(learner, Estimator):
        learner = clone(learner)
    if learner.random_state is None:
        learner.random_state = seed
    if is_network:
        experiment = inputs.table, rows
        return fitted_model(learner, experiment, findings=()).effects
    return _meta_model(learner, inputs, rows).effects


def _is_meta_learner(learner: Any) -> bool:
    """A user's subclass is not, since its own `fit` and `predict` must run."""
    return type(learner) in learn.registry


def _meta_model(learner: Any, inputs: Inputs, rows: Rows) -> Model:
    rows.require_both_arms(MIN_ROWS_PER_ARM)
    training = Training(
        learner,
        inputs.X,
        inputs.table,
        rows,
        is_observed=estimates_propensity(learner, rows.propensity),
        encoder=inputs.encoder,
    )
    return learn(learner, training).model(learner, training)


def _foreign_model(learner: Any, inputs: Inputs, rows: Rows) -> Model:
    name = type(learner).__name__
    if ignored := " or ".join(ignored_design(learner, rows)):
        _inputs.warn(f"{name} takes no {ignored}, so it is fitted without")
    with blamed(name):
        effects = foreign_effects(name, learner, inputs, rows, seed=0)
    return Model(
        name=name,
        encoder=inputs.encoder,
        outcome="binary" if rows.is_binary else "real",
        effects=tuple(effects),
        labels=rows.labels,
    )
