"""Effects imputed from the other arm's model (Künzel et al. 2019)."""

from typing import Any

import numpy as np

from .._crossfit import FittedRole, Inputs, Role, Seed, overlap_findings
from .._results import Floats
from ._learner import Learner
from ._training import Training, effect_role, expected

_Pair = tuple[FittedRole, FittedRole, FittedRole | float]


class XLearner(Learner):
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
        self.model, self.control, self.random_state = model, control, random_state
        self.outcome_model, self.effect_model = outcome_model, effect_model
        self.propensity_model = propensity_model

    def _learn(self, training: Training) -> list[_Pair]:
        rows, role = training.rows, effect_role(self)
        models = training.of_each_arm(training.outcome_role(self))

        def imputed(arm: int, other: int) -> FittedRole:
            at, effect = np.flatnonzero(is_in := rows.arm == arm), np.zeros(rows.n_rows)
            effect[at] = rows.outcome[at] - expected(models[other], training.inputs, at)
            return training.fit(
                role, effect if arm else -effect, training.balancing_weights * is_in
            )

        def chance(arm: int) -> FittedRole | float:
            weight = rows.weights() * training.is_in_pair(arm)
            if training.is_observed:
                own = training.fit(Role.of_arms(self.propensity_model, 2), rows.arm > 0, weight)
                at, pair = rows.pair(arm)
                chances = own.predict(training.inputs.for_model(self.propensity_model))[at]
                table = training.inputs.table
                table = table if isinstance(at, slice) else table.take(at)
                training.findings += overlap_findings(table, pair, chances)
                return own
            return float(np.average(rows.arm > 0, weights=weight))

        return [(imputed(0, arm), imputed(arm, 0), chance(arm)) for arm in training.treated_arms]

    def _uplift(self, parts: list[_Pair], inputs: Inputs) -> list[Floats]:
        found = []
        for of_control, of_treated, chance in parts:
            e = chance if isinstance(chance, float) else expected(chance, inputs)
            found.append(e * expected(of_control, inputs) + (1 - e) * expected(of_treated, inputs))
        return found
