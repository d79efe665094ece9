"""What the meta-learners share: their `fit`, around a function of each that learns the effects."""

from collections.abc import Collection, Mapping, Sequence
from functools import singledispatch
from typing import Any, Literal, NamedTuple, Self

from numpy.typing import ArrayLike

from .. import _inputs
from .._checks import OBSERVED, Findings, Names, screened
from .._data import is_estimated, table_and_rows
from .._models import Formula, Model
from ._base import Estimator
from ._training import MIN_ROWS_PER_ARM, Training, estimates_propensity


class Learnt(NamedTuple):
    effects: Sequence[Formula]  # for each treated arm
    outcomes: Sequence[Formula] = ()  # as in `Model`
    attributes: Mapping[str, Any] = {}  # the learner's own fitted ones, such as `fold_`

    @classmethod
    def of_outcomes(cls, by_arm: Sequence[Formula]) -> "Learnt":
        """From the expected outcome in each arm, from the control on."""
        control, *treated = by_arm
        return cls([outcome - control for outcome in treated], [*treated, control])

    def model(self, learner: Any, training: Training) -> Model:
        findings = [*training.findings, OBSERVED] if training.is_observed else training.findings
        return Model(
            name=type(learner).__name__,
            encoder=training.inputs.encoder,
            outcome="binary" if training.rows.is_binary else "real",
            effects=tuple(self.effects),
            outcomes=tuple(self.outcomes),
            labels=training.rows.labels,
            findings=Findings(findings),
        )


@singledispatch
def learn(learner: Any, training: Training) -> Learnt:
    """What a learner makes of these rows, without changing it. Each learner registers its own."""
    raise NotImplementedError


class MetaLearner(Estimator):
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | Literal["estimate"] | None = None,
        groups: ArrayLike | None = None,
        keep: Collection[str] = (),
    ) -> Self:
        """As `UpliftEstimator.fit`. It sets `arms_` and `findings_` too."""
        is_observed = is_estimated(propensity) or estimates_propensity(self, propensity)
        table, rows = table_and_rows(
            X,
            y,
            treatment,
            sample_weight=sample_weight,
            propensity=None if is_observed else propensity,
            groups=groups,
            control=self.control,
        )
        rows.require_both_arms(MIN_ROWS_PER_ARM)
        table, rows, findings, is_observed = screened(
            table, rows, Names.of(y, treatment), keep=keep, is_observed=is_observed
        )
        training = Training(self, X, table, rows, is_observed=is_observed)
        training.findings += findings
        learnt = learn(self, training)
        self.__dict__.update(learnt.attributes)
        self._adopt(learnt.model(self, training))
        for finding in training.findings:
            _inputs.warn(finding.message)
        return self
