"""Fits the network on an experiment's rows, as the options say."""

import itertools
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data import Table, cross_fitting_folds
from .._inputs import Array
from .._models import Model
from .experiment import Experiment
from .groups import Split
from .options import Training

if TYPE_CHECKING:
    from .._crossfit import OutOfFold


def rows_to_train_on(experiment: Experiment, split: Split) -> int:
    if not split.share:
        return experiment.n_rows
    if not (n_held_out := experiment.side(split).n_rows):
        raise ValueError("no rows would be held out; raise --holdout")
    split.require_two_groups_on_each_side()
    return experiment.n_rows - n_held_out


def cross_evaluated(
    experiment: Experiment, features: dict[str, str], given: Training
) -> "OutOfFold":
    from .._crossfit import OutOfFold
    from .._network import fitted_model

    rows, X = experiment.sample(features, experiment.n_rows)
    rows = rows.oriented(experiment.lower_is_better, experiment.is_binary).checked("y")

    def fit(at: Array) -> Callable[[Array], Array]:
        estimator = _estimator(experiment, given).set_params(device=given.device)
        model = fitted_model(estimator, (Table(X.iloc[at]), rows.take(at)), findings=())
        return lambda new: model.uplift(Table(X.iloc[new]))

    return OutOfFold.of(
        fit, cross_fitting_folds(rows, given.folds or 2, given.seed), "the model", rows.n_arms - 1
    )


def _estimator(experiment: Experiment, given: Training) -> Any:
    # Only now, so that the checks answer quickly.
    from ..learners import UpliftEstimator

    tuning = {name: getattr(given, name) for name in ("mil_weight", "bag_size", "max_steps")}
    control = experiment.labels[0] if experiment.labels and experiment.arms[1:] else None
    estimator = UpliftEstimator(given.architecture, random_state=given.seed, control=control)
    return estimator.set_params(
        **{name: value for name, value in tuning.items() if value is not None}
    )


def trained(
    experiment: Experiment, features: dict[str, str], given: Training, in_memory: bool
) -> tuple[Model, dict[str, Any]]:
    """The model, and the parameters of the estimator that would fit it."""
    from .._network import Ranks, checked_device, fitted_model, launched_group

    rank, n_ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    direction = experiment.lower_is_better, experiment.is_binary

    def batches() -> Iterator[tuple[Any, ...]]:
        for rows, X in itertools.islice(experiment.batches(features), rank, None, n_ranks):
            outcome = rows.oriented(*direction).outcome
            arm = np.array(rows.labels, object)[rows.arm] if rows.labels else rows.arm
            yield X, outcome, arm, rows.weight, rows.propensity, rows.groups

    estimator = _estimator(experiment, given)
    parameters, estimator.device = estimator.get_params(), given.device
    options: dict[str, Any] = {"checkpoint_path": given.checkpoint, "findings": ()}
    if n_ranks > 1:
        with (
            launched_group(checked_device(given.device)) as estimator.device,
            Ranks.joined(True) as ranks,
        ):
            return fitted_model(estimator, batches, ranks=ranks, **options), parameters
    if not in_memory:
        return fitted_model(estimator, batches, **options), parameters
    rows, X = experiment.sample(features, experiment.n_rows)
    whole = Table(X), rows.oriented(*direction).checked("y")
    return fitted_model(estimator, whole, **options), parameters
