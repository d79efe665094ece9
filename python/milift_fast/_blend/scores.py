"""The noisy scores of an effect, against which each part's held-out predictions are judged."""

from typing import NamedTuple

import numpy as np

from .._data import Rows
from .._inputs import Array
from .._models import Formula
from .._results import Floats
from .._stats import variance


class Addition(NamedTuple):
    """A fitted part, with its predictions for the training rows.

    Attributes:
        held_out: By fits that never saw the row.
        final: By the `formula`, which averages those fits or has seen every row.
    """

    formula: Formula
    held_out: Floats
    final: Floats


class Scores(NamedTuple):
    """Each row's value has the quantity of interest as its expectation.

    Attributes:
        shares: What each row counts for, which is less where its value is noisier. They sum to 1.
    """

    values: Floats
    shares: Floats
    groups: Array | None

    @classmethod
    def of_contrast(
        cls, contrast: Floats, rows: Rows, outcomes: Floats, propensities: Floats
    ) -> "Scores":
        """The AIPW scores of a weighted sum of the arms' outcomes, with the R-loss's weights.

        `outcomes` and `propensities` have a column for each arm, from the control on.
        """
        observed = np.arange(rows.n_rows), rows.arm.astype(np.intp)
        residual = rows.outcome - outcomes[observed]
        correction = contrast[observed[1]] * residual / propensities[observed]
        weight = rows.weights() / np.einsum("a,ia->i", contrast**2, 1 / propensities)
        values = np.einsum("a,ia->i", contrast, outcomes) + correction
        return cls(values, weight / weight.sum(), rows.groups)

    def less(self, predictions: Floats | float) -> "Scores":
        return self._replace(values=self.values - predictions)

    def mean(self, terms: Floats) -> float:
        """BLAS's dot product would depend on the number of threads."""
        return float(np.einsum("i,i", self.shares, terms))

    def noise(self, terms: Floats) -> float:
        """The variance of `mean`."""
        return variance(self.shares * (terms - self.mean(terms)), self.groups)

    def within_folds(self, predictions: Floats, fold: Array) -> Floats:
        """Predictions less their fold's mean, which is learnt from the rest and runs against it."""
        totals = np.bincount(fold, self.shares)
        means = np.bincount(fold, self.shares * predictions) / np.where(totals, totals, 1)
        return np.asarray(predictions - means[fold])


def propensities_of(rows: Rows) -> Floats:
    """Shaped (rows, arms), from the control on."""
    if rows.propensity is None:
        totals = np.bincount(rows.arm.astype(np.intp), rows.weights(), rows.n_arms)
        return np.broadcast_to(totals / totals.sum(), (rows.n_rows, rows.n_arms))
    treated = np.broadcast_to(np.asarray(rows.propensity, float).T, (rows.n_arms - 1, rows.n_rows))
    return np.column_stack([1 - treated.sum(0), *treated])
