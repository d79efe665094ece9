"""A regression of doubly robust scores (Kennedy 2023)."""

from typing import Any

from .._crossfit import FittedRole, Inputs, Predictions, Seed
from .._results import Floats
from ._learner import Learner
from ._training import Training, effect_role, expected


class DRLearner(Learner):
    """Learns the doubly robust scores of `mf.effects`. The arguments are those of `RLearner`."""

    __module__ = "milift_fast.learners"

    def __init__(
        self,
        model: Any = None,
        control: Any = None,
        *,
        outcome_model: Any = None,
        effect_model: Any = None,
        propensity_model: Any = None,
        n_folds: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.model, self.control, self.random_state = model, control, random_state
        self.outcome_model, self.effect_model = outcome_model, effect_model
        self.propensity_model, self.n_folds = propensity_model, n_folds

    def _learn(self, training: Training) -> list[FittedRole]:
        rows, outcome, effect = training.rows, training.outcome_role(self), effect_role(self)
        outcomes = training.outcomes(outcome.model, outcome.name)
        control, *treated = Predictions(training.propensities, outcomes).by_arm(rows).T
        found = [training.fit(effect, own - control, rows.weights()) for own in treated]
        self.fold_ = training.fold
        return found

    def _uplift(self, parts: list[FittedRole], inputs: Inputs) -> list[Floats]:
        return [expected(own, inputs) for own in parts]
