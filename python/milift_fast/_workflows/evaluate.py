"""`milift evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .._checks import Finding
from .._report import MOST_SCORES, NOT_CHECKED, Report
from .._serving import Model
from .._tables import FileTable, columns
from .experiment import Split, read_experiment
from .features import features_for
from .files import open_model, open_table, require_no_table, require_safe_outputs
from .judging import Fitted, judge, present
from .notes import Notes
from .options import Design, Prices, Reading, UsageError


def evaluate(
    file: Path,
    score_names: Sequence[str],
    model_path: Path | None,
    page: Path | None,
    design: Design,
    prices: Prices,
    reading: Reading,
    notes: Notes,
    *,
    as_json: bool = False,
) -> Report:
    if not score_names and not model_path:
        raise UsageError("give --score or --model, so that there is something to judge")
    if len(score_names) > MOST_SCORES:
        raise UsageError(f"give --score at most {MOST_SCORES} times; each pair is compared")
    require_safe_outputs([page], [file, model_path])
    require_no_table(page)
    model = open_model(model_path) if model_path else None
    table = open_table(file, reading, notes)
    if model:
        if design.lower_is_better and not model.lower_is_better:
            raise ValueError(
                f"{model_path} was fitted to raise its outcome; fit it with --lower-is-better"
            )
        design = _inherited(design, model, table, notes)
    experiment = read_experiment(table, design, prices, notes)
    needed = f"{experiment.roles[' arm']} >= 0"
    scores = {table.find(name): columns.numbers(table, name, needed) for name in score_names}
    scope = f"Scored on {experiment.n_rows:,} rows of {file.name}."
    fitted = Fitted(model, features_for(model.encoder, table)) if model else None
    if fitted and (held_out := _held_out_rows(fitted, table, design, notes)):
        experiment = experiment.side(held_out)
        scope = (
            f"{file.name} is the model's training file, so only its {experiment.n_rows:,} "
            "held-out rows are scored."
        )
    if page:
        notes.lines.append(NOT_CHECKED)
    report = judge(experiment, scores, fitted, scope, bool(page), reading, notes)
    present(report, page, notes, as_json=as_json)
    return report


def _inherited(design: Design, model: Model, table: FileTable, notes: Notes) -> Design:
    """What the design leaves open is as the model was fitted."""
    known = (model.provenance or {}).get("options", {})
    # Labels belong with the column that they were given with.
    names = ["outcome", *(("treatment", "treated", "control") if not design.treatment else ())]
    inherited = {name: getattr(design, name) or known.get(name) for name in names}
    for name in ("weight", "propensity"):
        if getattr(design, name) or not (column := known.get(name)):
            continue
        arms = known["treatment"], design.treatment or known["treatment"]
        if (
            all(needed in table for needed in (column, *arms))
            and len(set(map(table.find, arms))) == 1
        ):
            inherited[name] = column
        else:
            notes.warn(
                f"the model was fitted with --{name} {column!r}, which is not used here. If this "
                f"experiment has one too, the result is biased; name it in --{name}"
            )
    return replace(design, lower_is_better=model.lower_is_better, **inherited)


def _held_out_rows(fitted: Fitted, table: FileTable, design: Design, notes: Notes) -> Split | None:
    from .provenance import Recogniser

    if (provenance := fitted.model.provenance) is None:
        notes.note("this model was fitted in Python; make sure that it has not seen these rows")
        return None
    recogniser = Recogniser(provenance)
    for features in table.frames(fitted.features):
        recogniser.add(features)
    if recogniser.is_training_file:
        saved = (Finding(**finding) for finding in provenance.get("findings", ()))
        notes.found(
            found for found in saved if not (found.kind == "randomisation" and design.propensity)
        )
        return Split(*provenance["held_out"])
    if (share_here := recogniser.share_found) == 1:
        raise ValueError(
            "this file holds all of the model's training rows, reordered or among others, and they "
            "would flatter it; use the training file as it was, or rows that the model has not seen"
        )
    if share_here > 0.05:
        notes.warn(
            f"about {share_here:.0%} of the model's training rows have twins here. If they are the "
            "same rows, the result is too good; use the training file as it was, or new rows"
        )
    return None
