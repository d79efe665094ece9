"""The outcome's residual on the treatment's (Nie and Wager 2021)."""

from typing import Any

from .._crossfit import Seed
from ._meta_learner import Learnt, MetaLearner, learn
from ._training import Training, effect_role


class RLearner(MetaLearner):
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
        self.model = model
        self.control = control
        self.random_state = random_state
        self.outcome_model = outcome_model
        self.effect_model = effect_model
        self.propensity_model = propensity_model
        self.n_folds = n_folds


@learn.register
def _learn(learner: RLearner, training: Training) -> Learnt:
    rows = training.rows
    outcome = training.outcome_role(learner)
    effect = effect_role(learner)
    effects = []
    for arm in training.treated_arms:
        in_pair = training.is_in_pair(arm)
        arm_residual = (rows.arm > 0) - training.propensity_in_pair(arm)
        residual = rows.outcome - training.out_of_fold(outcome, rows.outcome, in_pair)[:, -1]
        weight = rows.weights() * in_pair * arm_residual**2
        effects.append(training.fit(effect, residual / arm_residual, weight).formula())
    return Learnt(effects, attributes={"fold_": training.fold})
