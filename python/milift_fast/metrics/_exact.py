"""Metrics of an experiment that fits in memory."""

from typing import Literal

from numpy.typing import ArrayLike

from .. import _core, _inputs
from ._source import measure, scored_rows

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
    return measure(_core.auuc, source, _is_joint(ranking))


def _is_joint(ranking: Ranking) -> bool:
    _inputs.require_choice("ranking", ranking, ("separate", "joint"))
    return ranking == "joint"
