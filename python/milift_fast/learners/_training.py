"""A learner's training rows, and the arguments that say which model plays which role."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._checks import Finding
from .._crossfit import FittedRole, Nuisances, Role, drawn_seed, known_chances, overlap_findings
from .._data import Encoder, Rows, Table
from .._inputs import Array
from .._results import Floats

MIN_ROWS_PER_ARM = 2

_MOST_ROWS_FOR_FIVE_FOLDS = 50_000
_ONE_SIDED = re.compile(
    "binary|logistic|logloss|entropy|poisson|gamma|tweedie|squaredlog|mape|percentage|isotonic",
    re.I,
)
_LOSSES = "objective", "objective_type", "application", "app", "loss", "loss_function", "criterion"
# Signs and bounds that hold for an outcome, and transforms that only it can bear.
_CONSTRAINTS = (
    "monotonic_cst",
    "monotone_constraints",
    "monotone_constraint",
    "mc",
    "positive",
    "func",
    "transformer",
)


class Training(Nuisances):
    """Takes the folds, the seed and any propensity model from the learner's parameters.

    Attributes:
        is_observed: Whether nobody randomised, so that propensities are estimated.
        findings: What has been noticed so far. Estimating propensities may add to them.
    """

    def __init__(
        self,
        learner: Any,
        X: Any,
        table: Table,
        rows: Rows,
        *,
        is_observed: bool,
        encoder: Encoder | None = None,
    ) -> None:
        n_folds = getattr(learner, "n_folds", None)
        if n_folds is None:
            n_folds = 5 if rows.n_rows <= _MOST_ROWS_FOR_FIVE_FOLDS else 3
        super().__init__(X, table, rows, n_folds, drawn_seed(learner.random_state), encoder=encoder)
        self.is_observed = is_observed
        self.treated_arms = range(1, rows.n_arms)
        self.findings: list[Finding] = []
        self._propensity_model = getattr(learner, "propensity_model", None)

    @cached_property
    def propensities(self) -> Floats:  # (n, arms)
        if not self.is_observed:
            return known_chances(self.rows)
        estimated = self.chances(self._propensity_model, must_overlap=False)
        self.findings += overlap_findings(self.inputs.table, self.rows, estimated)
        return estimated

    @cached_property
    def balancing_weights(self) -> Floats:
        """Given propensities may follow what no feature holds, so they weight outcome models."""
        if not self.rows.chances_vary:
            return self.rows.weights()
        weights = self.rows.arm_weights()
        sizes = np.bincount(self.rows.arm.astype(int), self.rows.weights())
        return np.asarray((weights * (sizes / weights.sum(1))[:, None]).sum(0))

    def is_in_pair(self, arm: int) -> Array:
        """Whether each row is in this treated arm or in the control."""
        return np.asarray((self.rows.arm == 0) | (self.rows.arm == arm))

    def propensity_in_pair(self, arm: int) -> Floats:
        """Each row's propensity for this arm, given that it is in that pair."""
        return np.asarray(self.propensities[:, arm] / self.propensities[:, [0, arm]].sum(1))

    def outcome_role(self, learner: Any) -> Role:
        outcome_model = getattr(learner, "outcome_model", None)
        if outcome_model is None:
            return Role.of_outcomes("model", learner.model, self.rows.is_binary)
        return Role.of_outcomes("outcome_model", outcome_model, self.rows.is_binary)

    def of_each_arm(self, role: Role) -> list[FittedRole]:
        """A model of the outcome in each arm, from the control on."""
        return [
            self.fit(role, self.rows.outcome, self.balancing_weights * (self.rows.arm == arm))
            for arm in range(self.rows.n_arms)
        ]


def estimates_propensity(learner: Any, propensity: Any) -> bool:
    """A `propensity_model` implies `propensity="estimate"`, unless propensities are given."""
    return propensity is None and getattr(learner, "propensity_model", None) is not None


def effect_role(learner: Any) -> Role:
    """The default trees learn the effects if `model` has a setting that suits only outcomes."""
    if learner.effect_model is not None:
        return Role.of_effects(learner.effect_model)
    is_usable = learner.model is not None and _predicts_any_amount(learner.model)
    return Role.of_effects(learner.model if is_usable else None)


def _predicts_any_amount(model: Any) -> bool:
    if is_classifier(model) or _ONE_SIDED.search(type(model).__name__):
        return False
    settings = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    if "steps" in settings:  # earlier steps see only the features
        return _predicts_any_amount(settings["steps"][-1][1])
    return not any(_suits_only_outcomes(name, value) for name, value in settings.items())


def _suits_only_outcomes(name: str, value: Any) -> bool:
    name = name.rpartition("__")[2]
    if name in _LOSSES:
        return callable(value) or bool(_ONE_SIDED.search(str(value)))
    if name in _CONSTRAINTS:
        return _is_set(value)
    if hasattr(value, "fit"):
        return not _predicts_any_amount(value)
    if isinstance(value, dict):  # a search's grid
        return any(_suits_only_outcomes(str(key), item) for key, item in value.items())
    return isinstance(value, list | tuple) and any(_suits_only_outcomes("", one) for one in value)


def _is_set(constraint: Any) -> bool:
    if isinstance(constraint, str):  # such as "(0,1,0)"
        return "1" in constraint
    if isinstance(constraint, dict):
        return any(constraint.values())
    if isinstance(constraint, list | tuple | np.ndarray):
        return any(map(_is_set, constraint))
    return callable(constraint) or hasattr(constraint, "fit") or bool(constraint)
