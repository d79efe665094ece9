"""The bag loss's kernels, on NumPy arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _inputs
from ._data import Rows
from ._inputs import Array

__all__ = ["BagATE", "BagLoss", "bag_ate", "bag_loss", "partition_bags", "uplift_order"]


@dataclass(frozen=True, eq=False)
class BagATE:
    """Each bag's weighted sums (not means) of outcomes and of predictions, top bag first."""

    labels: NDArray[np.float64]
    predictions: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class BagLoss:
    """The loss, and its gradient by each row's two predictions."""

    value: float
    grad_treated: NDArray[np.floating]
    grad_control: NDArray[np.floating]


def uplift_order(uplift: ArrayLike) -> NDArray[np.int64]:
    """Row indices, highest uplift first; equal uplifts keep their row order.

    >>> uplift_order([0.1, 0.3, 0.1, 0.2]).tolist()
    [1, 3, 0, 2]
    """
    return _core.uplift_order(_inputs.score_column("uplift", uplift))


def partition_bags(uplift: ArrayLike, bag_size: int) -> NDArray[np.int64]:
    """The bag of each row. Bag 0 has the highest uplifts, and the last bag may be short.

    >>> partition_bags([0.1, 0.3, 0.1, 0.2], 2).tolist()
    [1, 0, 1, 0]
    """
    scores = _inputs.score_column("uplift", uplift)
    return _core.partition_bags(scores, _bag_size(bag_size, scores))


def bag_ate(
    p_treated: ArrayLike,
    p_control: ArrayLike,
    y: ArrayLike,
    treatment: ArrayLike,
    bag_size: int = 64,
    *,
    propensity: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> BagATE:
    """The observed and predicted effect summed over each bag of neighbouring uplift.

    A treated row counts `1/u` and a control row `-1/(1-u)`, where `u` is the propensity or else
    the treated share of all rows. Each row gives the prediction of its own arm only.
    """
    treated, control, rows = _batch(p_treated, p_control, y, treatment, sample_weight, propensity)
    labels, predictions = _core.bag_sums(treated, control, rows, _bag_size(bag_size, treated))
    return BagATE(labels, predictions)


def bag_loss(
    p_treated: ArrayLike,
    p_control: ArrayLike,
    y: ArrayLike,
    treatment: ArrayLike,
    bag_size: int = 64,
    *,
    propensity: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> BagLoss:
    """The sum over bags of `(label - prediction)**2` (see `bag_ate`), with its gradient.

    Unlike `BagMILLoss`, this refuses a missing arm and predictions that are not finite.

    >>> bag_loss([0.5, 0.5], [0.25, 0.25], [1, 0], [1, 0]).value
    2.25
    """
    treated, control, rows = _batch(p_treated, p_control, y, treatment, sample_weight, propensity)
    options = (
        _bag_size(bag_size, treated),
        1.0,  # the scale
        False,  # not divided by the noise
        True,  # strict: a missing arm or a prediction that is not finite raises
        None,  # no order is given, so rows are sorted by uplift
        None,  # the predictions are not logits
    )
    value, grad_treated, grad_control, _ = _core.bag_loss(treated, control, rows, options)
    return BagLoss(value, grad_treated, grad_control)


def _batch(
    p_treated: ArrayLike,
    p_control: ArrayLike,
    y: ArrayLike,
    treatment: ArrayLike,
    sample_weight: ArrayLike | None,
    propensity: ArrayLike | None,
) -> tuple[Array, Array, Rows]:
    """Both predictions in one dtype, and the rows."""
    predictions = {"p_treated": p_treated, "p_control": p_control}
    rows = Rows.of(y, treatment, sample_weight, propensity, beside=predictions, outcome_name="y")
    treated = _inputs.score_column("p_treated", p_treated)
    control = _inputs.score_column("p_control", p_control)
    dtype = np.promote_types(treated.dtype, control.dtype)
    return treated.astype(dtype, copy=False), control.astype(dtype, copy=False), rows


def _bag_size(bag_size: int, scores: Array) -> int:
    return min(_inputs.whole_number("bag_size", bag_size), max(len(scores), 1))
