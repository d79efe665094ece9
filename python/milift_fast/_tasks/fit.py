"""`milift fit`."""

import dataclasses
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._checks import OBSERVED, Findings
from .._files import write_atomically
from .._inputs import require_share
from .._models import model_to_bytes
from .._report import CHECKED, Observed, Report
from . import memory, provenance
from .checks import check_arms, checked_features
from .experiment import Experiment, is_among, read_experiment
from .features import named_columns
from .files import open_table, require_no_table, require_safe_outputs
from .groups import Split
from .judged import judged_with
from .judging import Fitted, judge, present
from .notes import Notes
from .observed import cross_fitted_effects
from .options import Design, Features, Prices, Reading, Training, UsageError
from .training import cross_evaluated, rows_to_train_on, trained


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
        n_trained = rows_to_train_on(experiment, split)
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
            out_of_fold = cross_evaluated(experiment, features, training)
        trained_on = replace(experiment, split=split._replace(is_held_out=False), n_rows=n_trained)
        in_memory = memory.holds(reading.memory_limit, n_trained * bytes_per_row, with_torch=True)
        model, parameters = trained(trained_on, features, training, in_memory)
    if rank:
        return None
    findings = Findings([*notes.findings, *[OBSERVED] * design.observational])
    model = replace(
        model, provenance=_provenance(trained_on, features, design, chosen), findings=findings
    )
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
    report = judge(
        experiment, {}, scorer, scope, features if page else None, reading, notes, observed
    )
    present(report, page, notes)
    if training.checkpoint:
        training.checkpoint.unlink()
    return report


def _provenance(
    trained_on: Experiment, features: dict[str, str], design: Design, chosen: Features
) -> dict[str, Any]:
    split = trained_on.split
    assert split
    frames = trained_on.table.frames(features | {" arm": trained_on.roles[" arm"]} | split.columns)
    record = provenance.record((frame[list(features)], is_among(frame, split)) for frame in frames)
    exempt = {
        name: sorted(named_columns(trained_on.table, getattr(chosen, name)))
        for name in ("ignore", "keep")
    }
    facts = {
        "held_out": (split.seed, split.share),
        "n_trained": trained_on.n_rows,
        "judged": judged_with(trained_on),
    }
    return record | facts | {"options": dataclasses.asdict(design) | exempt}
