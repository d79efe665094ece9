"""Columns that must hold a number in every row that counts."""

from typing import Literal

import numpy as np

from .._data import Batch, Field
from .._inputs import Array

Rule = Literal["numbers", "flags", "weights", "costs", "chances", "shares"]

# Which values keep to each rule, and how an error says it.
_RULES = {
    "flags": (lambda values: (values == 0) | (values == 1), "0 and 1, or no and yes"),
    "weights": (lambda values: values >= 0, "weights of 0 or more"),
    "costs": (lambda values: values >= 0, "costs of 0 or more"),
    "chances": (lambda values: (values > 0) & (values < 1), "chances strictly between 0 and 1"),
    "shares": (lambda values: (values >= 0) & (values <= 1), "chances from 0 to 1"),
}
_IF_CERTAIN = (
    ". Nothing can be learnt of customers whose arm was certain: such a campaign can only be "
    "measured, and a later one should explore"
)


def checked_numbers(batch: Batch, field: Field, title: str, rule: Rule = "numbers") -> Array:
    """A field's values, which are finite and keep to the rule. `title` is the table's."""
    values = batch.array(field)
    if not (is_finite := np.isfinite(values)).all():
        row = batch.table_rows[is_finite.argmin()] + 1
        raise ValueError(
            f"column {field.name!r} of {title} has no finite number in data row {row:,}; fill it "
            "in, with 0 if that is what it means, or remove the row"
        )
    if rule in _RULES:
        keeps_to_it, expected = _RULES[rule]
        if not (is_valid := keeps_to_it(values)).all():  # type: ignore[no-untyped-call]
            place = is_valid.argmin()
            raise ValueError(
                f"column {field.name!r} of {title} is {values[place]:g} in data row "
                f"{batch.table_rows[place] + 1:,}; it must hold {expected}"
                + (_IF_CERTAIN if rule == "chances" and values[place] in (0, 1) else "")
            )
    return values
