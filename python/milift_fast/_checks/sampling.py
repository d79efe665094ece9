"""Which rows of a large table the checks read."""

import numpy as np

from .._data import row_draws
from .._inputs import Array

CHECKED_MONEY_ROWS = 200_000

_CHECKED_CELLS = 2**23
_MIN_CHECKED_ROWS = 20_000
_SAMPLE_SEED = 2**33  # no seed of a split


def checked_rows(n_columns: int) -> int:
    """How many rows to check, of a table of this width."""
    return max(_CHECKED_CELLS // n_columns, _MIN_CHECKED_ROWS)


def is_sampled(numbers: Array, share: float) -> Array:
    """Whether each row number is in the sample, which is the same however rows are batched."""
    return np.asarray(row_draws(numbers, _SAMPLE_SEED) < share)


def sampled_rows(n_rows: int, n_wanted: int) -> Array:
    """The numbers of about `n_wanted` rows, in order."""
    return np.flatnonzero(is_sampled(np.arange(n_rows), n_wanted / max(n_rows, 1)))
