"""A learner's training rows, and the arguments that say which model plays which role."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._checks import Finding
from .._crossfit import FittedRole, Inputs, Nuisances, Role, known_chances, overlap_findings
from .._data import Rows, Table
from .._inputs import Array
from .._results import Floats

_MOST_ROWS_FOR_FIVE_FOLDS = 50_000
_ONE_SIDED = re.compile("binary|logistic|logloss|entropy|poisson|gamma|tweedie", re.I)


class Training(Nuisances):
    def __init__(
        self,
        X: Any,
        table: Table,
        rows: Rows,
        is_observed: bool,
        propensity_model: Any,
        n_folds: int | None,
        seed: int,
    ) -> None:
        usual = 5 if rows.n_rows <= _MOST_ROWS_FOR_FIVE_FOLDS else 3
        super().__init__(X, table, rows, usual if n_folds is None else n_folds, seed)
        self.is_observed, self._propensity_model = is_observed, propensity_model
        self.treated_arms, self.findings = range(1, rows.n_arms), list[Finding]()

    @cached_property
    def propensities(self) -> Floats:  # (n, arms)
        if not self.is_observed:
            return known_chances(self.rows)
        found = self.chances(self._propensity_model, must_overlap=False)
        self.findings += overlap_findings(self.inputs.table, self.rows, found)
        return found

    @cached_property
    def balancing_weights(self) -> Floats:
        """Given chances may follow what no feature holds, so they weight the outcome models."""
        if not self.rows.chances_vary:
            return self.rows.weights()
        weights = self.rows.arm_weights()
        sizes = np.bincount(self.rows.arm.astype(int), self.rows.weights())
        return np.asarray((weights * (sizes / weights.sum(1))[:, None]).sum(0))

    def is_in_pair(self, arm: int) -> Array:
        return np.asarray((self.rows.arm == 0) | (self.rows.arm == arm))

    def chance_in_pair(self, arm: int) -> Floats:
        return np.asarray(self.propensities[:, arm] / self.propensities[:, [0, arm]].sum(1))

    def outcome_role(self, learner: Any) -> Role:
        if (own := getattr(learner, "outcome_model", None)) is None:
            return Role.of_outcomes("model", learner.model, self.rows.is_binary)
        return Role.of_outcomes("outcome_model", own, self.rows.is_binary)

    def of_each_arm(self, role: Role) -> list[FittedRole]:
        weights = (
            self.balancing_weights * (self.rows.arm == arm) for arm in range(self.rows.n_arms)
        )
        return [self.fit(role, self.rows.outcome, weight) for weight in weights]


def effect_role(learner: Any) -> Role:
    """A `model` of chances or counts cannot learn effects, so the default trees do."""
    if learner.effect_model is not None:
        return Role.of_effects(learner.effect_model)
    is_usable = learner.model is not None and _predicts_any_amount(learner.model)
    return Role.of_effects(learner.model if is_usable else None)


def _predicts_any_amount(model: Any) -> bool:
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    aims = [
        str(own)
        for name, own in parameters.items()
        if re.search("(^|__)(objective|loss|loss_function)$", name)
    ]
    described = " ".join([*aims, *(type(own).__name__ for own in (model, *parameters.values()))])
    return not is_classifier(model) and not _ONE_SIDED.search(described)


def expected(
    own: FittedRole, inputs: Inputs, at: Array | None = None, arm: Array | None = None
) -> Floats:
    return own.predict(inputs.for_model(own.role.model, at, arm), at)[:, -1]
