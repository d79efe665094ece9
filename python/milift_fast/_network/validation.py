"""Scores raw predictions for validation rows."""

import math

import numpy as np

from .. import _core
from .._inputs import Array
from .encoded_rows import EncodedRows
from .losses import as_expected, observed_arm, row_losses


@np.errstate(over="ignore", invalid="ignore")
def factual_loss(raw: Array, rows: EncodedRows, is_binary: bool) -> float:
    """The mean loss of the arm that each row was in, which means the same for every network."""
    return rows.mean(row_losses(observed_arm(raw, rows.treatment), rows.y, is_binary))


def validate(raw: Array, rows: EncodedRows, is_binary: bool) -> tuple[float, float]:
    """The factual loss, and the mean of the treated arms' AUUCs. Both are NaN if a fit diverged."""
    if not np.isfinite(raw).all():
        return math.nan, math.nan
    expected = as_expected(raw, is_binary)
    auucs = [
        _core.auuc((expected[:, arm] - expected[:, -1], pair.rows()))[0]
        for arm, pair in enumerate(rows.pairs(raw.shape[1] - 1))
    ]
    return factual_loss(raw, rows, is_binary), sum(auucs) / len(auucs)
