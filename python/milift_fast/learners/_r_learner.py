"""The outcome's residual on the treatment's (Nie and Wager 2021)."""

from typing import Any

from .._crossfit import FittedRole, Inputs, Seed
from .._results import Floats
from ._learner import Learner
from ._training import Training, effect_role, expected


class RLearner(Learner):
    """Learns the outcome's cross-fitted residual from the treatment's. It suits poor overlap.

    The arguments are those of `XLearner`. The effect's model must take `sample_weight`.

    Args:
        n_folds: By default 5, or 3 past 50,000 rows. Each row's is kept in `fold_`.
    """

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
        found = []
        for arm in training.treated_arms:
            is_in, surprise = (
                training.is_in_pair(arm),
                (rows.arm > 0) - training.chance_in_pair(arm),
            )
            residual = rows.outcome - training.out_of_fold(outcome, rows.outcome, is_in)[:, -1]
            weight = rows.weights() * is_in * surprise**2
            found.append(training.fit(effect, residual / surprise, weight))
        self.fold_ = training.fold
        return found

    def _uplift(self, parts: list[FittedRole], inputs: Inputs) -> list[Floats]:
        return [expected(own, inputs) for own in parts]
