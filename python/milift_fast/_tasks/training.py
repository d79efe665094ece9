"""Fits a learner on a trial's rows: in memory, from disk, or under torchrun."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._data import Rows, Table, cross_fitting_folds
from .._inputs import Array
from .._messages import UsageError, option
from .._models import Model
from .._network import (
    Batches,
    Parameters,
    checked_device,
    launched_group,
    model_for_task,
    model_of_outcomes,
)
from .checking import Features
from .memory import Memory
from .trial import Trial

if TYPE_CHECKING:
    from .._crossfit import OutOfFold


def rank_and_size() -> tuple[int, int]:
    """This process's place among those that torchrun started, and their number."""
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


@dataclass(frozen=True, kw_only=True)
class Training:
    """How to fit. `network` holds those of `UpliftEstimator`'s parameters that were given."""

    learner: Any = None
    network: dict[str, Any]
    seed: int
    checkpoint: Path | None = None
    progress: bool | None = None

    @property
    def checkpoints(self) -> list[Path | None]:
        """Of the first fit, and of the one on every row."""
        path = self.checkpoint
        return [path, path and path.with_name(f"{path.name}.refit")]

    def models(self, trials: Sequence[Trial], features: Features, memory: Memory) -> list[Model]:
        """A model for each of one or two trials."""
        estimator = self._estimator()
        if trials[0].others or trials[0].doses:
            return [self._of_outcomes(estimator, trial, features, memory) for trial in trials]
        is_shared = rank_and_size()[1] > 1
        with contextlib.ExitStack() as stack:
            if is_shared:
                device = checked_device(getattr(estimator, "device", "cpu"))
                estimator.device = stack.enter_context(launched_group(device))
            return [
                _fitted(
                    estimator,
                    _rows_for(estimator, trial, features, memory),
                    labels=trial.labels if trial.arms[1:] else None,
                    checkpoint=checkpoint,
                    distributed=is_shared,
                )
                for trial, checkpoint in zip(trials, self.checkpoints, strict=False)
            ]

    def out_of_fold(
        self, trial: Trial, features: Features, memory: Memory, n_folds: int
    ) -> "OutOfFold":
        """Each row's uplift, from a model that was fitted on the other folds."""
        from .._crossfit import OutOfFold

        if trial.others or trial.doses:
            raise UsageError(f"doses and several outcomes take no {option('folds')}; drop it")
        estimator = self._estimator()
        n_bytes = trial.n_rows * features.bytes_per_row
        memory.require(n_bytes, option("folds"), with_torch=_needs_torch(estimator))
        table, rows = _in_memory(trial, features)

        def fit(training: Array) -> Callable[[Array], Array]:
            model = _fitted(estimator, (table.take(training), rows.take(training)))
            return lambda held_out: model.uplift(table.take(held_out))

        folds = cross_fitting_folds(rows, n_folds, self.seed)
        return OutOfFold.of(fit, folds, "the model", rows.n_arms - 1)

    def _of_outcomes(
        self, estimator: Any, trial: Trial, features: Features, memory: Memory
    ) -> Model:
        is_blend = getattr(estimator, "architecture", None) in ("auto", "blend")
        if not is_blend or _needs_torch(estimator) or self.checkpoint or rank_and_size()[1] > 1:
            raise UsageError(
                "doses and several outcomes are fitted by the default model, in one process; drop "
                f"{option('learner')}, {option('architecture')}, {option('device')}, "
                f"{option('checkpoint')} and torchrun"
            )
        n_bytes = trial.n_rows * (
            features.bytes_per_row + 40 * len(trial.others) * len(trial.counts)
        )
        memory.require(n_bytes, "a model of doses or of several outcomes")
        sample = trial.sample([*features.fields, *trial.others])
        others = {field.name: sample.columns[field].to_array() for field in trial.others}
        rows = _oriented(sample.rows, trial)
        doses = trial.doses.doses if trial.doses else None
        return model_of_outcomes(estimator, sample.table(features.fields), rows, others, doses)

    def _estimator(self) -> Any:
        """A new, unfitted one; or for the default, only its parameters."""
        if self.learner is None:
            return Parameters(**self.network, random_state=self.seed, progress=self.progress)
        from sklearn.base import clone

        from ..learners import UpliftEstimator, named_learner, require_uplift_model

        if isinstance(self.learner, str):
            estimator = named_learner(self.learner, seed=self.seed)
        else:
            require_uplift_model("learner", self.learner)
            estimator = clone(self.learner, safe=False)
        if getattr(estimator, "random_state", 0) is None:
            estimator.random_state = self.seed
        if isinstance(estimator, UpliftEstimator):
            estimator.set_params(**self.network)
            if self.progress is not None:
                estimator.set_params(progress=self.progress)
        elif given := [*self.network, *(["checkpoint"] if self.checkpoint else [])]:
            raise UsageError(
                f"{option(given[0])} is for the network, and not for this {option('learner')}; "
                "drop one"
            )
        return estimator


def _fitted(estimator: Any, rows: tuple[Table, Rows] | Batches, **options: Any) -> Model:
    if isinstance(estimator, Parameters):
        return model_for_task(estimator, rows, **options)
    from ..learners import fit_model

    return fit_model(estimator, rows, **options)


def _rows_for(
    estimator: Any, trial: Trial, features: Features, memory: Memory
) -> tuple[Table, Rows] | Batches:
    """In memory if they fit there; or else this rank's batches."""
    rank, n_ranks = rank_and_size()
    n_bytes = trial.n_rows * features.bytes_per_row
    if not hasattr(estimator, "architecture"):
        memory.require(n_bytes, "a learner other than the default")
    if n_ranks == 1 and memory.holds(n_bytes, with_torch=_needs_torch(estimator)):
        return _in_memory(trial, features)

    def batches() -> Iterator[tuple[Table, Rows]]:
        for rows, batch in itertools.islice(trial.batches(features.fields), rank, None, n_ranks):
            yield batch.table(features.fields), _oriented(rows, trial)

    return batches


def _in_memory(trial: Trial, features: Features) -> tuple[Table, Rows]:
    sample = trial.sample(features.fields)
    return sample.table(), _oriented(sample.rows, trial)


def _oriented(rows: Rows, trial: Trial) -> Rows:
    return rows.oriented(trial.lower_is_better, trial.is_binary).checked("y")


def _needs_torch(estimator: Any) -> bool:
    is_in_core = getattr(estimator, "architecture", "auto") in ("auto", "blend", "ensemble")
    return not is_in_core or str(getattr(estimator, "device", "cpu")) != "cpu"
