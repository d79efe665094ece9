"""The paper's baseline, after Domingos (1999)."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

from .. import _inputs
from .._crossfit import Seed, chances, fitted, fitted_to_means, require_probability_model
from .._data import Table
from .._results import Floats
from ._decider import Decider, Training
from ._probability import ProbabilityAverage


class MetaCost(Decider):
    """Relabels each training row with its best action, and fits a classifier to those labels.

    A responder's own amount decides its label, and the amount model's estimate that of the rest.
    Costs are fixed by `fit`; if they differ between rows, `X` must say why.

    Args:
        cost: The cost of one contact. Per-row costs go in `fit`'s `cost=`.
        probability_model: Any classifier with `predict_proba`; `ProbabilityAverage()` by default.
        source: `"calibrated"` takes that one model's probabilities. `"mean"` averages those of
            copies fitted on bootstrap samples, and `"votes"`, the original, counts their votes.
        n_members: How many copies.
        amount_model: As for `DirectDecision`, with no correction.
        amount_features: As for `DirectDecision`.
        classifier: Learns the labels; by default an entropy tree with 20 rows to a leaf.
        response_rate: With `keep` and `accept`, as for `DirectDecision`.
        random_state: Seeds the samples, and any model that has no seed.

    Attributes:
        classifier_: The fitted classifier, which takes encoded features.
        labels_: The best action of each training row that has a weight.
        response_rate_: With `findings_`, as for `DirectDecision`.
    """

    __module__ = "milift_fast.cost"

    __metadata_request__fit: ClassVar = {"amount": True, "sample_weight": True, "cost": True}

    def __init__(
        self,
        cost: float | None = None,
        *,
        probability_model: Any = None,
        source: Literal["calibrated", "mean", "votes"] = "calibrated",
        n_members: int = 10,
        amount_model: Any = None,
        amount_features: Sequence[str | int] | None = None,
        classifier: Any = None,
        response_rate: float | None = None,
        keep: Sequence[str | int] = (),
        accept: str | Sequence[str] = (),
        random_state: Seed = None,
    ) -> None:
        self.cost = cost
        self.probability_model = probability_model
        self.source = source
        self.n_members = n_members
        self.amount_model = amount_model
        self.amount_features = amount_features
        self.classifier = classifier
        self.response_rate = response_rate
        self.keep = keep
        self.accept = accept
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        responded: ArrayLike,
        amount: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        cost: ArrayLike | None = None,
    ) -> Self:
        """Fit on everyone who was contacted. The amounts of non-responders are ignored."""
        _inputs.require_choice("source", self.source, ("calibrated", "mean", "votes"))
        n_rows = Table(X).n_rows
        costs = np.broadcast_to(self._costs(X, n_rows, cost), n_rows)
        training = self._training(X, responded, amount, sample_weight)
        answers, amounts, weight = training.responses
        amount_model = self._fitted_amount_model(training.amount_x, training)
        estimates = amount_model.predict(training.amount_x)
        revenue = self._chances(training) * np.where(answers, amounts, estimates)
        labels = revenue > costs[training.rows]
        classifier = self.classifier
        if labels.all() or not labels.any():
            classifier = DummyClassifier()
        elif classifier is None:
            classifier = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=20)
        self.classifier_ = fitted(classifier, training.x, labels, weight, training.seed)
        self.labels_ = labels
        self._remember(training)
        return self

    def predict(self, X: Any) -> NDArray[np.bool_]:
        """Whom to contact."""
        self._require_accepted()
        x = self._encoded(X)
        return np.asarray(self.classifier_.predict(x) if len(x) else [], bool)

    def score(
        self,
        X: Any,
        responded: ArrayLike,
        amount: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        cost: ArrayLike | None = None,
    ) -> float:
        """Profit per customer on these rows, which should not be the training rows."""
        return self._profit(self.predict(X), X, responded, amount, sample_weight, cost)

    def _chances(self, training: Training) -> Floats:
        model = ProbabilityAverage() if self.probability_model is None else self.probability_model
        require_probability_model("probability_model", model)
        answers, _, weight = training.responses
        x = training.x
        seed = training.seed
        fit = fitted if self.probability_model is None else partial(fitted_to_means, is_chance=True)
        if self.source == "calibrated":
            return chances(fit(model, x, answers, weight, seed), x)
        random = np.random.default_rng(seed)
        members = []
        classes = [np.flatnonzero(answers == answer) for answer in (0, 1)]
        for member in range(_inputs.whole_number("n_members", self.n_members)):
            # Drawn within each class, so that no sample lacks responders.
            rows = np.concatenate([random.choice(pool, len(pool)) for pool in classes])
            chance = chances(fit(model, x[rows], answers[rows], weight[rows], seed + member), x)
            members.append(chance > 0.5 if self.source == "votes" else chance)
        return np.asarray(np.mean(members, axis=0))
