"""The encoder that a learner's models share."""

from .. import _inputs
from .._data import ALL_ROWS, Encoder, Rows, Table


def learnt_encoder(table: Table, rows: Rows, *, linear: bool = False) -> Encoder:
    """The encoder of the rows that have a weight."""
    counted = ALL_ROWS if rows.weight is None else rows.counted()
    with _inputs.silenced():  # of rare labels, which the checks name
        return Encoder.learn(table, counted, linear=linear)
