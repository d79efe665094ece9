"""Reads a user's uplifts and costs, which have a column for each treated arm."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import _inputs
from .._data import MOST_ARMS, by_arm, in_arm_order
from .._results import Floats


def uplift_matrix(uplift: Any, arms: Sequence[Any] | None) -> Floats:
    given = _inputs.to_numpy("uplift", uplift if arms is None else in_arm_order(uplift, arms))
    n_treated = given.shape[1] if given.ndim == 2 else 1
    if given.ndim not in (1, 2) or not 0 < n_treated <= MOST_ARMS:
        raise ValueError(
            f"uplift has shape {given.shape}; pass a column for each of up to {MOST_ARMS} "
            "treated arms"
        )
    return by_arm("uplift", given, len(given), n_treated)


def labels_of(arms: Sequence[Any] | None, effects: Floats, cost: Any) -> list[Any]:
    """Returns the treated arms' labels, which are 1, 2, ... unless `arms` gives them."""
    numbers = list(range(1, effects.shape[1] + 1))
    if arms is None:
        names = cost if isinstance(cost, Mapping) else getattr(cost, "index", ())
        if (
            hasattr(names, "__len__")
            and len(names) <= MOST_ARMS
            and any(isinstance(name, str) for name in names)
            and len(names) != len(effects)
        ):
            raise ValueError("cost names the arms; also pass their order, as arms=model.arms_")
        return numbers
    if len(arms) != len(numbers):
        raise ValueError(
            f"arms has {len(arms)} labels, but uplift {len(numbers)} columns; pass the treated "
            "arms only"
        )
    return list(arms)


def by_row(cost: Any) -> dict[str, Any]:
    """Returns the costs that may have a pandas index, by the name that an error gives each."""
    if isinstance(cost, Mapping):
        return {f"cost[{arm!r}]": of_arm for arm, of_arm in cost.items()}
    return {"cost": cost}
