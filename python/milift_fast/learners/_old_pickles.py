"""The migration of a learner that was pickled before learners held a `Model`.

It belongs with `_migrations`, which may import no part of a model.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._checks import Findings
from .._crossfit import effects_of_fitted, holds_a_pipeline
from .._data import Encoder
from .._models import Formula, Model, Trees, UserObject


def model_in_state(name: str, state: dict[str, Any]) -> Model:
    """Takes the fitted parts out of the state of a learner of this class."""
    parts = state.pop("_parts")
    encoder = state.pop("_encoder")
    n_arms = len(state["arms_"]) + 1
    if name == "Stack":
        effects = _of_stack(parts, encoder)
    elif name == "XLearner":
        effects = [_of_x_learner(of_arm, encoder) for of_arm in parts]
    elif name in ("RLearner", "DRLearner"):
        effects = [_formula(role, encoder) for role in parts]
    else:
        if name == "SLearner":
            outcomes = [_formula(parts, encoder, flags) for flags in np.eye(n_arms).tolist()]
        elif name == "LinearLearner":
            outcomes = _of_linear_learner(parts, encoder)
        else:
            outcomes = [_formula(role, encoder) for role in parts]
        effects = [outcome - outcomes[0] for outcome in outcomes[1:]]
    return Model(
        name=name,
        encoder=encoder,
        outcome="real",  # which was not recorded, and matters only where lower is better
        effects=tuple(effects),
        labels=state.pop("_labels"),
        findings=Findings(state["findings_"]),
    )


def _formula(fitted_role: Any, encoder: Encoder, arm_flags: Sequence[float] = ()) -> Formula:
    (_, model, n_classes), fitted, name, _ = fitted_role
    if model is None:
        trees, mean = vars(fitted)["_trees"], vars(fitted)["_mean"]
        if trees is None:
            return Formula(float(mean[-1]))
        return Formula.of(Trees.of_scikit_learn(trees, encoder, last_values=arm_flags))
    part = UserObject(
        encoder,
        fitted,
        name=name,
        view="given" if holds_a_pipeline(model) else "numbers",
        method="predict_proba" if n_classes else "predict",
        n_outputs=n_classes or 1,
        arm_flags=arm_flags,
    )
    return Formula.of(part, part.n_outputs - 1)


def _of_x_learner(parts: Any, encoder: Encoder) -> Formula:
    of_control, of_treated, chance = parts
    propensity = Formula(chance) if isinstance(chance, float) else _formula(chance, encoder)
    from_control = propensity * _formula(of_control, encoder)
    return from_control + (Formula(1.0) - propensity) * _formula(of_treated, encoder)


def _of_linear_learner(parts: Any, encoder: Encoder) -> list[Formula]:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    standardised, roles = parts
    as_missing = dict.fromkeys(("nan", "posinf", "neginf"), np.nan)
    finite = FunctionTransformer(np.nan_to_num, kw_args=as_missing)
    return [
        _formula((role, make_pipeline(finite, standardised, fitted), name, fold), encoder)
        for role, fitted, name, fold in roles
    ]


def _of_stack(parts: Any, encoder: Encoder) -> list[Formula]:
    members_by_fold, blends = parts
    by_fold = [
        [_of_member(name, copies, encoder, len(blends)) for name, copies in members]
        for members in members_by_fold
    ]
    effects = []
    for arm, blend in enumerate(blends):
        totals = (sum((fit[arm] for fit in fits), Formula()) for fits in zip(*by_fold, strict=True))
        effects.append(blend.formula([total.scaled(1 / len(by_fold)) for total in totals]))
    return effects


def _of_member(name: str, copies: list[Any], encoder: Encoder, n_treated: int) -> list[Formula]:
    from ._linear import LinearLearner
    from ._t_learner import TLearner

    effects = []
    for copy in copies:
        if isinstance(copy, LinearLearner):  # which was a T-learner
            state = vars(copy)
            copy = TLearner()
            copy.__setstate__(state | {"_name": "LinearLearner"})
        effects += effects_of_fitted(name, copy, encoder, "given", n_treated // len(copies))
    return effects
