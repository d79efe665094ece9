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
) -> tuple[Rows, list[Any]]:
    """Checked rows, and the labels of the treated arms, unless `arms` has fixed those already.

    Without a `control`, the treatment is 0/1. `options` are those of `Rows.of`.
    """
    outcome_name = options.get("outcome_name", "y_true")
    if control is None:
        rows = Rows.of(outcome, treatment, sample_weight, propensity, weight_kind, **options)
        return rows.checked(outcome_name), [1]
    beside = {outcome_name: outcome, "treatment": treatment, "propensity": propensity}
    _inputs.require_same_index(beside)
    arm, arms = numbered_arms(treatment, control, len(_inputs.column(outcome_name, outcome)), arms)
    if len(arms) == 1:
        weighting = sample_weight, propensity, weight_kind
        return Rows.of(outcome, arm, *weighting, **options).checked(outcome_name), arms
    baseline = options.pop("baseline", None)
    rows = Rows.of(outcome, arm != 0, sample_weight, None, weight_kind, **options).checked(
        outcome_name
    )
    chances = None if propensity is None else _chances(propensity, rows.n_rows, arms)
    rows = replace(rows, arm=arm, propensity=chances, n_arms=len(arms) + 1)
    _inputs.require_same_index({outcome_name: outcome, "baseline": baseline})
    return rows.with_baseline(baseline), arms


def numbered_arms(
    treatment: ArrayLike, control: Any, n_rows: int, arms: Sequence[Any] | None = None
) -> tuple[Array, list[Any]]:
    """The control is arm 0, and the other labels, sorted, are arms 1, 2 and so on."""
    import pandas as pd

    codes, distinct = pd.factorize(_values.labels("treatment", treatment, n_rows))
    found = distinct.tolist()
    if arms is None:
        if control not in found:
            raise ValueError(
                f"control is {control!r}, but treatment holds {listed(found)}; use one of those"
            )
        arms = sorted_arms([label for label in found if label != control])
    numbers = {label: number for number, label in enumerate([control, *arms])}
    if unknown := [label for label in found if label not in numbers]:
        raise ValueError(
            f"treatment holds {unknown[0]!r}, which is none of {listed([*numbers])}; "
            "leave those rows out"
        )
    return np.array([numbers[label] for label in found], np.int8)[codes], list(arms)


def sorted_arms(labels: Sequence[Any]) -> list[Any]:
    if not 0 < len(labels) <= MOST_ARMS:
        raise ValueError(
            f"treatment holds {len(labels):,} labels beside the control's; pass from 1 to "
            f"{MOST_ARMS} treated arms"
        )
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def require_rows_in_arms(rows: Rows, arms: Sequence[Any], least: int) -> None:
    if rows.n_arms == 2:
        rows.require_both_arms(least)
        return
    counts = np.bincount(rows.arm[rows.counted()], minlength=rows.n_arms)
    if (count := counts.min()) < least:
        smallest = int(counts.argmin())
        name = f"arm {arms[smallest - 1]!r}" if smallest else "the control"
        raise ValueError(
            f"{name} has {count or 'no'} rows (with a weight above 0), and needs at least {least}; "
            "leave that arm out, or merge it with another"
        )


def by_arm(name: str, values: Any, n_rows: int, n_treated: int) -> Array:  # (n, treated arms)
    array = _inputs.to_numpy(name, values)
    array = array[:, None] if array.ndim == 1 and n_treated == 1 else array
    if array.shape != (n_rows, n_treated):
        raise ValueError(
            f"{name} has shape {array.shape}; pass {n_rows:,} rows, with a column for each of the "
            f"{n_treated} treated arms"
        )
    return np.column_stack([_values.numbers(name, column) for column in array.T])


def listed(labels: Sequence[Any]) -> str:
    return ", ".join(map(repr, labels[:8])) + (", ..." if len(labels) > 8 else "")


def _chances(propensity: Any, n_rows: int, arms: Sequence[Any]) -> Array:
    given = _inputs.to_numpy("propensity", propensity)
    if given.shape == (len(arms),):
        given = np.broadcast_to(given, (n_rows, len(arms)))
    chances = by_arm("propensity", given, n_rows, len(arms))
    _values.require("propensity", chances, chances > 0, "every arm needs a chance above 0")
    total = chances.sum(1)
    _values.require("the sum of propensity", total, total < 1, "leave the control a chance above 0")
    return chances
