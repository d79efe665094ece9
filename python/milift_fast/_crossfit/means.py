"""Refuses a model whose predictions are not means, of which effects and profits are made.

A model that aims at means leaves residuals that sum to about 0 on its own training rows, however
much it overfits. Class weights, resampling, and losses that aim at a median do not.
"""

from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array
from .._models import taken_rows
from .._results import Floats
from .models import fitted

_SCREENED_ROWS = 5_000
_MOST_REFITTED_ROWS = 20_000
_N_REFITS = 4
_ERRORS = 3.0
_LEAST_LEAN = 0.1
# Of the target's mean absolute deviation. Classifiers that learn their rows by heart lean a little.
_LEAST_GAP_IN_CHANCES = 0.05
_LEAST_GAP_IN_AMOUNTS = 0.01


class _Gap(NamedTuple):
    """Between the mean prediction and the mean target.

    Attributes:
        lean: The mean residual over the mean absolute one, from -1 to 1.
        is_clear: Whether it is neither noise nor negligible.
    """

    predicted: float
    observed: float
    lean: float
    is_clear: bool


def fitted_to_means(
    model: Any, x: Any, y: Array, weight: Floats, seed: int, *, is_chance: bool
) -> Any:
    """As `fitted`, but raises if the copy's predictions, or its chances, are biased."""
    copy = fitted(model, x, y, weight, seed)
    if gap := _bias(copy, x, y, weight, is_chance):
        raise ValueError(_explained(model, gap, is_chance))
    return copy


def require_means(model: Any, x: Any, y: Array, weight: Floats, *, is_chance: bool) -> None:
    """The same check of a model inside another library's, by a trial on some of the rows."""
    rows = _sample(len(y), _SCREENED_ROWS)
    x = taken_rows(x, rows)
    try:
        copy = fitted(model, x, y[rows], weight[rows], 0)
        gap = _bias(copy, x, y[rows], weight[rows], is_chance)
    except (TypeError, ValueError):  # the library gives it other inputs, or will say what is wrong
        return
    if gap:
        raise ValueError(_explained(model, gap, is_chance))


def _bias(copy: Any, x: Any, y: Array, weight: Floats, is_chance: bool) -> _Gap | None:
    from sklearn import clone

    if (y == y[0]).all():
        return None
    if len(y) > _SCREENED_ROWS:
        rows = _sample(len(y), _SCREENED_ROWS)
        screened = _gap(copy, taken_rows(x, rows), y[rows], weight[rows], is_chance)
        if abs(screened.lean) < _LEAST_LEAN / 2:
            return None
    gap = _gap(copy, x, y, weight, is_chance)
    if not (gap.is_clear and abs(gap.lean) > _LEAST_LEAN):
        return None
    # Stochastic training ends off the mean too, but on either side of it.
    seeds = [name for name in copy.get_params() if name.rpartition("__")[2] == "random_state"]
    for seed in range(_N_REFITS if seeds else 0):
        rows = _sample(len(y), _MOST_REFITTED_ROWS)
        some = taken_rows(x, rows)
        reseeded = clone(copy).set_params(**dict.fromkeys(seeds, seed))
        refitted = fitted(reseeded, some, y[rows], weight[rows], seed)
        again = _gap(refitted, some, y[rows], weight[rows], is_chance)
        if again.lean * np.sign(gap.lean) < _LEAST_LEAN:
            return None
    return gap


def _gap(copy: Any, x: Any, y: Array, weight: Floats, is_chance: bool) -> _Gap:
    """For the class that leans most, if there are several."""
    predictions = np.asarray(copy.predict_proba(x) if is_chance else copy.predict(x), float)
    predictions = predictions.reshape(len(y), -1)
    if not np.isfinite(predictions).all():  # which has its own error, that names the row
        return _Gap(np.nan, np.nan, 0.0, is_clear=False)
    targets = y[:, None].astype(float)
    if is_chance:
        targets = (y[:, None] == getattr(copy, "classes_", np.unique(y))).astype(float)
        if targets.shape[1] == 2:
            targets = targets[:, 1:]
            predictions = predictions[:, 1:]
    shares = weight / weight.sum()
    residuals = targets - predictions
    deviations = targets - shares @ targets
    gaps = shares @ residuals
    leans = gaps / np.maximum(shares @ np.abs(residuals), np.finfo(float).tiny)
    errors = np.sqrt(shares**2 @ (deviations if is_chance else residuals - gaps) ** 2)
    least = _LEAST_GAP_IN_CHANCES if is_chance else _LEAST_GAP_IN_AMOUNTS
    is_clear = np.abs(gaps) > np.maximum(_ERRORS * errors, least * (shares @ np.abs(deviations)))
    worst = np.lexsort((np.abs(leans), is_clear))[-1]
    return _Gap(
        predicted=float(shares @ predictions[:, worst]),
        observed=float(shares @ targets[:, worst]),
        lean=float(leans[worst]),
        is_clear=bool(is_clear[worst]),
    )


def _sample(n_rows: int, most: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False))


def _explained(model: Any, gap: _Gap, is_chance: bool) -> str:
    found = (
        f"{type(model).__name__} does not predict means: on its own training rows it averages "
        f"{gap.predicted:.4g}, where the truth averages {gap.observed:.4g}"
    )
    if is_chance:
        return (
            f"{found}. Class weights (class_weight, scale_pos_weight, is_unbalance) and resampling "
            "do that; remove them, or wrap the model in CalibratedClassifierCV"
        )
    return (
        f"{found}. A loss that aims at a median or a quantile (absolute error, Huber, SVR) does "
        "that, as do a transformed target, no intercept and too little training; fit the target "
        "as it is, by squared error or a Poisson loss"
    )
