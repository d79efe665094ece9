"""Weighs uplift models by their held-out loss."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, Literal

import numpy as np

from .. import _inputs
from .._crossfit import Inputs, Predictions, Seed
from .._data import per_arm
from .._results import Floats
from ._dr_learner import DRLearner
from ._estimator import UpliftEstimator
from ._learner import Learner
from ._linear import LinearLearner
from ._members import Member, ignored_design, require_uplift_model
from ._r_learner import RLearner
from ._s_learner import SLearner
from ._training import Training
from ._weights import CONSTANT, Blend, StackTable, Target
from ._x_learner import XLearner

_Parts = tuple[list[list[Member]], list[Blend]]  # by fold and learner; by treated arm


class Stack(Learner):
    """Non-negative weights over uplift models and a constant effect, chosen on held-out rows.

    Each learner is fitted without each fold in turn, and predicts by the mean of those fits. The
    weights apply to its differences from its own mean. What chance could explain is shrunk to 0,
    though the order of the rows is kept. Once fitted, it prints its table.

    Args:
        learners: A list, or a dict by name, of objects with `fit(X, y, treatment)` and `predict`,
            or of EconML's. By default: the network, a linear T-learner and boosted learners.
        control: As in `SLearner`, as is `random_state`.
        loss: `"dr"`, the doubly robust loss, or `"r"`, the R-loss. `"auto"` takes the second if
            propensities are estimated, since extreme ones do it less harm.
        outcome_model: Behind the loss, as in `mf.effects.cross_fit`, as is `propensity_model`.
        n_folds: By default 5, or 3 past 50,000 rows.

    Attributes:
        weights_: By name, ending in `"constant"`. With several treated arms, each is an array.
        tables_: A `StackTable` for each treated arm's label.
    """

    __module__ = "milift_fast.learners"

    def __init__(
        self,
        learners: Sequence[Any] | Mapping[str, Any] | None = None,
        control: Any = None,
        *,
        loss: Literal["auto", "dr", "r"] = "auto",
        outcome_model: Any = None,
        propensity_model: Any = None,
        n_folds: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.learners, self.control, self.loss = learners, control, loss
        self.outcome_model, self.propensity_model = outcome_model, propensity_model
        self.n_folds, self.random_state = n_folds, random_state

    def _learn(self, training: Training) -> _Parts:
        _inputs.require_choice("loss", self.loss, ("auto", "dr", "r"))
        named, rows, fold = _named(self.learners), training.rows, training.fold
        for name, model in named.items():
            if ignored := " or ".join(ignored_design(model, rows)):
                _inputs.warn(
                    f"learner {name!r} takes no {ignored}, so it is judged with them but fitted "
                    "without"
                )
        targets = _targets(training, training.outcomes(self.outcome_model), self.loss)
        members, held_out = [], np.empty((rows.n_arms - 1, rows.n_rows, len(named)))
        for number in range(fold.max() + 1):
            members.append(each := [_member(*pair, training, number) for pair in named.items()])
            at = np.flatnonzero(fold == number)
            held_out[:, at] = _predictions(each, training.inputs, at)
        blends = [
            Blend.of(own, fold, target) for own, target in zip(held_out, targets, strict=True)
        ]
        self.tables_ = {
            label: StackTable.of(list(named), own, fold, target, blend)
            for label, own, target, blend in zip(rows.arms, held_out, targets, blends, strict=True)
        }
        weights = per_arm(np.column_stack([table.weight for table in self.tables_.values()]))
        each_name: Any = weights if rows.n_arms > 2 else weights.tolist()
        self.weights_ = dict(zip([*named, CONSTANT], each_name, strict=True))
        return members, blends

    def _uplift(self, parts: _Parts, inputs: Inputs) -> list[Floats]:
        members, blends = parts
        means = reduce(np.add, (_predictions(each, inputs) for each in members)) / len(members)
        return [blend.effect(own) for blend, own in zip(blends, means, strict=True)]

    def __str__(self) -> str:
        if not (tables := getattr(self, "tables_", None)):
            return repr(self)
        return "\n\n".join(
            f"Arm {arm!r}:\n" * (len(tables) > 1) + repr(own) for arm, own in tables.items()
        )


def _named(learners: Any) -> dict[str, Any]:
    if learners is None:
        return {
            "network": UpliftEstimator(progress=False),
            "linear T": LinearLearner(),
            "boosted S": SLearner(),
            "boosted X": XLearner(),
        }
    if not isinstance(learners, Mapping | list | tuple) or not learners:
        raise TypeError(
            f"learners is {learners!r}; pass a list of uplift models, or a dict by name"
        )
    if not isinstance(learners, Mapping):
        kinds = [type(own).__name__ for own in learners]
        names = (kind + f" {at + 1}" * (kinds.count(kind) > 1) for at, kind in enumerate(kinds))
        learners = dict(zip(names, learners, strict=True))
    if CONSTANT in learners:
        raise ValueError(f"a learner is named {CONSTANT!r}, as the stack's own is; rename it")
    for name, own in learners.items():
        require_uplift_model(name, own)
    return {str(name): own for name, own in learners.items()}


def _member(name: str, model: Any, training: Training, fold: int) -> Member:
    rows = replace(training.rows, labels=tuple(range(training.rows.n_arms)))
    # The others model outcomes, which estimated weights would only make noisier.
    if training.is_observed and isinstance(model, RLearner | DRLearner):
        rows = replace(rows, propensity=per_arm(training.propensities[:, 1:]).copy())
    at = np.flatnonzero((training.fold != fold) & (rows.weights() > 0))
    with warnings.catch_warnings(action="ignore", category=_inputs.DataWarning):  # said once
        return Member.fit(name, model, training.inputs, rows, at, training.seed + fold)


def _predictions(members: list[Member], inputs: Inputs, at: Any = None) -> Floats:
    return np.stack([member.predict(inputs, at).T for member in members], -1)  # (arms, n, members)


def _targets(training: Training, outcomes: Floats, loss: str) -> list[Target]:
    rows, weight = training.rows, training.rows.weights()
    if loss == "dr" or (loss == "auto" and not training.is_observed):
        control, *treated = Predictions(training.propensities, outcomes).by_arm(rows).T
        return [Target(own - control, weight, rows.groups) for own in treated]
    found = []
    for arm in training.treated_arms:
        surprise = (rows.arm > 0) - (chance := training.chance_in_pair(arm))
        residual = rows.outcome - chance * outcomes[:, arm] - (1 - chance) * outcomes[:, 0]
        in_pair = weight * training.is_in_pair(arm) * surprise**2
        found.append(Target(residual / surprise, in_pair, rows.groups))
    return found
