"""`milift fit`."""

import dataclasses
import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._checks import OBSERVED, Findings
from .._data import cross_fitting_folds
from .._encoding import Table
from .._files import write_atomically
from .._inputs import Array, require_share
from .._report import CHECKED, Observed, Report
from .._serving import Model, model_to_bytes
from . import memory, provenance
from .checks import check_arms, checked_features
from .experiment import Experiment, is_among, read_experiment
from .files import open_table, require_no_table, require_safe_outputs
from .groups import Split
from .judging import Fitted, judge, present
from .notes import Notes
from .observed import cross_fitted_effects
from .options import Design, Features, Prices, Reading, Training, UsageError

if TYPE_CHECKING:
    from .._crossfit import OutOfFold


def fit(
    file: Path,
    out: Path,
    page: Path | None,
    design: Design,
    chosen: Features,
    prices: Prices,
    training: Training,
    reading: Reading,
    notes: Notes,
) -> Report | None:
    """Under torchrun, only the first rank writes, judges and returns anything."""
    require_safe_outputs([out, page, training.checkpoint], [file])
    require_no_table(out, page, training.checkpoint)
    require_share("--holdout", training.holdout)
    if training.folds and (training.holdout != Training.holdout or "RANK" in os.environ):
        raise UsageError(
            "--folds holds out every row in turn, in one process; drop --holdout and torchrun"
        )
    if rank := int(os.environ.get("RANK", 0)):
        notes.show = lambda _: None
    with notes.catching_warnings():
        experiment = read_experiment(open_table(file, reading, notes), design, prices, notes)
        check_arms(experiment, notes)
        split = Split(training.seed, 0 if training.folds else training.holdout, experiment.groups)
        n_trained = _rows_to_train_on(experiment, split)
        features, bytes_per_row = checked_features(experiment, design, chosen, notes)
        observed = out_of_fold = None
        if design.observational:
            effects, experiment = cross_fitted_effects(
                experiment, features, True, training.seed, reading, notes
            )
            observed = Observed.of(effects)
        experiment.look_for_dominant_rows(notes)
        if training.folds:
            memory.require(
                reading.memory_limit, n_trained * bytes_per_row, "--folds", with_torch=True
            )
            out_of_fold = _cross_evaluated(experiment, features, training)
        trained_on = replace(experiment, split=split._replace(is_held_out=False), n_rows=n_trained)
        in_memory = memory.holds(reading.memory_limit, n_trained * bytes_per_row, with_torch=True)
        model, parameters = _fitted(trained_on, features, training, in_memory)
    if rank:
        return None
    findings = Findings([*notes.findings, *[OBSERVED] * design.observational])
    model = replace(model, provenance=_provenance(trained_on, features, design), findings=findings)
    write_atomically(out, model_to_bytes(model, parameters))
    notes.say(f"Fitted on {n_trained:,} rows and {len(features)} features; saved as {out}.")
    notes.lines.append(CHECKED)
    if out_of_fold:
        scope = (
            f"Scored on all {experiment.n_rows:,} rows of {file.name}, each by a model fitted "
            f"without its fold, one of {training.folds}."
        )
    else:
        experiment = replace(experiment, split=split, n_rows=experiment.n_rows - n_trained)
        scope = f"Scored on the {experiment.n_rows:,} held-out rows of {file.name}."
    scorer = out_of_fold or Fitted(model, features)
    report = judge(experiment, {}, scorer, scope, bool(page), reading, notes, observed)
    present(report, page, notes)
    if training.checkpoint:
        training.checkpoint.unlink()
    return report


def _rows_to_train_on(experiment: Experiment, split: Split) -> int:
    if not split.share:
        return experiment.n_rows
    if not (n_held_out := experiment.side(split).n_rows):
        raise ValueError("no rows would be held out; raise --holdout")
    split.require_two_groups_on_each_side()
    return experiment.n_rows - n_held_out


def _provenance(trained_on: Experiment, features: dict[str, str], design: Design) -> dict[str, Any]:
    split = trained_on.split
    assert split
    frames = trained_on.table.frames(features | {" arm": trained_on.roles[" arm"]} | split.columns)
    record = provenance.record((frame[list(features)], is_among(frame, split)) for frame in frames)
    facts = {"held_out": (split.seed, split.share), "n_trained": trained_on.n_rows}
    return record | facts | {"options": dataclasses.asdict(design)}


def _cross_evaluated(
    experiment: Experiment, features: dict[str, str], given: Training
) -> "OutOfFold":
    from .._crossfit import OutOfFold
    from .._neural import fitted_model

    rows, X = experiment.sample(features, experiment.n_rows)
    rows = rows.oriented(experiment.lower_is_better, experiment.is_binary).checked("y")

    def fit(at: Array) -> Callable[[Array], Array]:
        estimator = _estimator(given).set_params(device=given.device)
        model = fitted_model(estimator, (Table(X.iloc[at]), rows.take(at)), findings=())
        return lambda new: model.uplift(Table(X.iloc[new]))

    return OutOfFold.of(fit, cross_fitting_folds(rows, given.folds or 2, given.seed), "the model")


def _estimator(given: Training) -> Any:
    # Only now, so that the checks answer quickly.
    from .._estimator import UpliftEstimator

    tuning = {name: getattr(given, name) for name in ("mil_weight", "bag_size", "max_steps")}
    estimator = UpliftEstimator(given.architecture, random_state=given.seed)
    return estimator.set_params(
        **{name: value for name, value in tuning.items() if value is not None}
    )


def _fitted(
    experiment: Experiment, features: dict[str, str], given: Training, in_memory: bool
) -> tuple[Model, dict[str, Any]]:
    """The model, and the parameters of the estimator that would fit it."""
    from .._neural import Ranks, checked_device, fitted_model, launched_group

    rank, n_ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    direction = experiment.lower_is_better, experiment.is_binary

    def batches() -> Iterator[tuple[Any, ...]]:
        for rows, X in itertools.islice(experiment.batches(features), rank, None, n_ranks):
            outcome = rows.oriented(*direction).outcome
            yield X, outcome, rows.arm, rows.weight, rows.propensity, rows.groups

    estimator = _estimator(given)
    parameters, estimator.device = estimator.get_params(), given.device
    options: dict[str, Any] = {"checkpoint_path": given.checkpoint, "findings": ()}
    if n_ranks > 1:
        with (
            launched_group(checked_device(given.device)) as estimator.device,
            Ranks.joined(True) as ranks,
        ):
            return fitted_model(estimator, batches, ranks=ranks, **options), parameters
    if not in_memory:
        return fitted_model(estimator, batches, **options), parameters
    rows, X = experiment.sample(features, experiment.n_rows)
    whole = Table(X), rows.oriented(*direction).checked("y")
    return fitted_model(estimator, whole, **options), parameters
