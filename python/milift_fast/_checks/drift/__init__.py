"""Compares each feature with what a model saw. A change must be both clear and large.

It is serious only if the column looks broken. Customers change, and time passes, in any job.
"""

from collections.abc import Iterator

import numpy as np

from ..._data import Column, Encoder, LabelCoding, Labels, NumberCoding, Table
from ..finding import Finding
from ..sampling import sampled_rows
from .labels import change_of_labels
from .numbers import change_of_numbers
from .shares import MIN_VANISHED, Change, shares_differ

DRIFT_ROWS = 10_000

_ROWS_IF_UNKNOWN = 300  # format 1 does not say how many a model saw
_MIN_BLANKS = 0.1
_LEAST_LEFT = 0.5  # of the values that a column had, short of which a join has failed


def drift_findings(encoder: Encoder, table: Table) -> Iterator[Finding]:
    """A finding for each column of `table` that is unlike the encoder's training rows."""
    sample = sampled_rows(table.n_rows, DRIFT_ROWS)
    for coding, column in zip(encoder.codings, encoder.columns(table, sample), strict=True):
        if not column.n_rows:
            continue
        if isinstance(coding, LabelCoding):
            column = coding.labels_in(column)
        n_seen = coding.n_rows or _ROWS_IF_UNKNOWN
        changes = _change_of_blanks(coding, column, n_seen), _change(coding, column, n_seen)
        if change := max(filter(None, changes), key=lambda found: found.is_broken, default=None):
            message = f"{coding.name!r} is unlike what the model saw: {change.words}"
            yield Finding("drift", coding.name, message, is_serious=change.is_broken)


def _change(coding: NumberCoding | LabelCoding, column: Column, n_seen: int) -> Change | None:
    if not column.is_filled().any():
        return None
    if isinstance(coding, LabelCoding):
        return change_of_labels(coding, coding.labels_in(column), n_seen)
    if coding.is_constant:
        return None
    if isinstance(column, Labels) or column.kind != coding.kind:
        return Change(f"it no longer holds {coding.kind}. Read both tables the same way", True)
    values = np.sort(column.values[np.isfinite(column.values)]).astype(float)
    if not len(values):
        return None
    n_filled = max(n_seen * (1 - coding.blank), 1)
    return change_of_numbers(coding, values, n_filled, has_gaps=not column.is_filled().all())


def _change_of_blanks(
    coding: NumberCoding | LabelCoding, column: Column, n_seen: int
) -> Change | None:
    blank = 1 - float(column.is_filled().mean())
    if coding.n_rows or not coding.flags_missing:
        before = coding.blank
        against = f", against {before:.0%}"
    else:  # format 1 says only that some were missing, so take the most that can have been
        against = ""
        if isinstance(coding, LabelCoding):
            before = 1 - coding.coverage
        else:
            before = 0.75 if blank == 1 else 1
        if blank <= before:
            return None
    min_gap = MIN_VANISHED if blank == 1 else _MIN_BLANKS
    if not shares_differ(before, n_seen, blank, column.n_rows, min_gap=min_gap):
        return None
    cause = "a failed join" if blank > before else "gaps that were filled with 0 or a code"
    return Change(
        f"{blank:.0%} of it is missing{against}. Look for {cause}",
        is_broken=1 - blank < _LEAST_LEFT * (1 - before),
    )
