"""`milift fit`."""

import dataclasses
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._checks import arm_findings, checked_rows, experiment_findings
from .._encoding import MAX_CATEGORIES, Table
from .._files import write_atomically
from .._inputs import require_share
from .._report import CHECKED, Report
from .._serving import Model, model_to_bytes
from .._tables import columns
from . import memory, provenance
from .experiment import Experiment, Split, read_experiment
from .features import candidate_features, exempt_features, usable_features
from .files import open_table, require_no_table, require_safe_outputs
from .judging import Fitted, judge, present
from .notes import Notes
from .options import Design, Features, Prices, Reading, Training

_MIN_ROWS_PER_ARM = 20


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
    split, rank = Split(training.seed, training.holdout), int(os.environ.get("RANK", 0))
    if rank:
        notes.show = lambda _: None
    with notes.catching_warnings():
        experiment = read_experiment(open_table(file, reading, notes), design, prices, notes)
        _check_arms(experiment, notes)
        trained_on = experiment.side(split._replace(is_held_out=False))
        if trained_on.n_rows == experiment.n_rows:
            raise ValueError("no rows would be held out; raise --holdout")
        features, bytes_per_row = _checked_features(experiment, design, chosen, notes)
        n_bytes = trained_on.n_rows * bytes_per_row
        in_memory = memory.holds(reading.memory_limit, n_bytes, with_torch=True)
        model, parameters = _fitted(trained_on, features, training, in_memory)
    if rank:
        return None
    record = provenance.record(
        (frame, (frame.pop(" arm").to_numpy() >= 0) & ~split.holds(frame.index.to_numpy()))
        for frame in experiment.table.frames(features | {" arm": experiment.roles[" arm"]})
    )
    record |= {"held_out": (split.seed, split.share), "options": dataclasses.asdict(design)}
    record["findings"] = [finding.to_dict() for finding in notes.findings if finding.is_serious]
    model = dataclasses.replace(model, provenance=record)
    write_atomically(out, model_to_bytes(model, parameters))
    notes.say(f"Fitted on {trained_on.n_rows:,} rows and {len(features)} features; saved as {out}.")
    notes.lines.append(CHECKED)
    held_out = experiment.side(split)
    scope = f"Scored on the {held_out.n_rows:,} held-out rows of {file.name}."
    report = judge(held_out, {}, Fitted(model, features), scope, bool(page), reading, notes)
    present(report, page, notes)
    if training.checkpoint:
        training.checkpoint.unlink()
    return report


def _check_arms(experiment: Experiment, notes: Notes) -> None:
    for arm, name in ((1, "treated"), (0, "control")):
        if (n_rows := experiment.arm_sizes[arm]) < _MIN_ROWS_PER_ARM:
            raise ValueError(
                f"the {name} arm has {n_rows} rows, too few to fit and judge a model; it needs "
                f"at least {_MIN_ROWS_PER_ARM}, and usually thousands"
            )
    notes.found(arm_findings(experiment.n_responders, experiment.names))


def _checked_features(
    experiment: Experiment, design: Design, chosen: Features, notes: Notes
) -> tuple[dict[str, str], float]:
    """SQL for the usable columns, and the memory that a row of them needs in a fit."""
    table, roles = experiment.table, (*experiment.names, design.propensity, design.weight)
    kinds = candidate_features(table, chosen, roles, notes)
    candidates = columns.as_kinds(table, kinds)
    rows, X = experiment.sample(candidates, checked_rows(len(candidates)))
    exempt = exempt_features(table, chosen)
    findings = experiment_findings(Table(X), rows, experiment.names, exempt, table.n_rows)
    X = X[list(usable_features(table, kinds, findings, notes))]
    n_inputs = sum(
        min(X[name].nunique(), MAX_CATEGORIES) if X[name].dtype.kind == "O" else 1 for name in X
    )
    # The table twice while it is joined, its encoding, and the predictions that calibrate it.
    bytes_per_row = 2 * X.memory_usage(deep=True).sum() / len(X) + 4 * n_inputs + 200
    return {name: candidates[name] for name in X}, bytes_per_row


def _fitted(
    experiment: Experiment, features: dict[str, str], given: Training, in_memory: bool
) -> tuple[Model, dict[str, Any]]:
    """The model, and the parameters of the estimator that would fit it."""
    # Only now, so that the checks answer quickly.
    from .._estimator import UpliftEstimator
    from .._neural import Ranks, checked_device, fitted_model, launched_group

    rank, n_ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    direction = experiment.lower_is_better, experiment.is_binary

    def batches() -> Iterator[tuple[Any, ...]]:
        for rows, X in itertools.islice(experiment.batches(features), rank, None, n_ranks):
            yield X, rows.oriented(*direction).outcome, rows.arm, rows.weight, rows.propensity

    tuning = {name: getattr(given, name) for name in ("mil_weight", "bag_size", "max_steps")}
    estimator = UpliftEstimator(given.architecture, random_state=given.seed)
    estimator.set_params(**{name: value for name, value in tuning.items() if value is not None})
    parameters, estimator.device = estimator.get_params(), given.device
    options: dict[str, Any] = {"checkpoint_path": given.checkpoint, "is_checked": True}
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
