"""Fits an uplift model of any library on some of the rows."""

import inspect
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from .. import _inputs
from .._crossfit import Inputs, blamed, holds_a_pipeline, require_finite
from .._data import Rows
from .._inputs import Array
from .._results import Floats


class Member(NamedTuple):
    who: str
    copies: list[Any]  # one, or if it knows only two arms, one for each treated arm

    @classmethod
    def fit(
        cls, name: str, model: Any, inputs: Inputs, rows: Rows, at: Array, seed: int
    ) -> "Member":
        who, rows = f"learner {name!r}", rows.take(at)
        pairs = (
            [rows.pair(arm) for arm in range(1, rows.n_arms)]
            if not hasattr(model, "control")
            else [(slice(None), rows)]
        )
        with blamed(who):
            return cls(
                who, [_fitted(model, _x(model, inputs, at[some]), own, seed) for some, own in pairs]
            )

    def predict(self, inputs: Inputs, at: Array | None = None) -> Floats:  # (n, treated arms)
        x = _x(self.copies[0], inputs, at)
        with blamed(self.who):
            each = (own.effect(x) if _is_econml(own) else own.predict(x) for own in self.copies)
            found = np.hstack(
                [_inputs.to_numpy("its uplift", own).reshape(len(x), -1) for own in each]
            )
            require_finite(found, np.arange(len(x)) if at is None else at)
        return found


def require_uplift_model(name: str, model: Any) -> None:
    is_model = not isinstance(model, type) and hasattr(model, "fit")
    if not is_model or not (_is_econml(model) or {"treatment", "t"} & set(_arguments(model))):
        raise TypeError(
            f"learner {name!r} is {model!r}; pass an object with fit(X, y, treatment) and predict. "
            "Wrap a regressor or a classifier in a learner, such as XLearner(model). A pipeline "
            "or a search goes inside the learner too"
        )


def ignored_design(model: Any, rows: Rows) -> list[str]:
    given = {"sample_weight": rows.weight is not None, "propensity": rows.chances_vary}
    return [name for name, is_given in given.items() if is_given and name not in _arguments(model)]


def _is_econml(model: Any) -> bool:
    return hasattr(model, "const_marginal_effect")


def _arguments(model: Any) -> Any:
    return inspect.signature(model.fit).parameters


def _x(model: Any, inputs: Inputs, at: Array | None) -> Any:
    takes_matrices = _is_econml(model) or type(model).__module__.startswith(("sklift", "causalml"))
    x = (
        inputs.numbers
        if takes_matrices and (_is_econml(model) or not holds_a_pipeline(model))
        else inputs.raw
    )
    return x if at is None else _safe_indexing(x, at)


def _fitted(model: Any, x: Any, rows: Rows, seed: int) -> Any:
    copy, taken = clone(model, safe=False), _arguments(model)
    if hasattr(copy, "control"):
        copy.control = 0
    if getattr(copy, "random_state", 0) is None:
        copy.random_state = seed
    given = {"sample_weight": rows.weight, "propensity": rows.propensity, "groups": rows.groups}
    design = {name: own for name, own in given.items() if own is not None and name in taken}
    y, arm = rows.outcome, rows.arm.astype(int)
    if _is_econml(copy):
        copy.fit(y, arm, X=x, **design)
    else:  # by name, since causalml takes the treatment first
        copy.fit(x, y=y, **{"treatment" if "treatment" in taken else "t": arm}, **design)
    return copy
