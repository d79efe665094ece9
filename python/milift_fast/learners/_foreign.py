"""Fits an uplift model of another library: scikit-uplift's, causalml's, EconML's or a user's."""

import inspect
from typing import Any

import numpy as np
from sklearn.base import clone

from .._crossfit import holds_a_pipeline
from .._data import Encoder, Rows
from .._models import Formula, Inputs, UserObject, View


def foreign_effects(who: str, learner: Any, inputs: Inputs, rows: Rows, seed: int) -> list[Formula]:
    """Each treated arm's effect. One that has no `control` knows two arms, and gets each pair."""
    view = _view(learner, inputs.frame_view)
    if hasattr(learner, "control"):
        experiments = [(inputs.view(view), rows)]
    else:
        pairs = (rows.pair(arm) for arm in range(1, rows.n_arms))
        numbers = np.arange(rows.n_rows)
        experiments = [(inputs.view(view, numbers[in_pair]), pair) for in_pair, pair in pairs]
    effects = []
    for x, its_rows in experiments:
        fitted = _fitted(learner, x, its_rows, seed)
        effects += effects_of_fitted(who, fitted, inputs.encoder, view, its_rows.n_arms - 1)
    return effects


def effects_of_fitted(
    who: str, fitted: Any, encoder: Encoder, frame_view: View, n_treated: int
) -> list[Formula]:
    part = UserObject(
        encoder,
        fitted,
        name=who,
        view=_view(fitted, frame_view),
        method="effect" if _is_econml(fitted) else "predict",
        n_outputs=n_treated,
    )
    return [Formula.of(part, column) for column in range(n_treated)]


def require_uplift_model(who: str, model: Any) -> None:
    is_model = not isinstance(model, type) and hasattr(model, "fit")
    if not is_model or not (_is_econml(model) or {"treatment", "t"} & set(_arguments(model))):
        raise TypeError(
            f"{who} is {model!r}; pass an object with fit(X, y, treatment) and predict. "
            "Wrap a regressor or a classifier in a learner, such as XLearner(model). A pipeline "
            "or a search goes inside the learner too"
        )


def ignored_design(model: Any, rows: Rows) -> list[str]:
    """The arguments that these rows call for, and that the model's `fit` does not take."""
    given = {"sample_weight": rows.weight is not None, "propensity": rows.chances_vary}
    return [name for name, is_given in given.items() if is_given and name not in _arguments(model)]


def _is_econml(model: Any) -> bool:
    return hasattr(model, "const_marginal_effect")


def _arguments(model: Any) -> Any:
    return inspect.signature(model.fit).parameters


def _view(model: Any, frame_view: View) -> View:
    takes_matrices = type(model).__module__.startswith(("sklift", "causalml"))
    if _is_econml(model) or (takes_matrices and not holds_a_pipeline(model)):
        return "numbers"
    return frame_view


def _fitted(model: Any, x: Any, rows: Rows, seed: int) -> Any:
    copy = clone(model, safe=False)
    if hasattr(copy, "control"):
        copy.control = 0
    if getattr(copy, "random_state", 0) is None:
        copy.random_state = seed
    taken = _arguments(model)
    given = {"sample_weight": rows.weight, "propensity": rows.propensity, "groups": rows.groups}
    design = {name: value for name, value in given.items() if value is not None and name in taken}
    arm = rows.arm.astype(int)
    if _is_econml(copy):
        copy.fit(rows.outcome, arm, X=x, **design)
    else:  # by name, since causalml takes the treatment first
        design["treatment" if "treatment" in taken else "t"] = arm
        copy.fit(x, y=rows.outcome, **design)
    return copy
