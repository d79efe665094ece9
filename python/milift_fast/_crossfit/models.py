"""Fits copies of scikit-learn models, with weights, seeds and folds."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _inputs
from .._data import Rows, stratified_folds
from .._inputs import Array
from .._results import Floats

Seed = int | np.random.RandomState | None


def drawn_seed(random_state: Seed) -> int:
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))


def unit_weights(weight: Floats) -> Floats:
    """Scaled so that those above 0 average 1, since a model's penalty is set against their sum."""
    relative = weight / weight.max()  # which makes equal weights exactly 1
    return np.asarray(relative / relative[relative > 0].mean())


def with_unit_weights(rows: Rows) -> Rows:
    return rows if rows.weight is None else replace(rows, weight=unit_weights(rows.weights()))


def fitted(model: Any, x: Array, y: Array, weight: Floats, seed: int) -> Any:
    """A fitted copy. The seed goes to every part of it that has none."""
    from sklearn import clone, config_context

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


def holds_a_pipeline(model: Any) -> bool:
    """Whether it is one, or has one inside a search, a calibration or another wrapper."""
    from sklearn.pipeline import Pipeline

    inner = model.get_params().values() if hasattr(model, "get_params") else ()
    return any(isinstance(candidate, Pipeline) for candidate in (model, *inner))


def _weight_argument(model: Any) -> str:
    from sklearn.pipeline import Pipeline

    if hasattr(model, "refit") and hasattr(model, "estimator"):  # a search over parameters
        return _weight_argument(model.estimator)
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


def require_probability_model(name: str, model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "predict_proba"):
        raise TypeError(f"{name} is {model!r}; pass a classifier object that has predict_proba")


def chances(model: Any, x: Array) -> Floats:
    """Each row's probability of the second class."""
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
        copy = fitted(model, x[~in_fold], responded[~in_fold], weight[~in_fold], seed)
        result[in_fold] = chances(copy, x[in_fold])
    return result
