"""Fits copies of scikit-learn models, with weights, seeds and folds."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from .. import _inputs
from .._data import stratified_folds
from .._inputs import Array
from .._results import Floats

Seed = int | np.random.RandomState | None


def drawn_seed(random_state: Seed) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def fitted(model: Any, x: Array, y: Array, weight: Floats, seed: int) -> Any:
    """A fitted copy. The seed goes to every part of it that has none."""
    model = clone(model)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, seed))
    # Models that take no weights still work without them.
    weighting = {} if (weight == 1).all() else {_weight_argument(model): weight}
    with config_context(enable_metadata_routing=False):
        return model.fit(x, y, **weighting)


def unwrapped(model: Any) -> Any:
    """What a search over parameters fits, or else the model itself."""
    return (
        unwrapped(model.estimator)
        if hasattr(model, "refit") and hasattr(model, "estimator")
        else model
    )


def _weight_argument(model: Any) -> str:
    model = unwrapped(model)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    arguments = inspect.getfullargspec(inspect.unwrap(model.fit))
    if not arguments.varkw and "sample_weight" not in arguments.args + arguments.kwonlyargs:
        raise TypeError(
            f"{type(model).__name__} takes no sample_weight; use a model that does. Weights come "
            "from sample_weight, from given propensities, and in RLearner always"
        )
    return "sample_weight"


@contextlib.contextmanager
def blamed(who: str, fold: int | None = None) -> Iterator[None]:
    """A user's model may raise anything."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        where = "" if fold is None else f" on fold {fold + 1}"
        raise kind(f"{who} failed{where} ({type(error).__name__}): {error}") from error


def require_finite(predictions: Array, rows: Array) -> None:
    if not (is_finite := np.isfinite(predictions).reshape(len(rows), -1).all(1)).all():
        raise ValueError(
            f"it predicted NaN or infinity for row {rows[is_finite.argmin()]}; use a model that "
            "gives every row a number"
        )


def require_probability_model(name: str, model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "predict_proba"):
        raise TypeError(f"{name} is {model!r}; pass a classifier object that has predict_proba")


def chances(model: Any, x: Array) -> Floats:
    return np.asarray(model.predict_proba(x)[:, 1], np.float64)


def folds(y: Array, n_folds: int, seed: int) -> Iterator[Array]:
    """Each fold's mask. None is empty."""
    fold = stratified_folds(y, np.zeros(len(y)), n_folds, seed)
    return (fold == number for number in range(min(n_folds, len(y))))


def out_of_fold_chances(
    model: Any, x: Array, responded: Array, weight: Floats, n_folds: int, seed: int
) -> Floats:
    """Each row's chance, from a copy that has not seen the row and so cannot know its answer."""
    result = np.empty(len(x))
    for in_fold in folds(responded, _inputs.whole_number("n_folds", n_folds, 2), seed):
        result[in_fold] = chances(
            fitted(model, x[~in_fold], responded[~in_fold], weight[~in_fold], seed), x[in_fold]
        )
    return result
