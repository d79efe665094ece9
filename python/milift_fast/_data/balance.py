"""Whether scores or actions tell the arms apart, which in a randomised test they cannot."""

import numpy as np

from .. import _inputs
from .._inputs import Array
from .rows import Rows

_MOST_ROWS = 20_000
_MIN_ROWS = 50
_N_BINS = 4
# These run in loops, so chance must pass it less than once in a million calls.
_STANDARD_ERRORS = 5.5


def require_random_arms(name: str, values: Array, rows: Rows) -> None:
    """Raises if `values`, which were known before the campaign, predict the arm."""
    if message := _arm_dependence(name, values, rows):
        raise ValueError(message)


def warn_unless_random_arms(name: str, values: Array, rows: Rows) -> None:
    """The same as a warning, for a metric whose definition holds on any rows."""
    if message := _arm_dependence(name, values, rows):
        _inputs.warn(message)


def _arm_dependence(name: str, values: Array, rows: Rows) -> str | None:
    """A score test of each arm's share in each quarter of the values, robust to groups."""
    lengths = {len(column) for column in rows.columns().values()}
    if rows.propensity is not None or rows.n_rows < _MIN_ROWS or lengths != {len(values)}:
        return None
    sample = slice(0, None, rows.n_rows // _MOST_ROWS | 1)  # odd, since arms may alternate
    rows = rows.take(sample)
    bins = _bins(values[sample])
    weight = rows.weights()
    totals = np.bincount(bins, weight)
    if not np.isfinite(totals).all() or np.count_nonzero(totals > 0) < 2:
        return None
    groups = None if rows.groups is None else np.unique(rows.groups, return_inverse=True)[1]
    for arm in range(1, rows.n_arms):
        in_arm = rows.arm == arm
        residual = weight * (in_arm - weight[in_arm].sum() / totals.sum())
        for number in np.flatnonzero(totals > 0):
            terms = residual * ((bins == number) - totals[number] / totals.sum())
            if groups is not None:
                terms = np.bincount(groups, terms)
            if terms.sum() ** 2 > _STANDARD_ERRORS**2 * np.square(terms).sum():
                shares = np.bincount(bins, weight * in_arm)[totals > 0] / totals[totals > 0]
                return _described(name, rows.name_of(arm), shares)
    return None


def _bins(values: Array) -> Array:
    """Actions as they are, and scores by their quartiles. Ties stay together."""
    if values.dtype.kind in "bu" and values.itemsize == 1:
        return values.astype(np.intp)
    edges = np.sort(values)[np.arange(1, _N_BINS) * len(values) // _N_BINS]
    return np.asarray((values > edges[:, None]).sum(0) + (values >= edges[-1]))


def _described(name: str, arm: str, shares: Array) -> str:
    return (
        f"{name} predicts who was treated: the share of {arm} runs from {shares.min():.0%} to "
        f"{shares.max():.0%} with it, so these rows are no plain randomised test, and comparing "
        "their arms would mislead. If a list was sent with a random holdout, pass only the rows "
        "that were on it, one offer at a time. If the chance of treatment varied, pass "
        "propensity=; if nobody randomised, use mf.effects.cross_fit"
    )
