"""Whether the features can tell the arms apart, which in a randomised test they cannot."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._data import Column, Labels, Rows, Table
from .._inputs import Array
from .imbalance import imbalances

_MAX_ROWS_PER_ARM = 20_000
_MIN_ROWS_PER_ARM = 20
_STANDARD_ERRORS = 4
_N_BINS = 8
_PRIOR_ROWS = 20
_MOST_PAIRED_COLUMNS = 64
_MOST_PAIRED_BINS = 32


def predictability_of_arm(table: Table, rows: Rows, *, quick: bool) -> float | None:
    """The held-out AUC of a propensity model, if it is far above the 0.5 of chance."""
    random = np.random.default_rng(0)
    weight = rows.weights()
    arms = [random.permutation(np.flatnonzero((rows.arm == arm) & (weight > 0))) for arm in (0, 1)]
    if min(map(len, arms)) < _MIN_ROWS_PER_ARM:
        return None
    training = np.concatenate([arm[0:_MAX_ROWS_PER_ARM:2] for arm in arms])
    test = np.concatenate([arm[1:_MAX_ROWS_PER_ARM:2] for arm in arms])
    is_treated = rows.arm[test] == 1
    weight = weight[test]
    # The Mann-Whitney error under the null, with each arm's effective number of rows.
    by_arm = weight[is_treated], weight[~is_treated]
    error = np.sqrt(sum(weights @ weights / weights.sum() ** 2 for weights in by_arm) / 12)
    # The quick model comes first, so that the whole check finds all that the quick one does.
    models = [_naive_bayes] if quick else [_naive_bayes, _two_questions]
    for model in models:
        auc = _auc(is_treated, model(table, rows, training, test), weight)
        if auc - 0.5 > _STANDARD_ERRORS * error:
            return auc
    return None


def telling_columns(table: Table, rows: Rows) -> str:
    """The names of the few columns that tell the arms apart best, for a message."""
    top = imbalances(table, replace(rows, propensity=None))[:3]
    if not top:
        return "several columns together"
    least = top[0].standard_errors / 3
    return ", ".join(repr(column.name) for column in top if column.standard_errors > least)


def _bins(column: Column, training: Array) -> Array:
    """Each row's label, or its bin among the quantiles of the `training` rows. Missing is 0."""
    values = column.comparable()
    if isinstance(column, Labels):
        return values
    step = len(training) // _N_BINS
    edges = np.sort(values[training])[step::step]
    n_edges_below = (values > edges[:, None]).sum(0, np.int8)
    return np.asarray(n_edges_below + (values >= edges[-1]) + (values > -np.inf))


def _auc(is_treated: Array, scores: Array, weight: Array) -> float:
    """The probability that a treated row outscores a control row. Ties count half."""
    _, ranks = np.unique(scores, return_inverse=True)
    treated = np.bincount(ranks, weight * is_treated)
    control = np.bincount(ranks, weight * ~is_treated)
    return float(treated @ (control.cumsum() - control / 2) / treated.sum() / control.sum())


def _naive_bayes(table: Table, rows: Rows, training: Array, test: Array) -> Array:
    """The `test` rows' log odds of treatment. It misses what only columns together give away."""
    arm = rows.arm[training].astype(int)
    weight = rows.weights()[training]
    # Each arm then weighs as much as the smaller one has rows.
    weight = weight / np.bincount(arm, weight)[arm] * np.bincount(arm).min()
    scores = np.zeros(len(test))
    for name in table.names:
        bins = _bins(table.column(name), training)
        cells = np.bincount(2 * bins[training] + arm, weight, 2 * int(bins.max()) + 2)
        control, treated = cells.reshape(-1, 2).T
        # Shrink columns that show no more than noise, which would drown one that does.
        is_seen = control + treated > 0
        chi_squared = ((treated - control)[is_seen] ** 2 / (control + treated)[is_seen]).sum()
        shrinkage = max(1 - is_seen.sum() / max(chi_squared, 1), 0)
        log_odds = np.log((treated + _PRIOR_ROWS) / (control + _PRIOR_ROWS))
        scores += shrinkage * log_odds[bins[test]]
    return scores


def _two_questions(table: Table, rows: Rows, training: Array, test: Array) -> Array:
    """Whether the best tree of depth 2 takes each `test` row for a treated one.

    The search is exact, so it finds two columns that tell nothing alone.
    """
    bins = [_bins(table.column(name), training) for name in table.names[:_MOST_PAIRED_COLUMNS]]
    bins = [np.minimum(column, _MOST_PAIRED_BINS).astype(np.uint32) for column in bins]
    is_treated = rows.arm[training] != 0
    weight = rows.weights()[training]
    residual = weight * (is_treated - np.average(is_treated, weights=weight))
    rewards = np.column_stack([np.zeros(len(training)), residual])
    seen = [column[training] for column in bins]
    nodes = iter(_core.best_tree(seen, rewards.ravel(), 2, 2, _MIN_ROWS_PER_ARM)[0])

    def guesses() -> Array:
        column, value = next(nodes)
        if column is None:
            return np.full(len(test), value)
        return np.where(bins[column][test] <= value, guesses(), guesses())

    return guesses()
