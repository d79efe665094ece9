"""An experiment whose arms have labels, of which there may be several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._inputs import Array, WeightKind
from .rows import Rows

MOST_ARMS = 32  # treated


def labelled_rows(
    outcome: ArrayLike,
    treatment: ArrayLike,
    control: Any,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    *,
    arms: Sequence[Any] | None = None,
    **options: Any,
) -> Rows:
    """Checked rows. `arms` fixes the treated labels, of which a batch may lack some.

    Without a `control`, the treatment is 0/1. `options` are those of `Rows.of`.
    """
    name = options.get("outcome_name", "y_true")
    if control is None:
        rows = Rows.of(outcome, treatment, sample_weight, propensity, weight_kind, **options)
        return rows.checked(name)
    baseline = options.pop("baseline", None)
    beside = {"treatment": treatment, "propensity": propensity, "baseline": baseline}
    options["beside"] = options.get("beside", {}) | beside
    _inputs.require_same_index({name: outcome, **options["beside"]})
    arm, arms = numbered_arms(treatment, control, len(_inputs.column(name, outcome)), arms)
    lone = propensity if len(arms) == 1 else None
    rows = Rows.of(outcome, arm != 0, sample_weight, lone, weight_kind, **options).checked(name)
    if len(arms) > 1:
        chances = None if propensity is None else _chances(propensity, rows.n_rows, arms)
        rows = replace(rows, arm=arm, propensity=chances, n_arms=len(arms) + 1)
    return replace(rows, labels=(control, *arms)).with_baseline(baseline)


def distinct_labels(treatment: Any) -> list[Any]:
    return _factorised(treatment, len(_inputs.to_numpy("treatment", treatment)))[1]


def _factorised(treatment: Any, n_rows: int) -> tuple[Array, list[Any]]:
    import pandas as pd

    codes, distinct = pd.factorize(_values.labels("treatment", treatment, n_rows))
    found = [own.item() if isinstance(own, np.generic) else own for own in distinct.tolist()]
    if strange := [own for own in found if not isinstance(own, str | int | float)]:
        raise TypeError(f"treatment holds {strange[0]!r}; label the arms with text or numbers")
    return codes, found


def numbered_arms(
    treatment: ArrayLike, control: Any, n_rows: int, arms: Sequence[Any] | None = None
) -> tuple[Array, list[Any]]:
    """The control is arm 0, and the other labels, sorted, are arms 1, 2 and so on."""
    codes, found = _factorised(treatment, n_rows)
    arms = arms or treated_arms(found, control)
    numbers = {label: number for number, label in enumerate([control, *arms])}
    if unknown := [label for label in found if label not in numbers]:
        raise ValueError(
            f"treatment holds {unknown[0]!r}, which is none of {listed([*numbers])}; "
            "leave those rows out"
        )
    return np.array([numbers[label] for label in found], np.int8)[codes], list(arms)


def treated_arms(found: Sequence[Any], control: Any) -> list[Any]:
    """Of all the labels that were found."""
    if control not in found:
        raise ValueError(
            f"control is {control!r}, but treatment holds {listed(found)}; use one of those"
        )
    labels = [label for label in found if label != control]
    if not 0 < len(labels) <= MOST_ARMS:
        raise ValueError(
            f"treatment holds {len(labels):,} labels beside the control's; pass from 1 to "
            f"{MOST_ARMS} treated arms"
        )
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def by_arm(name: str, values: Any, n_rows: int, n_treated: int) -> Array:  # (n, treated arms)
    """Also takes a vector, if there is one treated arm."""
    array = _inputs.to_numpy(name, values)
    array = array[:, None] if array.ndim == 1 and n_treated == 1 else array
    if array.shape != (n_rows, n_treated):
        raise ValueError(
            f"{name} has shape {array.shape}; pass {n_rows:,} rows, with a column for each of the "
            f"{n_treated} treated arms"
        )
    return _values.finite(name, _inputs.column(name, array.ravel()).reshape(array.shape))


def in_arm_order(values: Any, arms: Sequence[Any]) -> Any:
    """A data frame whose columns name the arms, as `gift` or `uplift_gift`, is matched by name."""
    names = list(getattr(values, "columns", ()))
    for prefix in {"", *(str(name).rpartition(str(arms[0]))[0] for name in names)} if names else ():
        named = {str(name).removeprefix(prefix): name for name in names if isinstance(name, str)}
        if len(names) == len(arms) and set(named) == set(map(str, arms)):
            return values[[named[str(arm)] for arm in arms]]
    return values


def per_arm(columns: Array) -> Array:
    """A matrix with a column for each treated arm, as users get it: a vector if there is one."""
    return columns[:, 0] if columns.shape[1] == 1 else columns


def uplift_names(name: str, arms: Sequence[Any]) -> list[str]:
    """Of the columns that predictions add to a table."""
    return [f"{name}_{arm}" for arm in arms] if len(arms) > 1 else [name]


def listed(labels: Sequence[Any]) -> str:
    return ", ".join(map(repr, labels[:8])) + (", ..." if len(labels) > 8 else "")


def _chances(propensity: Any, n_rows: int, arms: Sequence[Any]) -> Array:
    given = _inputs.to_numpy("propensity", in_arm_order(propensity, arms))
    if given.shape == (len(arms),):
        given = np.broadcast_to(given, (n_rows, len(arms)))
    chances = by_arm("propensity", given, n_rows, len(arms))
    _values.require("propensity", chances, chances > 0, "every arm needs a chance above 0")
    total = chances.sum(1)
    _values.require("the sum of propensity", total, total < 1, "leave the control a chance above 0")
    return chances
