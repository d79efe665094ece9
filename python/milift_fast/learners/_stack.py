"""Weighs uplift models by their held-out loss."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .. import _inputs
from .._crossfit import (
    Predictions,
    Seed,
    for_numbered_arms,
    ignored_design,
    learnt_encoder,
    require_uplift_model,
)
from .._data import per_arm
from .._models import Formula, Inputs, blamed, evaluated
from .._results import Floats
from ._dr_learner import DRLearner
from ._estimator import UpliftEstimator
from ._fitting import fitted_effects
from ._linear import LinearLearner
from ._meta_learner import Learnt, MetaLearner, learn
from ._r_learner import RLearner
from ._s_learner import SLearner
from ._training import Training
from ._weights import CONSTANT, Blend, StackTable, Target
from ._x_learner import XLearner


class Stack(MetaLearner):
    """Non-negative weights over uplift models and a constant effect, chosen on held-out rows.

    Each learner is fitted without each fold in turn, and predicts by the mean of those fits. The
    weights apply to its differences from its own mean. What chance could explain is shrunk to 0,
    though the order of the rows is kept. Once fitted, it prints its table.

    Args:
        learners: A list, or a dict by name, of objects with `fit(X, y, treatment)` and `predict`,
            or of causalml's or EconML's.
            By default: the network, a linear T-learner and boosted learners.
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
        self.learners = learners
        self.control = control
        self.loss = loss
        self.outcome_model = outcome_model
        self.propensity_model = propensity_model
        self.n_folds = n_folds
        self.random_state = random_state

    def __str__(self) -> str:
        tables = getattr(self, "tables_", {})
        if len(tables) > 1:
            return "\n\n".join(f"Arm {arm!r}:\n{table!r}" for arm, table in tables.items())
        return repr(next(iter(tables.values()), self))


@learn.register
def _learn(stack: Stack, training: Training) -> Learnt:
    _inputs.require_choice("loss", stack.loss, ("auto", "dr", "r"))
    rows = training.rows
    fold = training.fold
    if stack.learners is None:
        learners = _default_learners(training)
    else:
        learners = _checked_learners(stack.learners, training)
    targets = _targets(training, training.outcomes(stack.outcome_model), stack.loss)
    members, held_out = _cross_fitted(learners, training)
    effects = []
    tables = {}
    for arm, label in enumerate(rows.arms):
        blend = Blend.of(held_out[arm], fold, targets[arm])
        effects.append(blend.formula(members[arm]))
        tables[label] = StackTable.of(list(learners), held_out[arm], fold, targets[arm], blend)
    by_arm = np.column_stack([table.weight for table in tables.values()])
    weights: Any = by_arm if rows.n_arms > 2 else by_arm[:, 0].tolist()
    weight_by_name = dict(zip([*learners, CONSTANT], weights, strict=True))
    return Learnt(effects, attributes={"tables_": tables, "weights_": weight_by_name})


def _default_learners(training: Training) -> dict[str, Any]:
    linear_encoder = learnt_encoder(training.inputs.table, training.rows, linear=True)
    return {
        "network": UpliftEstimator("ensemble", progress=False),
        "linear T": LinearLearner(linear_encoder),
        "boosted S": SLearner(),
        "boosted X": XLearner(),
    }


def _checked_learners(learners: Any, training: Training) -> dict[str, Any]:
    """The user's learners by name."""
    if not isinstance(learners, Mapping | list | tuple) or not learners:
        raise TypeError(
            f"learners is {learners!r}; pass a list of uplift models, or a dict by name"
        )
    if not isinstance(learners, Mapping):
        kinds = [type(learner).__name__ for learner in learners]
        names = [
            kind if kinds.count(kind) == 1 else f"{kind} {number}"
            for number, kind in enumerate(kinds, 1)
        ]
        learners = dict(zip(names, learners, strict=True))
    if CONSTANT in learners:
        raise ValueError(f"a learner is named {CONSTANT!r}, as the stack's own is; rename it")
    for name, learner in learners.items():
        require_uplift_model(f"learner {name!r}", learner)
        if ignored := " or ".join(ignored_design(learner, training.rows)):
            _inputs.warn(
                f"learner {name!r} takes no {ignored}, so it is judged with them but fitted without"
            )
    return {
        str(name): for_numbered_arms(learner, training.rows) for name, learner in learners.items()
    }


def _cross_fitted(
    learners: dict[str, Any], training: Training
) -> tuple[list[list[Formula]], Floats]:
    """Fits each learner without each fold.

    Returns:
        The mean of those fits, by treated arm and learner; and their held-out predictions, shaped
        (treated arms, rows, learners).
    """
    n_folds = training.fold.max() + 1
    means = [[Formula()] * len(learners) for _ in training.treated_arms]
    held_out = np.empty((len(means), training.rows.n_rows, len(learners)))
    for fold in range(n_folds):
        in_fold = np.flatnonzero(training.fold == fold)
        inputs = replace(training.inputs, rows=in_fold)
        for member, effects in enumerate(_fitted_without(fold, learners, training)):
            held_out[:, in_fold, member] = evaluated(effects, inputs).T
            for arm, effect in enumerate(effects):
                means[arm][member] += effect.scaled(1 / n_folds)
    return means, held_out


def _fitted_without(
    fold: int, learners: dict[str, Any], training: Training
) -> list[Sequence[Formula]]:
    """Each learner's effects. All share the stack's encoder, which has seen no outcome."""
    whole = training.inputs
    kept = np.flatnonzero((training.fold != fold) & (training.rows.weights() > 0))
    X = whole.view("given", kept) if whole.frame_view == "given" else None
    inputs = Inputs(whole.table.take(kept), whole.encoder, X)
    rows = replace(training.rows.take(kept), labels=tuple(range(training.rows.n_arms)))
    fits = []
    for name, learner in learners.items():
        its_rows = rows
        # The others model outcomes, which estimated weights would only make noisier.
        if training.is_observed and isinstance(learner, RLearner | DRLearner):
            its_rows = replace(rows, propensity=per_arm(training.propensities[kept, 1:]).copy())
        who = f"learner {name!r}"
        # The stack's own checks have given these warnings once.
        with _inputs.silenced(), blamed(who):
            fits.append(fitted_effects(who, learner, inputs, its_rows, training.seed + fold))
    return fits


def _targets(training: Training, outcomes: Floats, loss: str) -> list[Target]:
    """For each treated arm: the AIPW scores, or the R-learner's."""
    rows = training.rows
    weight = rows.weights()
    if loss == "dr" or (loss == "auto" and not training.is_observed):
        control, *treated = Predictions(training.propensities, outcomes).by_arm(rows).T
        return [Target(scores - control, weight, rows.groups) for scores in treated]
    targets = []
    for arm in training.treated_arms:
        propensity = training.propensity_in_pair(arm)
        arm_residual = (rows.arm > 0) - propensity
        residual = rows.outcome - propensity * outcomes[:, arm] - (1 - propensity) * outcomes[:, 0]
        pair_weight = weight * training.is_in_pair(arm) * arm_residual**2
        targets.append(Target(residual / arm_residual, pair_weight, rows.groups))
    return targets
