"""`milift evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._checks import OBSERVED, UNUSABLE, Finding
from .._io import FileTable, columns
from .._models import Model
from .._report import MOST_SCORES, NOT_CHECKED, Observed, Report
from .arms import score_columns
from .checks import check_design, checked_features
from .experiment import Experiment, read_experiment
from .features import features_for
from .files import open_model, open_table, require_no_table, require_safe_outputs
from .groups import GroupColumn, Split
from .judging import Fitted, judge, present
from .notes import Notes
from .observed import cross_fitted_effects
from .options import Design, Features, Prices, Reading, UsageError

_MOST_TWINS = 0.05
_FOUND_AGAIN = (
    "dominant_rows",
    "baseline",
    "leaked_money",
    "missing_outcomes",
)  # with the options that are given now


def evaluate(
    file: Path,
    score_names: Sequence[str],
    model_path: Path | None,
    page: Path | None,
    design: Design,
    chosen: Features,
    prices: Prices,
    reading: Reading,
    notes: Notes,
    *,
    as_json: bool = False,
    are_unseen: bool = False,
) -> Report:
    if not score_names and not model_path:
        raise UsageError("give --score or --model, so that there is something to judge")
    if len([name for name in score_names if "=" not in name]) > MOST_SCORES:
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
    experiment = read_experiment(table, design, prices, notes, model.arms if model else None)
    needed = f"{experiment.roles[' arm']} >= 0"
    named = score_columns(table, score_names, experiment.arms)
    cells = {name: columns.numbers(table, name, needed) for own in named.values() for name in own}
    scores = {name: [cells[column] for column in own] for name, own in named.items()}
    scope = f"Scored on {experiment.n_rows:,} rows of {file.name}."
    fitted = Fitted(model, features_for(model.encoder, table)) if model else None
    split = fitted and _held_out_rows(fitted, experiment, design, are_unseen, notes)
    observed = None
    if fitted and split and OBSERVED in fitted.model.findings and not design.propensity:
        design = replace(design, observational=True)
    features = fitted.features if fitted else {}
    known = cells | features
    check_design(experiment, design, _exempt(chosen, model, table), known, notes)
    is_chosen = (design.observational and chosen.ignore) or chosen.features
    if (design.observational or page) and (is_chosen or (design.observational and not features)):
        features = checked_features(experiment, design, chosen, notes, cells)[0]
    if design.observational:
        seed = split.seed if split else 0
        effects, experiment = cross_fitted_effects(experiment, features, True, seed, reading, notes)
        observed = Observed.of(effects)
    experiment.look_for_dominant_rows(notes)
    if split:
        experiment = experiment.side(split)
        scope = (
            f"{file.name} is the model's training file, so only its {experiment.n_rows:,} "
            "held-out rows are scored."
        )
    if page:
        notes.lines.append(NOT_CHECKED)
    report = judge(
        experiment, scores, fitted, scope, features if page else None, reading, notes, observed
    )
    present(report, page, notes, as_json=as_json)
    return report


def _inherited(design: Design, model: Model, table: FileTable, notes: Notes) -> Design:
    """What the design leaves open is as the model was fitted."""
    known = (model.provenance or {}).get("options", {})
    # Labels belong with the column that they were given with.
    names = ["outcome", *(("treatment", "treated", "control") if not design.treatment else ())]
    inherited = {name: getattr(design, name) or known.get(name) for name in names}
    inherited["treated"] = _each(inherited.get("treated", design.treated))
    is_other_column = design.treatment not in (None, known.get("treatment", design.treatment))
    if model.labels and not design.treated and not (is_other_column and design.control):
        inherited["treated"] = list(map(str, model.arms))
        inherited["control"] = design.control or str(model.labels[0])
    inherited["drop_missing"] = design.drop_missing or known.get("drop_missing", False)
    if known.get("cap") and not design.cap and inherited["outcome"] == known["outcome"]:
        inherited["cap"] = known["cap"]
    if (before := known.get("baseline")) and before in table and not design.observational:
        inherited["baseline"] = design.baseline or before
    for name in ("weight", "propensity", "group"):
        is_settled = getattr(design, name) or (name == "propensity" and design.observational)
        if is_settled or not (column := known.get(name)):
            continue
        arms = known["treatment"], design.treatment or known["treatment"]
        if name == "propensity":
            column = _each(column)
        needs = (own if own in table else own.rpartition("=")[2] for own in _each(column))
        if (
            all(needed in table for needed in (*needs, *arms))
            and len(set(map(table.find, arms))) == 1
        ):
            inherited[name] = column
        else:
            notes.warn(
                f"the model was fitted with --{name} {_each(column)[0]!r}, which is not used "
                "here. If this "
                f"experiment has one too, the result is wrong; name it in --{name}"
            )
    return replace(design, lower_is_better=model.lower_is_better, **inherited)


def _each(option: str | Sequence[str] | None) -> Sequence[str]:
    """Format 1 stored one value of the options that may repeat."""
    return [option] if isinstance(option, str) else option or ()


def _exempt(chosen: Features, model: Model | None, table: FileTable) -> Features:
    """With the columns that the model's fit was told to ignore or keep."""
    known = (model.provenance or {}).get("options", {}) if model else {}
    ignore, keep = ([c for c in known.get(name, ()) if c in table] for name in ("ignore", "keep"))
    return replace(chosen, ignore=[*chosen.ignore, *ignore], keep=[*chosen.keep, *keep])


def _held_out_rows(
    fitted: Fitted, experiment: Experiment, design: Design, are_unseen: bool, notes: Notes
) -> Split | None:
    """`None` if this is not the model's training file. Brings back the fit's findings."""
    from .provenance import Recogniser

    saved = [found for found in fitted.model.findings if found.kind not in UNUSABLE]
    recogniser = Recogniser(provenance) if (provenance := fitted.model.provenance) else None
    for features in experiment.table.frames(fitted.features) if recogniser else ():
        recogniser.add(features)  # type: ignore[union-attr]
    if provenance and recogniser and recogniser.is_training_file and not are_unseen:
        is_explained = design.propensity or design.observational
        mended = {"observational", *_FOUND_AGAIN}
        mended |= {"randomisation", "uneven_shares"} if is_explained else set()
        notes.found(
            replace(found, message=f"{found.message} when you fit the model again")
            if found.kind == "groups"
            else found
            for found in saved
            if found.kind not in mended
        )
        return _split_of(provenance, experiment)
    # They concern the model, and not these rows.
    notes.found(
        replace(found, message=f"in the training rows, {found.message}", is_serious=False)
        for found in saved
    )
    if are_unseen:
        return None
    if not recogniser:
        notes.found([_unsure("this model was fitted in Python")])
    elif (share := recogniser.share_found) == 1:
        raise ValueError(
            "this file holds all of the model's training rows, reordered or among others, and they "
            "would flatter it; use the training file as it was, or rows that the model has not "
            "seen. If these are the same customers in a new test, pass --unseen"
        )
    elif share is None:
        notes.found([_unsure("too many rows look alike in the model's features")])
    elif share > _MOST_TWINS:
        message = (
            f"about {share:.0%} of the model's training rows have twins here. If they are the same "
            "rows, the result is too good; use the training file as it was, or new rows. If these "
            "are the same customers in a new test, pass --unseen"
        )
        notes.found([Finding("training_rows", None, message, is_serious=True)])
    return None


def _unsure(reason: str) -> Finding:
    message = (
        f"{reason}, so its training rows cannot be told from these. If it has seen any of them, "
        "the result is too good; --unseen says that it has not"
    )
    return Finding("training_rows", None, message)


def _split_of(provenance: dict[str, Any], experiment: Experiment) -> Split:
    (seed, share), group = provenance["held_out"], provenance["options"].get("group")
    if not share:
        raise ValueError(
            "this is the model's training file, and with --folds it was fitted on every row; quote "
            "what milift fit printed, or use rows that the model has not seen"
        )
    if not group:
        return Split(seed, share)
    split = Split(
        seed,
        share,
        GroupColumn.of(experiment.table, group, experiment.roles[" arm"], experiment.labels),
    )
    if experiment.side(split._replace(is_held_out=False)).n_rows != provenance["n_trained"]:
        raise ValueError(
            f"this is the model's training file, but its arms or {group!r} differ, so the held-out "
            "groups cannot be found again; use the file and the arms as they were"
        )
    return split
