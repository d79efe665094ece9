"""Intervals for the mean effect of customers who score alike, from held-out AIPW scores."""

from typing import NamedTuple

import numpy as np

from .._inputs import Array
from .._results import Floats

_RANKS = np.r_[0.001, 0.003, np.linspace(0.01, 0.99, 50), 0.997, 0.999]
_ROWS_PER_CUBED_KNOT = 2_000
_MOST_KNOTS = 8


class Band(NamedTuple):
    """One arm's, at some rising predictions of the model."""

    uplift: list[float]
    low: list[float]
    high: list[float]

    @classmethod
    def of(
        cls, judged: Floats, final: Floats, scores: Floats, weight: Floats, groups: Array | None
    ) -> "Band":
        """Regresses the scores on the prediction and on splines of its rank, with sandwich errors.

        Args:
            judged: The predictions of a fit that never saw these rows.
            final: Those of the model that is saved, which is matched to it by rank.
        """
        from .._stats import LEVEL, margin, variance  # which serving does without

        ordered = np.sort(judged)
        at = _quantiles(judged)
        n_knots = min(round((len(scores) / _ROWS_PER_CUBED_KNOT) ** (1 / 3)), _MOST_KNOTS)
        knots = np.linspace(0, 1, max(n_knots, 1), endpoint=False)

        def basis(values: Floats) -> Floats:
            ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2
            sizes = (values.clip(at[0], at[-1]) - at.mean()) / (at.std() or 1)
            ramps = (ranks[:, None] / len(ordered) - knots).clip(0)
            return np.column_stack([np.ones(len(values)), sizes, ramps])

        x = basis(judged)
        inverse = np.linalg.pinv(np.einsum("i,ij,ik->jk", weight, x, x), 1e-10, hermitian=True)
        coefficients = inverse @ np.einsum("i,ij->j", weight * scores, x)
        weighted = weight * (scores - np.einsum("ij,j->i", x, coefficients))
        lines = basis(at) @ inverse
        each = (
            variance(np.einsum("ij,j->i", x, line) * weighted, groups, weight) for line in lines
        )
        dof = np.inf if groups is None else max(len(np.unique(groups)) - 2, 1)
        reach = margin(np.sqrt(list(each)), LEVEL, dof)
        centre = basis(at) @ coefficients

        # The saved model has learnt from more rows, and may sort customers better by as much as
        # its predictions have moved.
        saved = _quantiles(final)
        reach += np.abs((saved - saved.mean()) - (at - at.mean()))

        uplift, ties = np.unique(saved, return_inverse=True)
        low, high = (
            np.bincount(ties, end) / np.bincount(ties) for end in (centre - reach, centre + reach)
        )
        return cls(uplift.tolist(), low.tolist(), high.tolist())

    def at(self, uplift: Floats) -> tuple[Floats, Floats]:
        return np.interp(uplift, self.uplift, self.low), np.interp(uplift, self.uplift, self.high)


def _quantiles(values: Floats) -> Floats:
    return np.asarray(np.quantile(values, _RANKS, method="nearest"))
