"""Curves in counts of rows, and their normalised areas."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs
from .._data import Rows, scored_rows
from .._inputs import Array
from .._metrics import ScoredRows
from .._stats import Support
from ._binary import of_binary

_UPLIFT = "uplift in counts"
_QINI = "qini in counts"

# The four kinds of row, in the order in which the core counts them.
_OUTCOMES = np.array([0, 1, 0, 1])
_ARMS = np.array([0, 0, 1, 1])


def uplift_curve(y_true: ArrayLike, uplift: ArrayLike, treatment: ArrayLike) -> tuple[Array, Array]:
    """Rows contacted, and that number times the effect among them, after each distinct score."""
    return _corners(scored_rows(y_true, uplift, treatment), _UPLIFT)


def qini_curve(y_true: ArrayLike, uplift: ArrayLike, treatment: ArrayLike) -> tuple[Array, Array]:
    """Rows contacted, and the extra responders among those treated, after each distinct score."""
    return _corners(scored_rows(y_true, uplift, treatment), _QINI)


def perfect_uplift_curve(y_true: ArrayLike, treatment: ArrayLike) -> tuple[Array, Array]:
    """The uplift curve of a ranking that knows every outcome."""
    return _perfect_uplift(_support(y_true, treatment))


def perfect_qini_curve(
    y_true: ArrayLike, treatment: ArrayLike, negative_effect: bool = True
) -> tuple[Array, Array]:
    """The best Qini curve; without `negative_effect`, one in which contact harms no one."""
    return _perfect_qini(_support(y_true, treatment), negative_effect)


def uplift_auc_score(y_true: ArrayLike, uplift: ArrayLike, treatment: ArrayLike) -> float:
    """The uplift curve's area above random, as a share of the perfect curve's."""
    gain, support = _gain(scored_rows(y_true, uplift, treatment), _UPLIFT)
    return gain / _perfect_gain(_perfect_uplift(support))


def qini_auc_score(
    y_true: ArrayLike, uplift: ArrayLike, treatment: ArrayLike, negative_effect: bool = True
) -> float:
    """The Qini curve's area above random, as a share of the perfect curve's."""
    gain, support = _gain(scored_rows(y_true, uplift, treatment), _QINI)
    return gain / _perfect_gain(_perfect_qini(support, negative_effect))


def treatment_balance_curve(
    uplift: ArrayLike, treatment: ArrayLike, winsize: int
) -> tuple[Array, Array]:
    """Positions from 1 to 100, and the treated share in a window that slides down the ranking."""
    _inputs.require_same_index({"uplift": uplift, "treatment": treatment})
    scores = _inputs.score_column("uplift", uplift)
    arms = _inputs.column("treatment", treatment)
    _core.check_rows(scores, Rows(np.zeros(len(scores), np.uint8), arms), "uplift")
    order = _core.uplift_order(scores)
    winsize = _inputs.whole_number("winsize", winsize, 1, len(scores))
    ranked = scores[order]
    group_ends = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1], True])
    treated = np.r_[0, np.cumsum(arms[order], dtype=np.int64)]
    # Tied rows have no order, so each counts as its group's treated share.
    treated = np.interp(np.arange(len(treated)), group_ends, treated[group_ends])
    balance = (treated[winsize:] - treated[:-winsize]) / winsize
    return np.linspace(1, 100, len(balance)), balance


def _corners(source: ScoredRows, curve: str) -> tuple[Array, Array]:
    (rows, heights), _ = of_binary(source, _core.joint_corners(source, curve))
    return rows.astype(np.int64), heights


def _gain(source: ScoredRows, curve: str) -> tuple[float, Support]:
    """The curve's mean height above random, and the counts behind it."""
    (mean_height, last_height), support = of_binary(source, _core.joint_area(source, curve))
    return mean_height - last_height / 2, support


def _perfect_gain(corners: tuple[Array, Array]) -> float:
    """A perfect curve's mean height above random."""
    rows, heights = corners
    gain = float(np.trapezoid(heights, rows) / rows[-1] - heights[-1] / 2)
    if gain == 0 or rows[1] < 0:
        raise ValueError(
            "y_true leaves no perfect curve above random to divide by, as when no one responds, "
            "or when negative_effect=False and the effect is negative; use milift_fast.auuc or qini"
        )
    return gain


def _support(y_true: ArrayLike, treatment: ArrayLike) -> Support:
    n_rows = len(_inputs.column("y_true", y_true))
    source = scored_rows(y_true, np.zeros(n_rows, np.float32), treatment)
    return of_binary(source, _core.auuc(source))[1]


def _ranked_kinds(support: Support, scores: Array, curve: str) -> tuple[Array, Array]:
    """The curve of a ranking that goes by the kind of row alone."""
    kinds = scores.astype(np.float64), Rows(_OUTCOMES, _ARMS, np.array(support.rows))
    (rows, heights), _ = _core.joint_corners(kinds, curve)
    return rows.astype(np.int64), heights


def _perfect_uplift(support: Support) -> tuple[Array, Array]:
    _, control_responders, treated_zeros, _ = support.rows
    tie_break = _OUTCOMES if control_responders > treated_zeros else _ARMS
    return _ranked_kinds(support, 2 * (_OUTCOMES == _ARMS) + tie_break, _UPLIFT)


def _perfect_qini(support: Support, negative_effect: bool) -> tuple[Array, Array]:
    if not isinstance(negative_effect, bool | np.bool_):
        raise TypeError(f"negative_effect is {negative_effect!r}; use True or False")
    rows, heights = _ranked_kinds(support, _OUTCOMES * (2 * _ARMS - 1), _QINI)
    if negative_effect:
        return rows, heights
    return np.array([0, heights[-1], rows[-1]]), np.array([0, heights[-1], heights[-1]])
