"""`milift fit`."""

import contextlib
import dataclasses
import io
import itertools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from .._checks import predictability_of_arm
from .._encoding.encoder import MAX_CATEGORIES
from .._inputs import require_share
from .._metrics._source import MIN_RESPONDERS
from . import memory, provenance
from .experiment import EXPERIMENT_OPTIONS, Experiment, Split, read_experiment
from .features import candidate_features, usable_features
from .files import open_table, require_no_table, require_safe_outputs
from .judging import Fitted, present
from .notes import Notes
from .options import Options

if TYPE_CHECKING:
    from .._estimator.estimator import UpliftEstimator

_MIN_ROWS_PER_ARM = 20
_CHECKED_CELLS = 2**23
_MIN_CHECKED_ROWS = 20_000


def run(given: Options) -> None:
    outputs = given.out, given.report, given.checkpoint
    require_safe_outputs(outputs, [given.file])
    require_no_table(*outputs)
    require_share("--holdout", given.holdout)
    rank, n_ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    notes, split = Notes(), Split(given.seed, given.holdout)
    with contextlib.redirect_stderr(io.StringIO()) if rank else contextlib.nullcontext():
        experiment = read_experiment(open_table(given.file, given, notes), given, notes)
        _check_arms(experiment, notes)
        training = experiment.side(split._replace(is_held_out=False))
        if training.n_rows == experiment.n_rows:
            raise ValueError("no rows would be held out; raise --holdout")
        with notes.catching_warnings():
            features, bytes_per_row = _checked_features(experiment, given, notes)
            model = _fitted(training, features, bytes_per_row, given, rank, n_ranks)
    if rank:
        return
    record = provenance.record(
        (frame, (frame.pop(" arm").to_numpy() >= 0) & ~split.holds(frame.index.to_numpy()))
        for frame in experiment.table.frames(features | {" arm": experiment.roles[" arm"]})
    )
    options = {name: getattr(given, name) for name in (*EXPERIMENT_OPTIONS, "lower_is_better")}
    record |= {"held_out": split[:2], "options": options}
    model._adopt(dataclasses.replace(model._model, provenance=record)).save(given.out)
    click.echo(
        f"Fitted on {training.n_rows:,} rows and {len(features)} features; saved as {given.out}."
    )
    notes.append(
        "Columns were checked for identifiers and leaks, and the arms for their sizes and, "
        "unless a propensity was given, their balance."
    )
    held_out = experiment.side(split)
    scope = f"Scored on the {held_out.n_rows:,} held-out rows of {given.file.name}."
    present(held_out, {}, Fitted(model._model, features), scope, notes, given)
    if given.checkpoint:
        given.checkpoint.unlink()


def _check_arms(experiment: Experiment, notes: Notes) -> None:
    for name, (n_rows, n_responders) in experiment.arms.items():
        if n_rows < _MIN_ROWS_PER_ARM:
            raise ValueError(
                f"the {name} arm has {n_rows} rows, too few to fit and judge a model; it needs "
                f"at least {_MIN_ROWS_PER_ARM}, and usually thousands"
            )
        if n_responders < 3 * MIN_RESPONDERS:
            notes.warn(
                f"only {n_responders} rows of the {name} arm have {experiment.outcome!r} other "
                "than 0, so there is little to learn from; use more rows, or a commoner outcome"
            )


def _checked_features(
    experiment: Experiment, given: Options, notes: Notes
) -> tuple[dict[str, str], float]:
    """SQL for the usable columns, and the memory that a row of them needs in a fit."""
    table = experiment.table
    roles = experiment.outcome, given.treatment, given.propensity, given.weight
    candidates = candidate_features(table, given, roles, notes)
    n_rows = max(_CHECKED_CELLS // len(candidates), _MIN_CHECKED_ROWS)
    rows, X = experiment.sample(candidates, n_rows)
    X = X[usable_features(table, given, X, experiment.sides(rows), notes)]
    if not given.propensity and (auc := predictability_of_arm(X, rows.treatment, rows.weight)):
        notes.warn(
            f"the features predict {table.find(given.treatment)!r} (AUC {auc:.2f}, where "
            "chance gives 0.50), so the randomisation looks broken and effects may be biased. "
            "If the chance of treatment differed by design, name its column in --propensity"
        )
    n_inputs = sum(
        min(X[name].nunique(), MAX_CATEGORIES) if X[name].dtype.kind == "O" else 1 for name in X
    )
    # The table twice while it is joined, its encoding, and the predictions that calibrate it.
    bytes_per_row = 2 * X.memory_usage(deep=True).sum() / len(X) + 4 * n_inputs + 200
    return {name: candidates[name] for name in X}, bytes_per_row


def _fitted(
    training: Experiment,
    features: dict[str, str],
    bytes_per_row: float,
    given: Options,
    rank: int,
    n_ranks: int,
) -> "UpliftEstimator":
    # Only now, so that the checks answer quickly.
    from .._estimator.estimator import UpliftEstimator
    from .._estimator.fitting import checked_device
    from .._training.ranks import launched_group

    def batches() -> Iterator[tuple[Any, ...]]:
        for part, X in itertools.islice(training.batches(features), rank, None, n_ranks):
            yield X, part.outcomes.y, *part.outcomes[1:4]

    tuning = {name: getattr(given, name) for name in ("mil_weight", "bag_size", "max_steps")}
    model = UpliftEstimator(given.architecture, random_state=given.seed, device=given.device)
    model.set_params(**{name: value for name, value in tuning.items() if value is not None})
    if n_ranks > 1:
        with launched_group(checked_device(given.device)) as device:
            model.set_params(device=device)
            return model.fit_batches(batches, checkpoint=given.checkpoint, distributed=True)
    if not memory.holds(given.memory_limit, training.n_rows * bytes_per_row, with_torch=True):
        return model.fit_batches(batches, checkpoint=given.checkpoint)
    rows, X = training.sample(features, training.n_rows)
    return model.fit(X, rows.y, rows.treatment, **rows.weighting, checkpoint=given.checkpoint)
