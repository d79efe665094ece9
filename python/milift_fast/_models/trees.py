"""Boosted trees on encoded rows, served by the core."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._data import Encoder
from .._inputs import Array
from .._results import Floats
from .formula import Path, Stored
from .inputs import Inputs

_LEAF = -1
_STEPS_PER_UNIT = 1_024
_ARRAYS = "sizes", "input", "value", "children"


@dataclass(frozen=True, eq=False)
class Trees:
    """Gives `intercept` plus a leaf's value from each tree, or with `is_logistic` its sigmoid.

    Attributes:
        sizes: Each tree's number of nodes. The other arrays hold the nodes, tree after tree.
        input: The encoded input that a node splits on, or -1 for a leaf.
        value: A split's threshold, up to which rows go left, or a leaf's value.
        children: Each node's left and right child, numbered within its tree, whose root is 0.
    """

    encoder: Encoder
    sizes: Array
    input: Array
    value: Floats
    children: Array
    intercept: float
    is_logistic: bool

    n_outputs = 1

    @classmethod
    def of_scikit_learn(
        cls,
        fitted: Any,
        encoder: Encoder,
        *,
        inputs: Sequence[int] | None = None,
        last_values: Sequence[float] = (),
    ) -> "Trees":
        """The part that equals fitted histogram trees, for squared error or for two classes.

        Args:
            fitted: It has seen no missing or categorical feature.
            inputs: Where each of its features is in an encoded row. By default, in the same place.
            last_values: Its last features are held at these, as the S-learner's flags are.
        """
        n_free = fitted.n_features_in_ - len(last_values)
        held = dict(enumerate(last_values, n_free))
        # scikit-learn has no public form of its trees, or of their starting value.
        trees = [_nodes(predictor.nodes, held) for (predictor,) in fitted._predictors]  # noqa: SLF001
        intercept = fitted._baseline_prediction.item()  # noqa: SLF001
        feature, value, left, right = zip(*(node for tree in trees for node in tree), strict=True)
        input_of = np.array([*(range(n_free) if inputs is None else inputs), _LEAF], np.int32)
        return cls(
            encoder,
            sizes=np.array([len(tree) for tree in trees], np.int32),
            input=input_of[list(feature)],
            value=np.array(value, np.float64),
            children=np.column_stack([left, right]).astype(np.int32),
            intercept=intercept,
            is_logistic=hasattr(fitted, "classes_"),
        )

    @cached_property
    def kernel(self) -> _core.Trees:
        return _core.Trees(
            sizes=self.sizes,
            input=self.input,
            value=self.value,
            children=self.children.ravel(),
            intercept=self.intercept,
            is_logistic=self.is_logistic,
        )

    def predict(self, inputs: Inputs) -> Floats:
        return self.kernel.predict(inputs.encoded(self.encoder))[:, None]

    def along(self, x: Array, path: Path) -> Floats:
        """The outputs at each point of each encoded row's path."""
        return self.kernel.along(x.ravel(), path)[:, None]

    def stored(self) -> Stored:
        description = {"intercept": self.intercept, "is_logistic": self.is_logistic}
        return Stored("trees", description, {name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def restored(cls, encoder: Encoder, stored: Stored) -> "Trees":
        values: dict[str, Any] = {**stored.tensors, **stored.description}
        return cls(encoder, **values)


def round_cuts(fitted: Any) -> None:
    """Rounds the thresholds of histogram trees that were just fitted on encoded rows, in place.

    scikit-learn cuts at or next to a row's own value, which the encoder's knots would give away.
    """
    for predictors in fitted._predictors:  # noqa: SLF001
        for predictor in predictors:
            thresholds = predictor.nodes["num_threshold"]
            thresholds[:] = np.ceil(thresholds * _STEPS_PER_UNIT) / _STEPS_PER_UNIT


def _nodes(records: Array, held: Mapping[int, float]) -> list[tuple[int, float, int, int]]:
    """One tree's feature, value and children by node, without the splits on held features."""
    source = records[["is_leaf", "feature_idx", "num_threshold", "value", "left", "right"]].tolist()
    nodes: list[tuple[int, float, int, int]] = []

    def copied(number: int) -> int:
        is_leaf, feature, threshold, value, left, right = source[number]
        if not is_leaf and feature in held:
            return copied(left if held[feature] <= threshold else right)
        place = len(nodes)
        nodes.append((_LEAF, value, 0, 0))
        if not is_leaf:
            nodes[place] = feature, threshold, copied(left), copied(right)
        return place

    copied(0)
    return nodes
