"""Made-up customers that follow each column's training distribution, and are nobody's own row."""

from statistics import NormalDist

import numpy as np

from .._inputs import Array
from .column import Column, Labels, Numbers
from .encoder import Encoder, LabelCoding, NumberCoding
from .hashes import row_draws
from .table import Table

_MOST_LEVELS = 40


def background_of(encoder: Encoder, n_rows: int) -> Table:
    """A Latin hypercube: each column has one value from each of `n_rows` equal slices of it."""
    columns: dict[str, Column] = {}
    for place, coding in enumerate(encoder.codings):
        shares = (row_draws(np.arange(n_rows), place).argsort() + 0.5) / n_rows
        # Missing cells take the top slices.
        shares = np.where(shares < 1 - coding.blank, shares / max(1 - coding.blank, 1e-9), np.nan)
        if isinstance(coding, LabelCoding):
            columns[coding.name] = _labels(coding, shares)
        else:
            columns[coding.name] = _numbers(coding, shares)
    return Table.of_columns(columns, has_names=encoder.has_names)


def _labels(coding: LabelCoding, shares: Array) -> Labels:
    sizes = np.array(coding.shares or [1.0] * len(coding.categories))
    if not sizes.any():
        return Labels(np.full(len(shares), -1), [])
    codes = (sizes.cumsum() / sizes.sum()).searchsorted(shares).clip(max=len(sizes) - 1)
    return Labels(np.where(np.isnan(shares), -1, codes), list(coding.categories))


def _numbers(coding: NumberCoding, shares: Array) -> Numbers:
    normal = NormalDist()
    knots = np.array(coding.knots)
    ends = [0.0]
    for score in coding.scores[: _MOST_LEVELS + 1]:  # each is that of its value's mid-rank
        ends.append(2 * normal.cdf(score) - ends[-1])
    present = np.nan_to_num(shares, nan=0.5)
    if len(knots) <= _MOST_LEVELS and abs(ends[-1] - 1) < 0.05:
        values = knots[np.searchsorted(np.maximum.accumulate(ends[1:-1] or [1]), present)]
    else:
        values = np.interp(list(map(normal.inv_cdf, present)), coding.scores, knots)
        values = values.round() if (knots == knots.round()).all() else values
    return Numbers(np.where(np.isnan(shares), np.nan, values), coding.kind, coding.notation)
