"""`milift evaluate`."""

from typing import TYPE_CHECKING

import click

from .._tables import FileTable, columns
from .experiment import Split, read_experiment
from .files import open_model, open_table, require_no_table, require_safe_outputs
from .judging import Fitted, present
from .notes import Notes
from .options import Options

if TYPE_CHECKING:
    from .._estimator.model import Model

_MOST_SCORES = 10


def run(given: Options) -> None:
    if not given.score and not given.model:
        raise click.UsageError("give --score or --model, so that there is something to judge")
    if len(given.score) > _MOST_SCORES:
        raise click.UsageError(f"give --score at most {_MOST_SCORES} times; each pair is compared")
    require_safe_outputs([given.report], [given.file, given.model])
    require_no_table(given.report)
    notes = Notes()
    model = open_model(given.model) if given.model else None
    table = open_table(given.file, given, notes)
    if model:
        _inherit_options(model, table, given, notes)
    experiment = read_experiment(table, given, notes)
    needed = f"{experiment.roles[' arm']} >= 0"
    scores = {table.find(name): columns.numbers(table, name, needed) for name in given.score}
    scope, fitted = f"Scored on {experiment.n_rows:,} rows of {given.file.name}.", None
    if model:
        from .features import features_for

        fitted = Fitted(model, features_for(model.encoder, table))
        if held_out := _held_out_rows(fitted, table, notes):
            experiment = experiment.side(held_out)
            scope = (
                f"{given.file.name} is the model's training file, so only its "
                f"{experiment.n_rows:,} held-out rows are scored."
            )
    if given.report:
        notes.append(
            "Features are checked for leaks and a broken randomisation only by milift fit."
        )
    present(experiment, scores, fitted, scope, notes, given)


def _inherit_options(model: "Model", table: FileTable, given: Options, notes: Notes) -> None:
    known = (model.provenance or {}).get("options", {})
    if given.lower_is_better and not model.lower_is_better:
        raise ValueError(
            f"{given.model} was fitted to raise its outcome; fit it with --lower-is-better"
        )
    given.lower_is_better = model.lower_is_better
    # Labels belong with the column that they were given with.
    for name in ["outcome", *(("treatment", "treated", "control") if not given.treatment else ())]:
        setattr(given, name, getattr(given, name) or known.get(name))
    for name in ("weight", "propensity"):
        if getattr(given, name) or not (column := known.get(name)):
            continue
        arms = known["treatment"], given.treatment
        if all(own in table for own in (column, *arms)) and len(set(map(table.find, arms))) == 1:
            setattr(given, name, column)
        else:
            notes.warn(
                f"the model was fitted with --{name} {column!r}, which is not used here. If this "
                f"experiment has one too, the result is biased; name it in --{name}"
            )


def _held_out_rows(fitted: Fitted, table: FileTable, notes: Notes) -> Split | None:
    from .provenance import recognise

    if (provenance := fitted.model.provenance) is None:
        notes.note("this model was fitted in Python; make sure that it has not seen these rows")
        return None
    is_same, share_here = recognise(provenance, table.frames(fitted.features))
    if is_same:
        return Split(*provenance["held_out"])
    if share_here == 1:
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
