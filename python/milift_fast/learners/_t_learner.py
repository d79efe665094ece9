"""A model of the outcome for each arm."""

from typing import Any

from .._crossfit import FittedRole, Inputs, Seed
from .._results import Floats
from ._learner import Learner
from ._training import Training, expected


class TLearner(Learner):
    """A model of the outcome for each arm, and their difference. Arguments are as in `SLearner`."""

    __module__ = "milift_fast.learners"

    def __init__(self, model: Any = None, control: Any = None, *, random_state: Seed = 0) -> None:
        self.model, self.control, self.random_state = model, control, random_state

    def _learn(self, training: Training) -> list[FittedRole]:
        return training.of_each_arm(training.outcome_role(self))

    def _uplift(self, parts: list[FittedRole], inputs: Inputs) -> list[Floats]:
        control, *treated = (expected(own, inputs) for own in parts)
        return [own - control for own in treated]
