"""One model of the outcome, which reads the arm as a feature."""

from typing import Any

import numpy as np

from .._crossfit import Seed, holds_a_pipeline
from .._models import Inputs, UserObject
from .._results import Floats
from ._meta_learner import Learnt, MetaLearner, learn
from ._training import Training


class SLearner(MetaLearner):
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
        self.model = model
        self.control = control
        self.random_state = random_state


@learn.register
def _learn(learner: SLearner, training: Training) -> Learnt:
    rows = training.rows
    flags = np.eye(rows.n_arms)
    fitted = training.fit(
        training.outcome_role(learner),
        rows.outcome,
        training.balancing_weights,
        arm_flags=flags[rows.arm.astype(int)],
    )
    if isinstance(fitted.model, UserObject):
        _require_the_arm(fitted.model, training.inputs, flags)
    return Learnt.of_outcomes([fitted.formula(of_arm) for of_arm in flags.tolist()])


def _require_the_arm(part: UserObject, inputs: Inputs, flags: Floats) -> None:
    """Refuses a pipeline, however wrapped, whose last step sees the same row in every arm."""
    first_row_in_each_arm = inputs.view(part.view, np.zeros(len(flags), int), flags)
    if _drops_the_arm(part.fitted, first_row_in_each_arm):
        raise ValueError(
            "model drops the arms' flags, the columns 'arm 0', 'arm 1' and so on, so every "
            "uplift would be 0; give its ColumnTransformer a step ('passthrough', ['arm 0', "
            "'arm 1', ...])"
        )


def _drops_the_arm(model: Any, x: Any) -> bool:
    from sklearn.pipeline import Pipeline

    if not isinstance(model, Pipeline):
        return any(_drops_the_arm(inner, x) for inner in _fitted_inside(model))
    if len(model) > 1:
        x = model[:-1].transform(x)
    seen = x.toarray() if hasattr(x, "toarray") else np.asarray(x)
    return len({repr(row.tolist()) for row in seen}) == 1 or _drops_the_arm(model[-1], x)


def _fitted_inside(model: Any) -> list[Any]:
    """The fitted models to which a wrapper passes its rows as they are."""
    if not holds_a_pipeline(model) or hasattr(model, "estimators_features_"):  # as bagging has
        return []
    return [
        *(
            getattr(model, name)
            for name in ("best_estimator_", "regressor_")
            if hasattr(model, name)
        ),
        *(calibrated.estimator for calibrated in getattr(model, "calibrated_classifiers_", ())),
        *getattr(model, "estimators_", ()),
    ]
