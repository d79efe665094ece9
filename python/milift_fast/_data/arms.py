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
    """Checked rows, of a treatment that holds labels or, without a `control`, 0 and 1.

    `arms` fixes the treated labels, of which a batch may lack some. `options` go to `Rows.of`.
    """
    name = options.get("outcome_name", "y_true")
    if control is None:
        rows = Rows.of(outcome, treatment, sample_weight, propensity, weight_kind, **options)
        return rows.checked(name)
    baseline = options.pop("baseline", None)
    beside = {"treatment": treatment, "baseline": baseline}
    beside |= _values.by_row("propensity", propensity)
    options["beside"] = options.get("beside", {}) | beside
    _inputs.require_same_index({name: outcome, **options["beside"]})
    arm, arms = _numbered_arms(treatment, control, len(_inputs.column(name, outcome)), arms)
    if len(arms) == 1:
        if named := _values.named_by_arm("propensity", propensity, arms):
            (propensity,) = named
        rows = Rows.of(outcome, arm != 0, sample_weight, propensity, weight_kind, **options)
        rows = rows.checked(name)
    else:  # `Rows.of` knows two arms, so the others are put in after its checks
        rows = Rows.of(outcome, arm != 0, sample_weight, None, weight_kind, **options)
        rows = replace(rows.checked(name), arm=arm, n_arms=len(arms) + 1)
        if propensity is not None:
            rows = replace(rows, propensity=_propensity_by_arm(propensity, rows.n_rows, arms))
    return replace(rows, labels=(control, *arms)).with_baseline(baseline)


def distinct_labels(treatment: Any) -> list[Any]:
    """The treatment's labels, in the order in which they first appear."""
    return _factorised(treatment, len(_inputs.to_numpy("treatment", treatment)))[1]


def _factorised(treatment: Any, n_rows: int) -> tuple[Array, list[Any]]:
    """Each row's index into the distinct labels, and those labels as Python's values."""
    import pandas as pd

    codes, distinct = pd.factorize(_values.labels("treatment", treatment, n_rows))
    labels = [cell.item() if isinstance(cell, np.generic) else cell for cell in distinct.tolist()]
    for label in labels:
        if not isinstance(label, str | int | float):
            raise TypeError(f"treatment holds {label!r}; label the arms with text or numbers")
    return codes, labels


def _numbered_arms(
    treatment: ArrayLike, control: Any, n_rows: int, arms: Sequence[Any] | None = None
) -> tuple[Array, list[Any]]:
    """Each row's arm number, with 0 for the control, and the labels of arms 1, 2 and so on."""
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
    """The labels other than the control's, in arm order: sorted, with numbers before text."""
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


def by_arm(name: str, values: Any, n_rows: int, n_treated: int) -> Array:
    """A finite matrix of shape (n_rows, n_treated). A vector serves for one treated arm."""
    array = _inputs.to_numpy(name, values)
    if array.ndim == 1 and n_treated == 1:
        array = array[:, None]
    if array.shape != (n_rows, n_treated):
        raise ValueError(
            f"{name} has shape {array.shape}; pass {n_rows:,} rows, with a column for each of the "
            f"{n_treated} treated arms"
        )
    return _values.finite(name, _inputs.column(name, array.ravel()).reshape(array.shape))


def in_arm_order(values: Any, arms: Sequence[Any], name: str = "the table") -> Any:
    """An array in arm order, of what names the arms. Anything else is returned as it is."""
    named = _values.named_by_arm(name, values, arms)
    if named is None:
        return values
    _inputs.require_same_index(_values.by_row(name, values))
    columns = [_inputs.to_numpy(name, each) for each in named]
    n_rows = max((len(column) for column in columns if column.ndim), default=0)
    for arm, column in zip(arms, columns, strict=True):
        _values.require_rows(f"{name}[{arm!r}]", column, n_rows)
    return np.stack(np.broadcast_arrays(*columns), -1)


def per_arm(columns: Array) -> Array:
    """A matrix with a column for each treated arm, as users get it: a vector if there is one."""
    return columns[:, 0] if columns.shape[1] == 1 else columns


def uplift_names(name: str, arms: Sequence[Any]) -> list[str]:
    """The names of the columns that predictions add to a table."""
    return [f"{name}_{arm}" for arm in arms] if len(arms) > 1 else [name]


def listed(labels: Sequence[Any]) -> str:
    """The first few labels, for a message."""
    return ", ".join(map(repr, labels[:8])) + (", ..." if len(labels) > 8 else "")


def _propensity_by_arm(propensity: Any, n_rows: int, arms: Sequence[Any]) -> Array:
    """A checked matrix of shape (n_rows, treated arms), from such a matrix or from one row."""
    given = _inputs.to_numpy("propensity", in_arm_order(propensity, arms, "propensity"))
    if given.shape == (len(arms),):
        given = np.broadcast_to(given, (n_rows, len(arms)))
    matrix = by_arm("propensity", given, n_rows, len(arms))
    _values.require("propensity", matrix, matrix > 0, "every arm needs a chance above 0")
    total = matrix.sum(1)
    _values.require("the sum of propensity", total, total < 1, "leave the control a chance above 0")
    return matrix
