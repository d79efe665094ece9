"""Metrics of an experiment that fits in memory."""

import numbers
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs
from .._data import Rows, require_random_arms, scored_rows, warn_unless_random_arms
from .._inputs import WeightKind
from .._results import Curve, Estimate, Evaluation, QuantileTable
from .._stats import dominant_rows
from .results import curve_of, difference_of, evaluation_of, quantile_table_of
from .source import ScoredRows, measured

Ranking = Literal["separate", "joint"]


def auuc(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    *,
    ranking: Ranking = "separate",
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
) -> float:
    """The area under the uplift curve, in outcome units per customer.

    Random targeting scores half the average treatment effect. Equal scores form one group, so
    the result does not depend on row order.

    Args:
        y_true: Outcomes: 0/1, or any finite numbers such as revenue.
        uplift: Scores; higher means contact sooner.
        treatment: 1 for treated rows, 0 for control rows.
        ranking: Rank each arm alone (`"separate"`), or all rows together (`"joint"`).
        sample_weight: A whole-number weight acts as that many copies of the row.
        propensity: The chance of treatment, one number or one per row. Give it when that chance
            differed between rows.

    >>> auuc([1, 0, 0, 0], [0.9, 0.8, 0.2, 0.1], [1, 0, 1, 0])
    0.375
    """
    source = scored_rows(y_true, uplift, treatment, sample_weight, propensity)
    if _is_joint(ranking):
        (area, _), _ = measured(_core.joint_area(source, "uplift"))
    else:
        area, _ = measured(_core.auuc(source))
    _warn_unless_random(source)
    return area


def qini(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
) -> float:
    """The area between the Qini curve and random targeting's line. Arguments are `auuc`'s."""
    source = scored_rows(y_true, uplift, treatment, sample_weight, propensity)
    (area, ate), _ = measured(_core.joint_area(source, "qini"))
    _warn_unless_random(source)
    return area - ate / 2


def uplift_at_k(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    *,
    k: float = 0.3,
    ranking: Ranking = "separate",
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
) -> float:
    """The average effect per contact among the top share `k`. Other arguments are `auuc`'s.

    >>> uplift_at_k([1, 0, 0, 0], [0.9, 0.8, 0.2, 0.1], [1, 0, 1, 0], k=0.5)
    1.0
    """
    if isinstance(k, bool) or not isinstance(k, numbers.Real) or not 0 < k <= 1:
        raise ValueError(f"k is {k!r}; give the share to contact, above 0 and at most 1")
    source = scored_rows(y_true, uplift, treatment, sample_weight, propensity)
    joint = "uplift" if _is_joint(ranking) else None
    (_, value, _), _ = measured(_core.curve(source, joint, np.array([k], np.float64)))
    _warn_unless_random(source)
    return float(value[0]) / float(k)


def evaluate(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    *,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
) -> Evaluation:
    """AUUC, the average effect and the gain over random targeting, each with its interval.

    The intervals come from closed-form variances, for a model that was not fitted on these rows.

    Args:
        level: The confidence level.
        weight_kind: `"sampling"` if a row stands for `sample_weight` rows that were not kept;
            `"frequency"` if it was seen that many times.
        groups: A label for the store, household or customer of each row, if rows share one.
        baseline: A number from before the campaign that predicts the outcome, such as last
            month's spend. It narrows the intervals. Other arguments are `auuc`'s.

    Returns:
        Three estimates, per customer. Only `over_random` says whether the model beats random.
    """
    source = scored_rows(
        y_true, uplift, treatment, sample_weight, propensity, weight_kind, groups, baseline
    )
    result, support = evaluation_of(source, level)
    _require_random(source)
    if not support.may_be_dominated or not (dominant := dominant_rows([source[1]])):
        return result
    return replace(result, notes=(*result.notes, dominant.described("y_true", "weight")))


def compare(
    y_true: ArrayLike,
    uplift_a: ArrayLike,
    uplift_b: ArrayLike,
    treatment: ArrayLike,
    *,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
) -> Estimate:
    """Model A's AUUC less model B's on the same rows, paired. Options are `evaluate`'s."""
    scores = {"uplift_a": uplift_a, "uplift_b": uplift_b}
    rows = Rows.of(
        y_true,
        treatment,
        sample_weight,
        propensity,
        weight_kind,
        groups=groups,
        baseline=baseline,
        beside=scores,
    ).numbered()
    first, second = ((_inputs.score_column(name, given), rows) for name, given in scores.items())
    difference = difference_of(first, second, level)
    _require_random(first, "uplift_a")
    _require_random(second, "uplift_b")
    return difference


def uplift_curve(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    *,
    ranking: Ranking = "separate",
    n_points: int | None = None,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
) -> Curve:
    """The curve whose area is `auuc`, with its band. It ends at the average effect.

    Args:
        n_points: Give this many evenly spaced points, in place of every corner of the curve.
            Other arguments are `auuc`'s and `evaluate`'s.
    """
    source = scored_rows(
        y_true, uplift, treatment, sample_weight, propensity, weight_kind, groups, baseline
    )
    curve = curve_of(source, "uplift" if _is_joint(ranking) else None, n_points, level)
    _warn_unless_random(source)
    return curve


def qini_curve(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    *,
    n_points: int | None = None,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
) -> Curve:
    """The Qini curve, per treated customer, with its band. Arguments are `uplift_curve`'s."""
    source = scored_rows(
        y_true, uplift, treatment, sample_weight, propensity, weight_kind, groups, baseline
    )
    curve = curve_of(source, "qini", n_points, level)
    _warn_unless_random(source)
    return curve


def uplift_by_quantile(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    *,
    n_quantiles: int = 10,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
) -> QuantileTable:
    """Counts, rates and uplift with its interval, in equal slices of each arm, best first.

    Tied rows that straddle two slices are shared between them. Options are `evaluate`'s.
    """
    source = scored_rows(
        y_true, uplift, treatment, sample_weight, propensity, weight_kind, groups, baseline
    )
    table = quantile_table_of(source, n_quantiles, level)
    _require_random(source)
    return table


def _require_random(source: ScoredRows, name: str = "uplift") -> None:
    """It follows the core's pass, which has then checked every value."""
    scores, rows = source
    require_random_arms(name, scores, rows)


def _warn_unless_random(source: ScoredRows) -> None:
    scores, rows = source
    warn_unless_random_arms("uplift", scores, rows)


def _is_joint(ranking: Ranking) -> bool:
    _inputs.require_choice("ranking", ranking, ("separate", "joint"))
    return ranking == "joint"
