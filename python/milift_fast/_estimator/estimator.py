"""The scikit-learn estimator."""

import numbers
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .. import _inputs
from .._encoding import Table, refuse_leaks
from .._files import write_atomically
from .._inputs import Array
from .._results import Floats, Importance
from ..metrics import auuc
from ..nn._network import layer_widths
from . import choices, storage
from .importance import permutation_importance
from .model import NETWORKS, Model, Recipe, complete_options
from .preparation import Folds, Sample, prepare


class UpliftEstimator(BaseEstimator):  # type: ignore[misc]
    """Learns each customer's treatment effect from an A/B test, with a network and the bag loss.

    `X` is a pandas, polars or Arrow table or a NumPy matrix, as it comes: numbers, text,
    categories, booleans, dates and missing values. `"auto"` and `None` stand for the best current
    choice, which may improve between releases; the fitted attributes say what was used.

    Args:
        architecture: `"ensemble"`, which is today's `"auto"`, or one of the paper's networks:
            `"tm"`, `"ddr"`, `"sdr"`, `"tarnet"`, `"cfr"` or `"ganite"`.
        mil_weight: The paper's alpha, which is 1e-3 for batches of 1,024. 0 turns the bag loss off.
            `"auto"` fits with a scaled weight and with none, and keeps the better model.
        bag_size: Rows per bag.
        random_state: Seeds the validation split, the first weights and the batches.
        outcome: `"binary"` or `"real"`; `"auto"` is binary if every outcome is 0 or 1.
        d_hidden: Layer widths. The paper's are (1024, 512, 256).
        network_options: More arguments of the network, such as `{"distance": "wasserstein"}`.
        bagging: `"sorted"` by predicted uplift, or `"random"`.
        batch_size: Rows per step.
        learning_rate: Adam's.
        max_steps: The most steps to take. GANITE spends the first half on its generator.
        patience: Stop after this many checks without a better validation loss.
        validation_fraction: The share of rows set aside for those checks. The ensemble sets none
            aside: each of its members validates on a fold of its own.
        device: Where to train and predict, such as `"cuda"`.
        progress: Whether to show a progress bar; by default, only on a terminal.

    Attributes:
        architecture_, mil_weight_, bag_size_, outcome_: What the fit used.
        network_: The fitted torch module, which takes encoded features.
        history_: Lists `step`, `training_loss`, `validation_loss` and `validation_auuc`, with an
            entry per check, and `best_step`, whose weights were kept.
        n_features_in_, feature_names_in_: As in scikit-learn.
    """

    # Pickles name the class by this path, which outlives the package's inner layout.
    __module__ = "milift_fast"

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("treatment", "sample_weight", "propensity"), True
    )
    __metadata_request__score: ClassVar = __metadata_request__fit

    def __init__(
        self,
        architecture: str = "auto",
        mil_weight: float | Literal["auto"] = "auto",
        bag_size: int | Literal["auto"] = "auto",
        random_state: int | np.random.RandomState | None = None,
        *,
        outcome: Literal["auto", "binary", "real"] = "auto",
        d_hidden: Sequence[int] | None = None,
        network_options: dict[str, Any] | None = None,
        bagging: Literal["sorted", "random"] = "sorted",
        batch_size: int = 1024,
        learning_rate: float | None = None,
        max_steps: int | None = None,
        patience: int | None = None,
        validation_fraction: float = 0.15,
        device: str | torch.device = "cpu",
        progress: bool | None = None,
    ) -> None:
        self.architecture = architecture
        self.mil_weight = mil_weight
        self.bag_size = bag_size
        self.random_state = random_state
        self.outcome = outcome
        self.d_hidden = d_hidden
        self.network_options = network_options
        self.bagging = bagging
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_steps = max_steps
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.device = device
        self.progress = progress

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | None = None,
        validation: tuple[Any, ...] | None = None,
    ) -> Self:
        """Fit on an experiment. If this raises, an earlier fit stays as it was.

        Args:
            X: Features, all known before the campaign.
            y: Outcomes: 0/1, or amounts.
            treatment: 1 for treated rows, 0 for control rows. Required.
            sample_weight: How much each row counts; the scale does not matter.
            propensity: The chance of treatment, if it differed between rows.
            validation: `(X, y, treatment)`, optionally followed by `sample_weight` and
                `propensity`: rows for early stopping and for judging the effects' spread, in
                place of `validation_fraction` or the ensemble's folds.
        """
        _inputs.require_choice("outcome", self.outcome, ("auto", "binary", "real"))
        sample = Sample.of(X, y, treatment, sample_weight, propensity)
        return self._adopt(self._fitted_model(sample, validation))

    def predict(self, X: Any) -> Floats:
        """Each row's uplift: its expected outcome if treated, less that if not."""
        treated, control = self.predict_outcomes(X)
        return treated - control

    def predict_outcomes(self, X: Any) -> tuple[Floats, Floats]:
        """`(treated, control)`: probabilities or amounts. Named columns are matched by name."""
        check_is_fitted(self)
        return self._model.outcomes(Table(X))

    def score(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | None = None,
    ) -> float:
        """AUUC on these rows, which should not be the training rows."""
        rows = Sample.of(X, y, treatment, sample_weight, propensity).rows
        weighting: dict[str, Any] = {"sample_weight": rows.weight, "propensity": rows.propensity}
        return auuc(rows.outcome, self.predict(X), rows.treatment, **weighting)

    def permutation_importance(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike,
        *,
        n_repeats: int = 3,
        level: float = 0.95,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | None = None,
        random_state: int = 0,
    ) -> Importance:
        """The AUUC lost by shuffling each feature, on rows that the model was not fitted on."""
        check_is_fitted(self)
        n_repeats = _inputs.whole_number("n_repeats", n_repeats)
        seed = _inputs.whole_number("random_state", random_state, 0)
        sample = Sample.of(X, y, treatment, sample_weight, propensity)
        return permutation_importance(self._model, sample, n_repeats, level, seed)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole model to one file, atomically."""
        check_is_fitted(self)
        parameters = self.get_params() | {"device": "cpu"}
        if not isinstance(self.random_state, numbers.Integral | None):
            parameters["random_state"] = self._model.recipe.seed
        write_atomically(Path(path).expanduser(), storage.to_bytes(self._model, parameters))

    @classmethod
    def load(cls, path: str | PathLike[str], *, device: str | torch.device = "cpu") -> Self:
        """Read a file written by `save`. No code in it is run."""
        model, parameters = storage.from_bytes(Path(path).expanduser().read_bytes(), str(path))
        if parameters["d_hidden"] is not None:
            parameters["d_hidden"] = tuple(parameters["d_hidden"])
        estimator: Self = cls(**parameters).set_params(device=device)
        model.network.to(estimator._checked_device())
        return estimator._adopt(model)

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds the versioned file, not private classes that a later release may change.
        state = {name: value for name, value in vars(self).items() if name not in _FITTED}
        return state | {"_model": storage.to_bytes(self._model, {})} if "_model" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(UpliftEstimator()) | state)
        if "_model" in state:
            model, _ = storage.from_bytes(state["_model"], "this pickled estimator")
            self._adopt(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _adopt(self, model: Model) -> Self:
        self._model, self.network_, self.history_ = model, model.network, model.history
        self.architecture_, self.outcome_ = model.recipe.architecture, model.network.outcome
        self.mil_weight_ = model.recipe.settings.mil_weight
        self.bag_size_ = model.recipe.settings.bag_size
        self.n_features_in_ = len(model.encoder.names)
        self.__dict__.pop("feature_names_in_", None)
        if model.encoder.has_names:
            self.feature_names_in_: Array = np.array(model.encoder.names, object)
        return self

    def _fitted_model(self, sample: Sample, validation: tuple[Any, ...] | None) -> Model:
        recipe, device = self._recipe(sample), self._checked_device()
        refuse_leaks(
            sample.table, {"treatment": sample.rows.treatment, "outcome": sample.rows.outcome}
        )
        held_out = self._held_out(validation, recipe)
        data = prepare(sample, held_out, recipe.seed, outcome=self.outcome, device=device)
        if _is_auto(self.bag_size):
            recipe = recipe.with_settings(bag_size=choices.bag_size(data.training, self.batch_size))
        if _is_auto(self.mil_weight):
            return choices.fit_with_best_weight(data, recipe, self.progress)
        return Model.fit(data, recipe, progress=self.progress)

    def _recipe(self, sample: Sample) -> Recipe:
        """Checks the parameters. An automatic bag size and weight wait for the encoded rows."""
        _inputs.require_choice("architecture", self.architecture, ("auto", *NETWORKS))
        _inputs.require_choice("bagging", self.bagging, ("sorted", "random"))
        architecture = "ensemble" if self.architecture == "auto" else self.architecture
        batch_size = _inputs.whole_number("batch_size", self.batch_size)
        shape = len(sample.counted_rows()), len(sample.table.names)
        recipe = choices.recipe(architecture, *shape, batch_size, self._seed())
        changes: dict[str, Any] = {"bagging": self.bagging}
        for name in ("max_steps", "patience", "bag_size", "learning_rate", "mil_weight"):
            is_real = name in ("learning_rate", "mil_weight")
            check = _inputs.non_negative if is_real else _inputs.whole_number
            if not _is_auto(value := getattr(self, name)):
                changes[name] = check(name, value)
        if changes.get("learning_rate") == 0:
            raise ValueError("learning_rate is 0; use a number above 0, such as 1e-3")
        options = complete_options(architecture, self.network_options, recipe.network_options)
        widths = recipe.d_hidden if _is_auto(self.d_hidden) else layer_widths(self.d_hidden)  # type: ignore[arg-type]
        return replace(recipe, d_hidden=widths, network_options=options).with_settings(**changes)

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState | None):
            return int(check_random_state(self.random_state).randint(2**31 - 1))
        return _inputs.whole_number("random_state", self.random_state, 0, 2**32 - 1)

    def _held_out(
        self, validation: tuple[Any, ...] | None, recipe: Recipe
    ) -> Sample | Folds | float:
        if validation is None:
            _inputs.require_share("validation_fraction", self.validation_fraction)
            if recipe.architecture == "ensemble":
                return Folds(
                    _inputs.whole_number("n_members", recipe.network_options["n_members"], 2)
                )
            return self.validation_fraction
        if not isinstance(validation, tuple | list) or not 3 <= len(validation) <= 5:
            raise TypeError("validation must be a tuple; pass (X, y, treatment)")
        with _inputs.located("in validation"):
            return Sample.of(*validation)

    def _checked_device(self) -> torch.device:
        try:
            return torch.empty(0, device=self.device).device
        # Torch raises any of these, depending on how it was built.
        except (AssertionError, ImportError, RuntimeError, TypeError) as error:
            reason = str(error).partition("\n")[0][:200]
            raise ValueError(f"device is {self.device!r} ({reason}); use 'cpu'") from error


_FITTED = ("network_", "history_", "feature_names_in_")


def _is_auto(value: object) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")
