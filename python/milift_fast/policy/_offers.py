"""Reads a user's uplifts and costs, which have a column for each treated arm."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import _inputs, _values
from .._data import MOST_ARMS, by_arm, in_arm_order, listed
from .._results import Floats


def uplifts_and_arms(
    name: str, uplift: Any, arms: Sequence[Any] | None, cost: Any
) -> tuple[Floats, list[Any]]:
    """Returns a matrix of effects and its columns' labels: `arms`, their names, or 1, 2, ..."""
    labels = _own_labels(uplift, cost) if arms is None else list(arms)
    if len(set(labels)) < len(labels):
        raise ValueError(f"the arms are {listed(labels)}; name each of them once")
    if arms is not None or isinstance(uplift, Mapping):
        uplift = in_arm_order(uplift, labels, name)
    given = _inputs.to_numpy(name, uplift)
    n_treated = given.shape[1] if given.ndim == 2 else 1
    if given.ndim not in (1, 2) or not 0 < n_treated <= MOST_ARMS:
        raise ValueError(
            f"{name} has shape {given.shape}; pass a column for each of up to {MOST_ARMS} "
            "treated arms"
        )
    if arms is None and not labels:
        labels = list(range(1, n_treated + 1))
        _require_unnamed(cost, labels)
    if len(labels) != n_treated:
        raise ValueError(
            f"arms has {len(labels)} labels, but {name} {n_treated} columns; pass the treated "
            "arms only"
        )
    return by_arm(name, given, len(given), n_treated), labels


def names_of_columns(values: Any) -> list[Any]:
    """Returns a table's or a dict's names, unless they are only positions."""
    if isinstance(values, Mapping):
        return list(values)
    names = _inputs.column_names(values)
    return [] if _values.are_positions(names) else names


def _own_labels(uplift: Any, cost: Any) -> list[Any]:
    """Returns the arms that the uplift's columns name, in the order of those columns."""
    names = names_of_columns(uplift)
    if len(names) < 2 and not isinstance(uplift, Mapping):
        return names if isinstance(cost, Mapping) and 1 not in cost else []
    priced = _values.arm_names(cost)
    is_named = isinstance(cost, Mapping) or not _values.are_positions(priced)
    if is_named and (places := _values.places_of_arms(names, priced)):
        return [priced[places.index(place)] for place in range(len(names))]
    if set(priced) == set(range(1, len(names) + 1)) and all(isinstance(n, str) for n in names):
        return [] if not isinstance(uplift, Mapping) else names
    if all(str(name).startswith("uplift_") for name in names):
        return [name.removeprefix("uplift_") for name in names]
    return names


def _require_unnamed(cost: Any, numbers: list[int]) -> None:
    if len(numbers) == 1 and not isinstance(cost, Mapping):
        return
    names = _values.arm_names(cost)
    has_text = any(isinstance(name, str) for name in names) and not _values.are_positions(names)
    if has_text and _values.places_of_arms(names, numbers) is None:
        raise ValueError(
            "cost names the arms; also name the uplift's columns, or pass their order, as "
            "arms=model.arms_"
        )


def by_row(cost: Any, n_treated: int = 1) -> dict[str, Any]:
    """Returns the costs that may have the rows' index. Among several arms, a series is by arm."""
    is_by_arm = n_treated > 1 and getattr(cost, "ndim", None) == 1
    return {} if is_by_arm else _values.by_row("cost", cost)
