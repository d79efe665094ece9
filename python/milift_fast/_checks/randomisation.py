"""Whether the features can tell the arms apart, which in a randomised test they cannot."""

import warnings
from typing import NamedTuple

import numpy as np

from .._data import Column, Encoder, Labels, Rows, Table
from .._inputs import Array

_ROWS_PER_ARM = 20_000
_MIN_ROWS_PER_ARM = 20
_STANDARD_ERRORS = 4
_N_BINS = 8
_PRIOR_ROWS = 20
_MIN_SHARE_OF_BIN = 0.015


def predictability_of_arm(table: Table, rows: Rows, *, quick: bool) -> float | None:
    """A held-out AUC, if it is far above the 0.5 of chance."""
    random, weight = np.random.default_rng(0), rows.weights()
    arms = [random.permutation(np.flatnonzero((rows.arm == arm) & (weight > 0))) for arm in (0, 1)]
    if min(map(len, arms)) < _MIN_ROWS_PER_ARM:
        return None
    training, test = (
        np.concatenate([arm[half:_ROWS_PER_ARM:2] for arm in arms]) for half in (0, 1)
    )
    is_treated, weight = rows.arm[test] == 1, weight[test]
    error = np.sqrt(
        sum(w @ w / w.sum() ** 2 for w in (weight[is_treated], weight[~is_treated])) / 12
    )
    # The quick check's scores come first, so that the whole check finds all that it does.
    for scorer in [_summed_log_odds] if quick else [_summed_log_odds, _boosted_trees]:
        auc = _auc(is_treated, scorer(table, rows, training, test), weight)
        if auc - 0.5 > _STANDARD_ERRORS * error:
            return auc
    return None


class Imbalance(NamedTuple):
    """How far one column alone tells the arms apart."""

    name: str
    errors: float  # standard ones, beyond chance
    lowest: float  # treated share, among its common values
    highest: float


def imbalances(table: Table, rows: Rows) -> list[Imbalance]:
    """Of the columns that tell them apart far beyond chance, the most telling first."""
    weight, is_treated, found = rows.weights(), rows.arm != 0, []
    share = np.average(is_treated, weights=weight)
    for name in table.names if 0 < share < 1 and rows.n_rows >= _MIN_ROWS_PER_ARM else ():
        bins = _bins(table.column(name), np.arange(rows.n_rows))
        total, treated, squares = (
            np.bincount(bins, term) for term in (weight, weight * is_treated, weight**2)
        )
        is_common = total > _MIN_SHARE_OF_BIN * total.sum()
        if (n_bins := is_common.sum()) > 1:
            total, treated, squares = total[is_common], treated[is_common], squares[is_common]
            misfit = ((treated - share * total) ** 2 / squares).sum() / (share * (1 - share))
            shares = treated / total
            found.append(Imbalance(name, misfit**0.5 - n_bins**0.5, shares.min(), shares.max()))
    return sorted(
        (one for one in found if one.errors > _STANDARD_ERRORS), key=lambda one: -one.errors
    )


def telling_columns(table: Table, rows: Rows) -> str:
    """The few that tell the arms apart best, for a message."""
    found = imbalances(table, rows)[:3]
    names = [repr(one.name) for one in found if one.errors > found[0].errors / 3]
    return ", ".join(names) or "several columns together"


def _bins(column: Column, learnt_from: Array) -> Array:
    values = column.comparable()
    if isinstance(column, Labels):
        return values
    step = len(learnt_from) // _N_BINS
    edges = np.sort(values[learnt_from])[step::step]
    return np.asarray(
        (values > edges[:, None]).sum(0, np.int8) + (values >= edges[-1]) + (values > -np.inf)
    )


def _auc(is_treated: Array, scores: Array, weight: Array) -> float:
    """The chance that a treated row outscores a control row. Ties count half."""
    _, ranks = np.unique(scores, return_inverse=True)
    treated, control = (np.bincount(ranks, weight * arm) for arm in (is_treated, ~is_treated))
    return float(treated @ (control.cumsum() - control / 2) / treated.sum() / control.sum())


def _summed_log_odds(table: Table, rows: Rows, training: Array, test: Array) -> Array:
    """Naive Bayes on each column's bins. It misses what only columns together give away."""
    arm, weight, scores = (
        rows.arm[training].astype(int),
        rows.weights()[training],
        np.zeros(len(test)),
    )
    weight = weight / np.bincount(arm, weight)[arm] * np.bincount(arm).min()
    for name in table.names:
        bins = _bins(table.column(name), training)
        cells = np.bincount(2 * bins[training] + arm, weight, 2 * int(bins.max()) + 2)
        control, treated = cells.reshape(-1, 2).T
        # Columns that show no more than noise would drown one that does.
        is_seen = control + treated > 0
        misfit = ((treated - control)[is_seen] ** 2 / (control + treated)[is_seen]).sum()
        trust = max(1 - is_seen.sum() / max(misfit, 1), 0)
        scores += trust * np.log((treated + _PRIOR_ROWS) / (control + _PRIOR_ROWS))[bins[test]]
    return scores


def _boosted_trees(table: Table, rows: Rows, training: Array, test: Array) -> Array:
    from sklearn.ensemble import HistGradientBoostingClassifier

    with warnings.catch_warnings(action="ignore"):  # the real fit gives the same ones
        encoder = Encoder.learn(table, training)
        x, new = (encoder.encode(table, at) for at in (training, test))
    trees = HistGradientBoostingClassifier(max_iter=40, max_leaf_nodes=8, early_stopping=False)
    trees.fit(x, rows.arm[training], rows.weights()[training])
    return np.asarray(trees.decision_function(new))
