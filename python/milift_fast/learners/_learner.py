"""What all learners share: their arguments, their checks and how they are judged."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import _inputs
from .._checks import OBSERVED, Context, Findings, Names, quick_findings, refuse_restated
from .._crossfit import Inputs, drawn_seed, judged_rows, unrouted
from .._data import Table, is_estimated, per_arm, table_and_rows
from .._inputs import Array
from .._metrics import importance_of, mean_auuc
from .._results import Floats, Importance
from ._training import Training

_MIN_ROWS_PER_ARM = 2


class Learner(BaseEstimator):  # type: ignore[misc]
    __metadata_request__score: ClassVar = dict.fromkeys(
        ("treatment", "sample_weight", "propensity"), True
    )
    __metadata_request__fit: ClassVar = __metadata_request__score | {"groups": True}

    def _learn(self, training: Training) -> Any:
        """Returns the fitted parts, for `_uplift`."""
        raise NotImplementedError

    def _uplift(self, parts: Any, inputs: Inputs) -> list[Floats]:
        """For each treated arm."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | Literal["estimate"] | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """As `UpliftEstimator.fit`. It sets `arms_` and `findings_` too."""
        propensity_model = getattr(self, "propensity_model", None)
        is_observed = is_estimated(propensity) or (
            propensity is None and propensity_model is not None
        )
        design = sample_weight, None if is_observed else propensity, groups
        table, rows = table_and_rows(X, y, treatment, *design, control=self.control)
        rows.require_both_arms(_MIN_ROWS_PER_ARM)
        refuse_restated(table, rows)
        options = getattr(self, "n_folds", None), drawn_seed(self.random_state)
        training = Training(X, table, rows, is_observed, propensity_model, *options)
        context = Context(Names.of(y, treatment), (), rows.n_rows, is_observed)
        training.findings += quick_findings(table, rows, context)
        self._parts = self._learn(training)
        self._encoder, self._labels, self.arms_ = training.inputs.encoder, rows.labels, rows.arms
        self.findings_ = Findings([*training.findings, *[OBSERVED] * is_observed])
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if table.has_names:
            self.feature_names_in_: Array = np.array(table.names, object)
        for finding in training.findings:
            _inputs.warn(finding.message)
        return self

    def predict(self, X: Any) -> Floats:
        """Each row's uplift, with a column for each treated arm if there are several."""
        check_is_fitted(self, "arms_")
        inputs = Inputs(X, table := Table(X), self._encoder)
        self._encoder.names_in(table)
        if not table.n_rows:
            return per_arm(np.empty((0, len(self.arms_))))
        return per_arm(np.column_stack(self._uplift(self._parts, inputs)))

    def score(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | Literal["estimate"] | None = None,
    ) -> float:
        """AUUC on these rows, which should not be the training rows. Several arms are averaged."""
        if remedy := unrouted(treatment):
            return remedy  # type: ignore[no-any-return]
        uplift = self.predict(X)
        _, rows = judged_rows(X, y, treatment, sample_weight, propensity, None, self._labels)
        return mean_auuc(uplift, rows)

    def permutation_importance(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike,
        *,
        n_repeats: int = 3,
        level: float = 0.95,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | Literal["estimate"] | None = None,
        groups: ArrayLike | None = None,
        random_state: int | None = 0,
    ) -> Importance:
        """The AUUC lost by shuffling each feature, on rows that the model was not fitted on."""
        uplift, n_repeats = self.predict(X), _inputs.whole_number("n_repeats", n_repeats)
        table, rows = judged_rows(X, y, treatment, sample_weight, propensity, groups, self._labels)
        inputs = Inputs(X, table, self._encoder)
        random = np.random.default_rng(_inputs.seed(random_state))

        def shuffles(position: int) -> Iterator[Array]:
            for _ in range(n_repeats):
                yield self.predict(inputs.shuffled(position, random.permutation(rows.n_rows)))

        shuffled = {name: partial(shuffles, at) for at, name in enumerate(self._encoder.names)}
        return importance_of(uplift, shuffled, rows.numbered(), level)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
