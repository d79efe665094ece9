"""What any budget would gain."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._data import by_arm, group_ids, in_arm_order, listed
from .._metrics import GainCurve, Money, Offers, gain_curve_of
from ._offers import by_row, names_of_columns, uplifts_and_arms

if TYPE_CHECKING:
    from ..effects import Effects

_MAX_POINTS = 10_000


def gain_curve(
    uplift: ArrayLike,
    scores: "ArrayLike | Effects",
    *,
    cost: ArrayLike | Mapping[Any, ArrayLike],
    value: ArrayLike = 1.0,
    arms: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    n_points: int = 101,
    level: float = 0.95,
) -> GainCurve:
    """The gain at every spend, in `allocate`'s order, beside no targeting and each single arm.

    Args:
        uplift: Predicted effects, from a model that was not fitted on these rows.
        scores: Doubly robust scores of the same shape; or the `Effects` that hold them, which
            also bring their arms, weights and groups.
        cost: As in `allocate`, as are `value` and `arms`. Gains are in the unit of `value`.
        groups: A label for the store, household or customer of each row, if rows share one.
        n_points: How many evenly spaced spends to give.
    """
    from ..effects import Effects  # which the rest of this package has no need to load

    _inputs.require_share("level", level)
    n_points = _inputs.whole_number("n_points", n_points, 2, _MAX_POINTS)
    columns = _values.by_row("uplift", uplift) | by_row(cost)
    columns |= {"value": value, "sample_weight": sample_weight, "groups": groups}
    notes: tuple[str, ...] = ()
    experiment = None
    if isinstance(scores, Effects):
        scores.require_aligned(**columns)
        if sample_weight is not None or groups is not None:
            raise ValueError("scores bring their own weights and groups; give those to mf.effects")
        if arms is not None and list(arms) != list(scores.arms):
            raise ValueError(
                f"arms is {listed(list(arms))}, but scores bring their own, {listed(scores.arms)}; "
                "leave it out, and name the uplift's columns or put them in that order"
            )
        experiment = scores.rows
        sample_weight = experiment.weight
        groups = experiment.groups
        arms = scores.arms
        notes = scores.notes
        scores = scores.scores
    else:
        _inputs.require_same_index(columns | _values.by_row("scores", scores))
        if arms is None and not names_of_columns(uplift) and names_of_columns(scores)[1:]:
            arms = names_of_columns(scores)
    predicted, arms = uplifts_and_arms("uplift", uplift, arms, cost)
    n_rows, n_treated = predicted.shape
    matched = by_arm("scores", in_arm_order(scores, arms, "scores"), n_rows, n_treated)
    money = Money.of(value, cost, n_rows, arms)
    if not money.cost.any():
        raise ValueError("cost is 0 in every row, so there is no budget to vary; give each a cost")
    return gain_curve_of(
        Offers.of(predicted, money),
        scores=matched * money.value[:, None],
        weight=_values.weights(sample_weight, n_rows),
        groups=None if groups is None else group_ids(groups, n_rows),
        arms=arms,
        n_points=n_points,
        level=level,
        notes=notes,
        experiment=experiment,
    )
