"""The scikit-learn estimator that trains a network."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import UNUSED

from .. import _inputs
from .._checks import OBSERVED, Names, screened
from .._crossfit import with_estimated_propensity
from .._data import Table, is_estimated, table_and_rows
from .._models import Model, load_network, with_module
from .._network import Batches, Ranks, checked_device, fitted_model, stored_parameters
from .._results import Floats
from ._base import Estimator
from ._training import MIN_ROWS_PER_ARM

if TYPE_CHECKING:
    import torch


class UpliftEstimator(Estimator):
    """Learns each customer's treatment effect (CATE) from an A/B test.

    `X` is a pandas, polars or Arrow table or a NumPy matrix, as it comes: numbers, text,
    categories, booleans, dates and missing values. `"auto"` and `None` stand for the best current
    choice, which may improve between releases; the fitted attributes say what was used.

    Args:
        architecture: `"blend"`, which is today's `"auto"`: a network with linear models, boosted
            trees and lookups of categories, weighed on held-out rows. `"ensemble"` is that network
            alone. The paper's are `"tm"`, `"ddr"`, `"sdr"`, `"tarnet"`, `"cfr"` and `"ganite"`.
        mil_weight: The paper's alpha, which is 1e-3 for batches of 1,024. 0 turns the bag loss off,
            as `"auto"` does in the blend. For a network alone, `"auto"` fits without it, goes on
            briefly with it, and keeps the better model.
        bag_size: Rows per bag.
        random_state: Seeds the validation split, the first weights and the batches.
        control: The label of the arm that was left alone. The treatment may then hold any labels,
            for up to 32 treated arms. If there are several, uplifts have a column for each.
        outcome: `"binary"` or `"real"`; `"auto"` is binary if every outcome is 0 or 1.
        d_hidden: Layer widths. The paper's are (1024, 512, 256).
        network_options: More arguments of the network, such as `{"distance": "wasserstein"}`.
            It needs a named `architecture`.
        bagging: `"sorted"` by predicted uplift, or `"random"`.
        batch_size: Rows per step: 1,024, and for the default more from 500,000 rows.
        learning_rate: Adam's.
        max_steps: The most steps to take, to which the trial of `mil_weight="auto"` adds up to a
            tenth. GANITE spends the first half on its generator.
        patience: Stop after this many checks without a better validation loss.
        validation_fraction: The share of rows set aside for those checks. The ensemble sets none
            aside: each of its members validates on a fold of its own.
        device: Where to train, such as `"cuda"`. A model predicts where it was fitted or loaded,
            and on the CPU once unpickled.
        progress: Whether to show a progress bar; by default, only on a terminal.

    Attributes:
        architecture_: What the fit used, as are `mil_weight_`, `bag_size_` and `outcome_`.
        shares_of_parts_: Of a blend: each kind of part's share of the spread of its effects.
        arms_: The labels of the treated arms, sorted. The first is arm 1, and the control arm 0.
        lower_is_better_: Whether it came from `milift fit --lower-is-better`.
        findings_: What the checks noticed in the training rows. It is saved with the model.
        history_: Lists `step`, `training_loss`, `validation_loss` and `validation_auuc`, with an
            entry per check, and `best_step`, whose weights were kept.
        n_features_in_: As in scikit-learn, as is `feature_names_in_`.
    """

    # Pickles name the class by this path, which outlives the package's inner layout.
    __module__ = "milift_fast"

    __metadata_request__fit: ClassVar = {"checkpoint": UNUSED, "distributed": UNUSED}

    def __init__(
        self,
        architecture: str = "auto",
        mil_weight: float | Literal["auto"] = "auto",
        bag_size: int | Literal["auto"] = "auto",
        random_state: int | np.random.RandomState | None = None,
        *,
        control: Any = None,
        outcome: Literal["auto", "binary", "real"] = "auto",
        d_hidden: Sequence[int] | None = None,
        network_options: dict[str, Any] | None = None,
        bagging: Literal["sorted", "random"] = "sorted",
        batch_size: int | None = None,
        learning_rate: float | None = None,
        max_steps: int | None = None,
        patience: int | None = None,
        validation_fraction: float = 0.15,
        device: "str | torch.device" = "cpu",
        progress: bool | None = None,
    ) -> None:
        self.architecture = architecture
        self.mil_weight = mil_weight
        self.bag_size = bag_size
        self.random_state = random_state
        self.control = control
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
        propensity: ArrayLike | Literal["estimate"] | None = None,
        groups: ArrayLike | None = None,
        keep: Collection[str] = (),
        validation: tuple[Any, ...] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        distributed: bool = False,
    ) -> Self:
        """Fit on an experiment. If this raises, an earlier fit stays as it was.

        A leak is an error. A column that identifies people is no feature, and is the group if it
        repeats. If the features predict the arm and no propensity is given, one is estimated.
        What the checks find gets a `DataWarning`, and is kept in `findings_`.

        Args:
            X: Features, all known before the campaign.
            y: Outcomes: 0/1, or amounts.
            treatment: 1 for treated rows, 0 for control rows; or, with `control`, any labels.
            sample_weight: How much each row counts; the scale does not matter.
            propensity: The chance of each treated arm, if it differed between rows. If nobody
                randomised, `"estimate"` cross-fits it, which assumes that `X` holds every
                confounder.
            groups: A label for the store, household or customer of each row, if rows share one.
                Folds and validation rows then keep groups whole.
            keep: Columns that are known to be neither leaks, identifiers nor groups.
            validation: `(X, y, treatment)`, optionally followed by `sample_weight`, `propensity`
                and `groups`: rows for early stopping and for judging the effects' spread, in
                place of `validation_fraction` or the ensemble's folds. With no folds, the blend is
                its network alone.
            checkpoint: A file that is written every 30 seconds, and from which the same call
                resumes. Delete it once the model is saved.
            distributed: Train with every rank of `torch.distributed`. Each passes its own rows
                and any validation rows, and all get the same model.
        """
        is_observed = is_estimated(propensity)
        with Ranks.joined(distributed) as ranks:
            is_shared = ranks.size > 1
        if is_shared:
            if is_observed:
                raise ValueError(
                    "propensity='estimate' needs all rows in one process; pass the chances"
                )
            batch = X, y, treatment, sample_weight, propensity, groups
            return self._fit(lambda _: lambda: [batch], validation, checkpoint, distributed, keep)

        known = None if is_observed else propensity
        table, rows = table_and_rows(
            X, y, treatment, sample_weight, known, groups, control=self.control
        )
        rows.require_both_arms(MIN_ROWS_PER_ARM)
        table, rows, findings, is_observed = screened(
            table, rows, Names.of(y, treatment), keep=keep, is_observed=is_observed
        )
        if is_observed:
            seed = int(self.random_state) if isinstance(self.random_state, Integral) else 0
            rows, of_overlap = with_estimated_propensity(X, table, rows, seed)
            findings += of_overlap
        for finding in findings:
            _inputs.warn(finding.message)
        if is_observed:
            findings.append(OBSERVED)
        model = fitted_model(self, (table, rows), validation, checkpoint, findings=findings)
        return self._adopt(model)

    def fit_batches(
        self,
        batches: Batches,
        *,
        keep: Collection[str] = (),
        validation: tuple[Any, ...] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        distributed: bool = False,
    ) -> Self:
        """Fit on more rows than memory holds. They are shuffled on disk, so they may be sorted.

        Args:
            batches: A function that yields `(X, y, treatment)`, optionally followed by
                `sample_weight`, `propensity` and `groups`. It may be called three times, and must
                yield the same rows in the same order each time. The other arguments are `fit`'s.
        """

        def rows(_: Ranks) -> Batches:
            if not callable(batches):
                raise TypeError(
                    f"batches is a {type(batches).__name__}; pass a function that yields them, "
                    "since they are read twice"
                )
            return batches

        return self._fit(rows, validation, checkpoint, distributed, keep)

    def fit_file(
        self,
        path: str | PathLike[str],
        y: str,
        treatment: str,
        *,
        features: Sequence[str] | None = None,
        sample_weight: str | None = None,
        propensity: str | None = None,
        groups: str | None = None,
        keep: Collection[str] = (),
        checkpoint: str | PathLike[str] | None = None,
        distributed: bool = False,
    ) -> Self:
        """`fit_batches` on a Parquet or CSV file, or a folder or glob of them.

        The arguments name columns. `features` are by default all the others, and `treatment`
        holds 1 and 0, yes and no, or true and false, unless `control` is set. With `distributed`,
        every rank names the same file, and each row is counted once.
        """
        from ._file_batches import file_batches

        def rows(ranks: Ranks) -> Batches:
            roles = y, treatment, sample_weight, propensity, groups
            share = slice(ranks.rank, None, ranks.size)
            return file_batches(Path(path).expanduser(), roles, features, share, self.control)

        return self._fit(rows, None, checkpoint, distributed, keep)

    def predict_outcomes(self, X: Any) -> tuple[Floats, Floats]:
        """Each row's expected outcome in both arms. Named columns are matched by name.

        Returns:
            `(treated, control)`: probabilities or amounts, as they were recorded.
        """
        return self._fitted_model().recorded_outcomes(Table(X))

    @cached_property
    def network_(self) -> "torch.nn.Module":
        """The fitted torch module, which takes encoded features. Changes to it move predictions.

        The default network needs no torch, so its module is built when it is first asked for.
        """
        self._model, module = with_module(self._fitted_model())
        return module  # type: ignore[no-any-return]

    @classmethod
    def load(cls, path: str | PathLike[str], *, device: "str | torch.device" = "cpu") -> Self:
        """The estimator in a network's file, from `save` or `milift fit`. No code in it is run."""
        model = load_network(path)
        if str(device) != "cpu":
            model, _ = with_module(model, checked_device(device))
        parameters: dict[str, Any] = {**model.parameters, "device": device}
        if isinstance(parameters.get("d_hidden"), list):
            parameters["d_hidden"] = tuple(parameters["d_hidden"])
        estimator = cls(**parameters)
        return estimator._adopt(model)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle lacks the parameters that were added since.
        super().__setstate__(vars(UpliftEstimator()) | state)

    def _adopt(self, model: Model) -> Self:
        super()._adopt(model)
        self.history_ = model.history
        self.architecture_ = model.name
        self.shares_of_parts_ = dict(model.shares_of_parts)
        self.outcome_ = model.outcome
        self.mil_weight_ = model.recipe.settings.mil_weight
        self.bag_size_ = model.recipe.settings.bag_size
        return self

    def _stored_parameters(self) -> dict[str, Any]:
        return stored_parameters(self, self._model)

    def _fit(
        self,
        rows: Callable[[Ranks], Batches],
        validation: tuple[Any, ...] | None,
        checkpoint: str | PathLike[str] | None,
        distributed: bool,
        keep: Collection[str],
    ) -> Self:
        with Ranks.joined(distributed) as ranks:
            experiment = ranks.each(lambda: rows(ranks))
            model = fitted_model(self, experiment, validation, checkpoint, ranks, keep=keep)
        return self._adopt(model)
