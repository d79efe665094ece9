"""Effects imputed from the other arm's model (Künzel et al. 2019)."""

from typing import Any

import numpy as np

from .._crossfit import Role, Seed, overlap_findings
from .._models import Formula
from ._meta_learner import Learnt, MetaLearner, learn
from ._training import Training, effect_role


class XLearner(MetaLearner):
    """Imputes each row's effect with the other arm's model, and learns those in both arms.

    Args:
        model: As in `SLearner`, for the two roles below. A classifier plays only the first.
        outcome_model: Predicts outcomes.
        effect_model: A regressor, which learns the effects.
        propensity_model: A classifier of the arms. It implies `propensity="estimate"`.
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
        random_state: Seed = 0,
    ) -> None:
        self.model = model
        self.control = control
        self.random_state = random_state
        self.outcome_model = outcome_model
        self.effect_model = effect_model
        self.propensity_model = propensity_model


@learn.register
def _learn(learner: XLearner, training: Training) -> Learnt:
    rows = training.rows
    role = effect_role(learner)
    outcome_models = training.of_each_arm(training.outcome_role(learner))

    def effect_among(arm: int, other_arm: int) -> Formula:
        in_arm = rows.arm == arm
        members = np.flatnonzero(in_arm)
        gap = np.zeros(rows.n_rows)
        gap[members] = rows.outcome[members] - outcome_models[other_arm].predict(members)[:, -1]
        imputed_effect = gap if arm else -gap
        return training.fit(role, imputed_effect, training.balancing_weights * in_arm).formula()

    effects = []
    for arm in training.treated_arms:
        among_control = effect_among(0, arm)
        among_treated = effect_among(arm, 0)
        propensity = _propensity(learner, training, arm)
        effects.append(propensity * among_control + (Formula(1.0) - propensity) * among_treated)
    return Learnt(effects)


def _propensity(learner: XLearner, training: Training, arm: int) -> Formula:
    """Of this arm against the control. It is a constant in a randomised test."""
    rows = training.rows
    weight = rows.weights() * training.is_in_pair(arm)
    if not training.is_observed:
        return Formula(float(np.average(rows.arm > 0, weights=weight)))
    model = training.fit(Role.of_arms(learner.propensity_model, 2), rows.arm > 0, weight)
    in_pair, pair = rows.pair(arm)
    propensities = model.predict(np.arange(rows.n_rows))[in_pair]
    table = training.inputs.table
    if not isinstance(in_pair, slice):
        table = table.take(in_pair)
    training.findings += overlap_findings(table, pair, propensities)
    return model.formula()
