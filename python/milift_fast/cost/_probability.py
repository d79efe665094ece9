"""The paper's four ways to a calibrated probability of a yes-or-no outcome.

A row of weight `w` counts as `w` rows, so `m` and `v` are in units of weight.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import CategoricalNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _inputs, _values
from .._crossfit import Seed, chances, drawn_seed, fitted, require_probability_model
from .._data import equal_count_edges
from .._inputs import Array
from .._results import Floats

_FEATURE_BINS = 10


class _ProbabilityModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """`X` holds numbers, none missing. For a raw table, put this model in `DirectDecision`."""
        _inputs.require_same_index({"X": X, "y": y, "sample_weight": sample_weight})
        x, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        weight = _values.weights(sample_weight, len(x))
        rows = np.flatnonzero(weight)
        classes, answers = np.unique(labels[rows], return_inverse=True)
        if len(classes) > 2:
            raise ValueError("Only binary classification is supported. Give y two classes")
        if len(classes) < 2:
            raise ValueError("y has only one class; pass both responders and non-responders")
        self._learn(x[rows], answers, weight[rows])
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each row's chance of each of `classes_`."""
        check_is_fitted(self, "classes_")
        chance = self._chances(validate_data(self, X, dtype=np.float64, reset=False))
        return np.column_stack([1 - chance, chance])

    def predict(self, X: ArrayLike) -> Array:
        """The likelier class, which is rarely the one to act on."""
        likelier = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likelier])

    def _learn(self, x: Floats, y: Array, weight: Floats) -> None:
        raise NotImplementedError

    def _chances(self, x: Floats) -> Floats:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class _Tree(_ProbabilityModel):
    random_state: Seed

    def _learn(self, x: Floats, y: Array, weight: Floats) -> None:
        tree = DecisionTreeClassifier(criterion="entropy", random_state=self.random_state)
        nodes = tree.fit(x, y, sample_weight=weight).tree_
        self._chance_by_node = self._node_chances(nodes, nodes.value[:, 0, 1])
        self.tree_ = tree

    def _node_chances(self, nodes: Any, rates: Floats) -> Floats:
        raise NotImplementedError

    def _chances(self, x: Floats) -> Floats:
        return np.asarray(self._chance_by_node[self.tree_.apply(x)])


class SmoothedTree(_Tree):
    """An unpruned entropy tree. A leaf with k responders in n rows gives `(k + b*m) / (n + m)`.

    `b` is the base rate, so `m` is how many average rows are added to each leaf.
    """

    # Pickles name the classes by this path, which outlives the package's inner layout.
    __module__ = "milift_fast.cost"

    def __init__(self, m: float = 200, *, random_state: Seed = None) -> None:
        self.m = m
        self.random_state = random_state

    def _node_chances(self, nodes: Any, rates: Floats) -> Floats:
        m = _inputs.non_negative("m", self.m)
        n = nodes.weighted_n_node_samples
        return np.asarray((rates * n + rates[0] * m) / (n + m))


class CurtailedTree(_Tree):
    """An unpruned entropy tree. A row gets the rate of its last node with at least `v` rows."""

    __module__ = "milift_fast.cost"

    def __init__(self, v: float = 200, *, random_state: Seed = None) -> None:
        self.v = v
        self.random_state = random_state

    def _node_chances(self, nodes: Any, rates: Floats) -> Floats:
        is_small = nodes.weighted_n_node_samples < _inputs.non_negative("v", self.v)
        result = rates.copy()
        for parent in np.flatnonzero(nodes.children_left >= 0):  # parents come before children
            for child in (nodes.children_left[parent], nodes.children_right[parent]):
                if is_small[child]:
                    result[child] = result[parent]
        return result

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on under `v` rows it is the base rate
        return tags


class BinnedNaiveBayes(_ProbabilityModel):
    """Ranks rows by naive Bayes, cuts them into `n_bins` of equal count, and gives a bin's rate.

    Naive Bayes sees each feature in up to ten bins, so it assumes no distribution.
    """

    __module__ = "milift_fast.cost"

    def __init__(self, n_bins: int = 10) -> None:
        self.n_bins = n_bins

    def _learn(self, x: Floats, y: Array, weight: Floats) -> None:
        n_bins = _inputs.whole_number("n_bins", self.n_bins)
        self._feature_edges = [equal_count_edges(column, weight, _FEATURE_BINS) for column in x.T]
        self._naive_bayes = CategoricalNB().fit(self._binned(x), y, sample_weight=weight)
        scores = self._scores(x)
        self._edges = equal_count_edges(scores, weight, n_bins)
        bins = self._edges.searchsorted(scores)
        self._chance_by_bin = np.bincount(bins, weight * y) / np.bincount(bins, weight)

    def _chances(self, x: Floats) -> Floats:
        return np.asarray(self._chance_by_bin[self._edges.searchsorted(self._scores(x))])

    def _binned(self, x: Floats) -> Array:
        pairs = zip(self._feature_edges, x.T, strict=True)
        return np.column_stack([edges.searchsorted(column) for edges, column in pairs])

    def _scores(self, x: Floats) -> Floats:
        # Log odds keep apart the rows whose probabilities round to 0 or 1.
        no, yes = self._naive_bayes.predict_joint_log_proba(self._binned(x)).T
        return np.asarray(yes - no)


class ProbabilityAverage(_ProbabilityModel):
    """The mean probability of a list of classifiers; by default, of the three others here."""

    __module__ = "milift_fast.cost"

    def __init__(
        self, estimators: Sequence[Any] | None = None, *, random_state: Seed = None
    ) -> None:
        self.estimators = estimators
        self.random_state = random_state

    def _learn(self, x: Floats, y: Array, weight: Floats) -> None:
        members = self.estimators
        if members is None:
            members = [SmoothedTree(), CurtailedTree(), BinnedNaiveBayes()]
        if not isinstance(members, list | tuple) or not members:
            raise TypeError(f"estimators is {members!r}; pass a list of classifiers")
        for member in members:
            require_probability_model("one of estimators", member)
        seed = drawn_seed(self.random_state)
        self.estimators_ = [fitted(member, x, y, weight, seed) for member in members]

    def _chances(self, x: Floats) -> Floats:
        return np.asarray(np.mean([chances(member, x) for member in self.estimators_], axis=0))
