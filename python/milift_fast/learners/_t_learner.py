"""A model of the outcome for each arm."""

from typing import Any

from .._crossfit import Seed
from ._meta_learner import Learnt, MetaLearner, learn
from ._training import Training


class TLearner(MetaLearner):
    """A model of the outcome for each arm, and their difference. Arguments are as in `SLearner`."""

    __module__ = "milift_fast.learners"

    def __init__(self, model: Any = None, control: Any = None, *, random_state: Seed = 0) -> None:
        self.model = model
        self.control = control
        self.random_state = random_state


@learn.register
def _learn(learner: TLearner, training: Training) -> Learnt:
    models = training.of_each_arm(training.outcome_role(learner))
    return Learnt.of_outcomes([model.formula() for model in models])
