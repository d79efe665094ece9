"""Whether the features can tell the arms apart, which in a randomised test they cannot."""

import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from .._encoding import Encoder, Table
from .._inputs import Array

_ROWS_PER_ARM = 20_000
_MIN_ROWS_PER_ARM = 20
_STANDARD_ERRORS = 4


def predictability_of_arm(X: pd.DataFrame, treatment: Array, weight: Array | None) -> float | None:
    """The held-out AUC of boosted trees, if it is far above the 0.5 of chance."""
    random = np.random.default_rng(0)
    weight = np.ones(len(X)) if weight is None else weight
    arms = [random.permutation(np.flatnonzero((treatment == arm) & (weight > 0))) for arm in (0, 1)]
    if min(map(len, arms)) < _MIN_ROWS_PER_ARM:
        return None
    training, test = (
        np.concatenate([arm[half:_ROWS_PER_ARM:2] for arm in arms]) for half in (0, 1)
    )
    table = Table(X)
    with warnings.catch_warnings(action="ignore"):  # the real fit gives the same ones
        encoder = Encoder.learn(table, training)
        x, new = (encoder.encode(table, rows) for rows in (training, test))
    trees = HistGradientBoostingClassifier(max_iter=40, max_leaf_nodes=8, early_stopping=False)
    scores = trees.fit(x, treatment[training], weight[training]).decision_function(new)
    auc = float(roc_auc_score(treatment[test], scores, sample_weight=weight[test]))
    weights = (weight[test][treatment[test] == arm] for arm in (0, 1))
    error = np.sqrt(sum(own @ own / own.sum() ** 2 for own in weights) / 12)
    return auc if auc - 0.5 > _STANDARD_ERRORS * error else None
