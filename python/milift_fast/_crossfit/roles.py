"""A user's model, or the default trees, in one role: to predict outcomes, arms or effects."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier

from .._inputs import Array
from .._results import Floats
from .models import blamed, fitted, require_finite
from .trees import BoostedTrees


class Role(NamedTuple):
    name: str  # of the argument
    model: Any  # `None` stands for the default
    n_classes: int  # 0 for amounts

    @classmethod
    def of_outcomes(cls, name: str, model: Any, is_binary: bool) -> "Role":
        _require_object(name, model)
        n_classes = 2 * (is_binary and (model is None or hasattr(model, "predict_proba")))
        if model is not None and not n_classes and is_classifier(model):
            cause = "has no predict_proba" if is_binary else "is a classifier, but y holds amounts"
            raise TypeError(f"{name} {type(model).__name__} {cause}; pass a regressor")
        return cls(name, model, n_classes)

    @classmethod
    def of_effects(cls, model: Any) -> "Role":
        _require_object("effect_model", model)
        if model is not None and is_classifier(model):
            raise TypeError(
                f"effect_model {type(model).__name__} is a classifier, but effects are amounts; "
                "pass a regressor"
            )
        return cls("effect_model", model, 0)

    @classmethod
    def of_arms(cls, model: Any, n_arms: int) -> "Role":
        _require_object("propensity_model", model)
        if model is not None and not hasattr(model, "predict_proba"):
            raise TypeError(
                f"propensity_model is {model!r}; pass a classifier that has predict_proba"
            )
        return cls("propensity_model", model, n_arms)

    def fit(
        self, x: Any, y: Array, weight: Floats, is_check: Array, seed: int, fold: int | None = None
    ) -> "FittedRole":
        """The default stops early on the rows that `is_check` marks. Nuisances have a `fold`."""
        y, who = (
            y.astype(int if self.n_classes else float),
            f"{self.name} {type(self.model).__name__}",
        )
        if self.model is not None and self.n_classes and not np.ptp(y):  # as when no control buys
            return FittedRole(self, DummyClassifier().fit(x, y), who, fold)
        if self.model is None:
            return FittedRole(
                self,
                BoostedTrees(x, y, weight, is_check, self.n_classes, fold is not None),
                who,
                fold,
            )
        with blamed(who, fold):
            return FittedRole(self, fitted(self.model, x, y, weight, seed), who, fold)


class FittedRole(NamedTuple):
    role: Role
    fitted: Any
    who: str
    fold: int | None

    def predict(self, x: Any, numbers: Array | None = None) -> Floats:
        """Each class's chance, or one column of amounts. Errors call the rows `numbers`."""
        if self.role.model is None:
            return self.fitted.predict(x)  # type: ignore[no-any-return]
        with blamed(self.who, self.fold):
            found = np.zeros((len(x), self.role.n_classes or 1))
            if self.role.n_classes:
                found[:, self.fitted.classes_] = self.fitted.predict_proba(x)
            else:
                found[:, 0] = np.ravel(self.fitted.predict(x))
            require_finite(found, np.arange(len(x)) if numbers is None else numbers)
        return found


def _require_object(name: str, model: Any) -> None:
    if model is not None and (isinstance(model, type) or not hasattr(model, "fit")):
        raise TypeError(f"{name} is {model!r}; pass a scikit-learn model, as an object")
