"""One model of the outcome, which reads the arm as a feature."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._crossfit import FittedRole, Inputs, Seed
from .._results import Floats
from ._learner import Learner
from ._training import Training, expected


class SLearner(Learner):
    """One model of the outcome, given the features and a flag for each arm. It shrinks effects.

    Args:
        model: A scikit-learn regressor, or for 0/1 outcomes a classifier; by default, boosted
            trees. A pipeline gets `X` as it is, and other models its numbers, with flags for its
            labels.
        control: The label of the arm that was left alone, as in `UpliftEstimator`.
        random_state: Seeds any folds, and any model that has no seed.
    """

    __module__ = "milift_fast.learners"

    def __init__(self, model: Any = None, control: Any = None, *, random_state: Seed = 0) -> None:
        self.model, self.control, self.random_state = model, control, random_state

    def _learn(self, training: Training) -> FittedRole:
        rows, flags = training.rows, np.eye(training.rows.n_arms)
        weight, arm = training.balancing_weights, flags[rows.arm.astype(int)]
        own = training.fit(training.outcome_role(self), rows.outcome, weight, arm)
        _require_the_arm(getattr(own.fitted, "best_estimator_", own.fitted), training.inputs, flags)
        return own

    def _uplift(self, parts: FittedRole, inputs: Inputs) -> list[Floats]:
        flags = (np.tile(own, (inputs.table.n_rows, 1)) for own in np.eye(len(self.arms_) + 1))
        control, *treated = (expected(parts, inputs, arm=own) for own in flags)
        return [own - control for own in treated]


def _require_the_arm(model: Any, inputs: Inputs, flags: Floats) -> None:
    if isinstance(model, Pipeline) and len(model) > 1:
        x = model[:-1].transform(inputs.for_model(model, np.zeros(len(flags), int), flags))
        seen = x.toarray() if hasattr(x, "toarray") else np.asarray(x)
        if len({repr(row.tolist()) for row in seen}) == 1:
            raise ValueError(
                "model drops the arms' flags, the columns 'arm 0', 'arm 1' and so on, so every "
                "uplift would be 0; give its ColumnTransformer a step ('passthrough', ['arm 0', "
                "'arm 1', ...])"
            )
