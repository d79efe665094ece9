"""A regression of doubly robust scores (Kennedy 2023)."""

from typing import Any

from .._crossfit import Predictions, Seed
from ._meta_learner import Learnt, MetaLearner, learn
from ._training import Training, effect_role


class DRLearner(MetaLearner):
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
        self.model = model
        self.control = control
        self.random_state = random_state
        self.outcome_model = outcome_model
        self.effect_model = effect_model
        self.propensity_model = propensity_model
        self.n_folds = n_folds


@learn.register
def _learn(learner: DRLearner, training: Training) -> Learnt:
    rows = training.rows
    outcome = training.outcome_role(learner)
    effect = effect_role(learner)
    outcomes = training.outcomes(outcome.model, outcome.name)
    control, *treated = Predictions(training.propensities, outcomes).by_arm(rows).T
    effects = [
        training.fit(effect, scores - control, rows.weights()).formula() for scores in treated
    ]
    return Learnt(effects, attributes={"fold_": training.fold})
