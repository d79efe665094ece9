"""The encoder that a learner's models share."""

from .. import _inputs
from .._data import ALL_ROWS, MAX_CATEGORIES, Encoder, Rows, Table

_MOST_CELLS = 2**27  # of one column's flags


def learnt_encoder(table: Table, rows: Rows, *, linear: bool = False) -> Encoder:
    """The encoder of the rows that have a weight, with a flag for as many labels as fit."""
    most_labels = max(_MOST_CELLS // rows.n_rows, MAX_CATEGORIES)
    counted = ALL_ROWS if rows.weight is None else rows.counted()
    with _inputs.silenced():  # of rare labels, which the checks name
        return Encoder.learn(table, counted, linear=linear, most_labels=most_labels)
