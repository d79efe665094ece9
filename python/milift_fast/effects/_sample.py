"""The rows behind one comparison of arms, and the averages of their AIPW scores."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .._crossfit import Predictions
from .._data import Rows
from .._inputs import Array
from .._results import Estimate, Floats
from .._stats import RowErrors

_ROUNDING = 1e-9


class Sample:
    """One treated arm against the control, for the population of all these rows.

    Args:
        rows: They all have a weight above 0, and carry every arm's propensity.
        arm: The number of the treated arm.
        cautions: Notes that every estimate carries.

    Attributes:
        weight: It sums to 1.
    """

    def __init__(
        self, rows: Rows, predictions: Predictions, arm: int, cautions: tuple[str, ...] = ()
    ) -> None:
        self.rows = rows
        self.predictions = predictions
        self.arm = arm
        self.cautions = cautions
        self.weight = rows.weights() / rows.weights().sum()

    def take(self, rows: Array) -> "Sample":
        """Returns a segment, without the cautions."""
        chances, outcomes = self.predictions
        predictions = Predictions(chances[rows], outcomes.take(rows, axis=0))
        return Sample(self.rows.take(rows), predictions, self.arm)

    @cached_property
    def in_pair(self) -> Array | slice:
        """Where the rows of the arm and the control are."""
        return self.rows.pair(self.arm)[0]

    @cached_property
    def pair(self) -> "Sample":
        """Those rows alone, as a two-arm experiment."""
        if self.rows.n_arms == 2:
            return self
        chances, outcomes = (table[self.in_pair][:, [0, self.arm]] for table in self.predictions)
        predictions = Predictions(chances / chances.sum(1, keepdims=True), outcomes)
        return Sample(self.rows.pair(self.arm)[1], predictions, 1, self.cautions)

    @property
    def propensity(self) -> Floats:
        return self.predictions.chances[:, self.arm]

    @cached_property
    def predicted_effect(self) -> Floats:
        """The outcome models' CATE."""
        return self.predictions.outcomes[:, self.arm] - self.predictions.outcomes[:, 0]

    @cached_property
    def residual(self) -> Floats:
        return np.asarray(self.rows.outcome - self._in_own_arm(self.predictions.outcomes))

    @cached_property
    def scores(self) -> Floats:
        return self.predicted_effect + self._signed_inverse_propensity * self.residual

    @cached_property
    def row_errors(self) -> RowErrors:
        # The skew that matters is that of what the models leave unexplained.
        net = replace(self.rows, offset=self.predictions.outcomes[:, 0])
        return RowErrors(net, self.arm, self.cautions)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.row_errors.errors.notes

    @property
    def can_compare(self) -> bool:
        """Whether each arm has two groups, or else two rows."""
        rows = self.rows
        units = np.arange(rows.n_rows) if rows.groups is None else rows.groups
        in_arms = (units[rows.arm == arm] for arm in (0, self.arm))
        return all(len(ids) and (ids != ids[0]).any() for ids in in_arms)

    def mean(self, values: Floats) -> float:
        return float(np.einsum("i,i", self.weight, values))

    @cached_property
    def effect(self) -> float:
        return self.mean(self.scores)

    @cached_property
    def influences(self) -> Floats:
        """Each row's on the average effect."""
        inverse = self._signed_inverse_propensity
        corrections = self.weight * inverse * self.residual
        for arm in (0, self.arm):
            in_arm = self.rows.arm == arm
            terms = corrections[in_arm]
            # Residuals that cancel mean that the arm's level was fitted on these rows. The estimate
            # is then Hajek's, whose weights sum to 1 in each arm, as in the ranking metrics.
            if abs(terms.sum()) < _ROUNDING * np.abs(terms).sum():
                corrections[in_arm] = terms / abs(self.mean(inverse * in_arm))
        return np.asarray(self.weight * (self.predicted_effect - self.effect) + corrections)

    def ate(self, level: float) -> Estimate:
        return self.row_errors.estimate(self.effect, self.influences, level)

    def ate_on(self, arm: int, level: float) -> Estimate:
        """Returns the effect on the treated rows (ATT) if `arm` is 1, or on the control's if 0.

        The sample must have two arms.
        """
        is_target = self.rows.arm == arm
        propensity = self.predictions.chances[:, arm]
        residual = self.residual if arm else -self.residual
        target = is_target / self.mean(is_target)
        matched = ~is_target * propensity / (1 - propensity)
        matched /= self.mean(matched)
        effects = self.predicted_effect + residual
        of_target, of_matched = self.mean(target * effects), self.mean(matched * residual)
        influences = target * (effects - of_target) - matched * (residual - of_matched)
        return self.row_errors.estimate(of_target - of_matched, self.weight * influences, level)

    @cached_property
    def _signed_inverse_propensity(self) -> Floats:
        signs = 1.0 * (self.rows.arm == self.arm) - (self.rows.arm == 0)
        return np.asarray(signs / self._in_own_arm(self.predictions.chances))

    def _in_own_arm(self, by_arm: Floats) -> Floats:
        """Of the control's and the treated arm's rows; the others' entries count for nothing."""
        return np.where(self.rows.arm == 0, by_arm[:, 0], by_arm[:, self.arm])
