"""A user's model, or the default trees, in one role: to predict outcomes, arms or effects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array
from .._models import Formula, Inputs, UserObject, View, blamed, category_columns
from .._results import Floats
from .means import fitted_to_means
from .trees import BoostedTrees
from .views import view_for


class Role(NamedTuple):
    name: str  # of the argument
    model: Any  # `None` stands for the default
    n_classes: int  # 0 for amounts

    @classmethod
    def of_outcomes(cls, name: str, model: Any, is_binary: bool) -> "Role":
        _require_object(name, model)
        if is_binary and (model is None or hasattr(model, "predict_proba")):
            return cls(name, model, n_classes=2)
        if _is_classifier(model):
            cause = "has no predict_proba" if is_binary else "is a classifier, but y holds amounts"
            raise TypeError(f"{name} {type(model).__name__} {cause}; pass a regressor")
        return cls(name, model, n_classes=0)

    @classmethod
    def of_effects(cls, model: Any) -> "Role":
        _require_object("effect_model", model)
        if _is_classifier(model):
            raise TypeError(
                f"effect_model {type(model).__name__} is a classifier, but effects are amounts; "
                "pass a regressor"
            )
        return cls("effect_model", model, n_classes=0)

    @classmethod
    def of_arms(cls, model: Any, n_arms: int) -> "Role":
        _require_object("propensity_model", model)
        if model is not None and not hasattr(model, "predict_proba"):
            raise TypeError(
                f"propensity_model is {model!r}; pass a classifier that has predict_proba"
            )
        return cls("propensity_model", model, n_classes=n_arms)

    def fit(
        self,
        inputs: Inputs,
        y: Array,
        weight: Floats,
        *,
        is_check: Array,
        seed: int,
        arm_flags: Array | None = None,
        fold: int | None = None,
    ) -> "FittedRole":
        """A copy of the model, fitted on the rows that have a weight.

        Args:
            is_check: The rows on which the default trees stop early.
            arm_flags: More columns, for the S-learner.
            fold: The fold that a nuisance model leaves out.
        """
        rows = np.flatnonzero(weight)
        view = self._view(inputs)
        x = inputs.view(view, rows, None if arm_flags is None else arm_flags[rows])
        y = y[rows].astype(int if self.n_classes else float)
        if self.model is None:
            trees = BoostedTrees(
                x, y, weight[rows], is_check[rows], self.n_classes, with_trend=fold is not None
            )
            return FittedRole(trees, inputs, fold)
        name = f"{self.name} {type(self.model).__name__}"
        if self.n_classes and not np.ptp(y):  # as when no control buys
            from sklearn.dummy import DummyClassifier

            copy = DummyClassifier().fit(x, y)
        else:
            with blamed(name, fold):
                copy = fitted_to_means(
                    self.model, x, y, weight[rows], seed, is_chance=bool(self.n_classes)
                )
        part = UserObject(
            inputs.encoder,
            copy,
            name=name,
            view=view,
            method="predict_proba" if self.n_classes else "predict",
            n_outputs=self.n_classes or 1,
            category_columns=category_columns(x),
        )
        return FittedRole(part, inputs, fold)

    def _view(self, inputs: Inputs) -> View:
        if self.model is None:
            return "encoded"
        return view_for(self.model, inputs)


class FittedRole(NamedTuple):
    model: BoostedTrees | UserObject
    inputs: Inputs  # of which it was fitted on some rows
    fold: int | None

    def predict(self, rows: Array) -> Floats:
        """For these rows of its inputs, each class's probability, or one column of amounts."""
        if isinstance(self.model, BoostedTrees):
            return self.model.predict(self.inputs.view("encoded", rows))
        return self.model.predict_rows(self.inputs.view(self.model.view, rows), rows, self.fold)

    def formula(self, arm_flags: Sequence[float] = ()) -> Formula:
        """Its amount, or its probability of the last class, as a part of a model."""
        if isinstance(self.model, BoostedTrees):
            return self.model.formula(self.inputs.encoder, arm_flags)
        part = replace(self.model, arm_flags=arm_flags)
        return Formula.of(part, part.n_outputs - 1)


def _is_classifier(model: Any) -> bool:
    if model is None:
        return False
    from sklearn.base import is_classifier

    return bool(is_classifier(model))


def _require_object(name: str, model: Any) -> None:
    if model is not None and (isinstance(model, type) or not hasattr(model, "fit")):
        raise TypeError(f"{name} is {model!r}; pass a scikit-learn model, as an object")
