"""`milift evaluate`, and the presentation that `fit` shares with it."""

import json
from typing import TYPE_CHECKING

import click
import numpy as np

from .._files import write_atomically
from .._inputs import Array
from .._report import words
from .._report.assessment import Assessment
from .experiment import EXPERIMENT_OPTIONS, Experiment, read_experiment
from .files import Notes, open_table, require_no_table, require_safe_outputs
from .options import Options

if TYPE_CHECKING:
    import pandas as pd

    from .._estimator import UpliftEstimator

_MOST_SCORES = 10
_IMPORTANCE_CELLS = 1_000_000
_MIN_IMPORTANCE_ROWS = 5_000


def run(given: Options) -> None:
    if not given.score and not given.model:
        raise click.UsageError("give --score or --model, so that there is something to judge")
    if len(given.score) > _MOST_SCORES:
        raise click.UsageError(f"give --score at most {_MOST_SCORES} times; each pair is compared")
    require_safe_outputs([given.report], [given.file, given.model])
    require_no_table(given.report)
    notes = Notes()
    model = _load_model(given) if given.model else None
    table = open_table(given.file, given, notes)
    experiment = read_experiment(table, given, notes)
    rows, is_counted = experiment.rows, np.zeros(table.n_rows, bool)
    is_counted[rows] = True
    counted = slice(None) if is_counted.all() else rows
    scores = {table.find(name): table.numbers(name, is_counted)[counted] for name in given.score}
    scope = f"Scored on {len(rows):,} rows of {given.file.name}."
    if model is None:
        return present(experiment, slice(None), scores, None, scope, notes, given)

    from .features import features_for

    features = features_for(model._model.encoder, table)
    scored: Array | slice = slice(None)
    if (trained_on := _training_rows(model, features, notes)) is not None:
        scored = np.flatnonzero(~trained_on[rows])
        scope = (
            f"{given.file.name} is the model's training file, so only its {len(scored):,} held-out "
            "rows are scored."
        )
    return present(experiment, scored, scores, (model, features.iloc[rows]), scope, notes, given)


def present(
    experiment: Experiment,
    scored: Array | slice,
    scores: dict[str, Array],
    fitted: "tuple[UpliftEstimator, pd.DataFrame] | None",
    scope: str,
    notes: Notes,
    given: Options,
) -> None:
    """Judges the `scored` rows of the experiment, prints the result and writes any report."""
    rows, money = experiment.outcomes.take(scored), experiment.money
    scores = {name: own[scored] for name, own in scores.items()}
    if money:
        money, share = money.take(scored), len(rows.treatment) / len(experiment.rows)
        if share < 1 and (money.budget or money.max_contacts):
            money = money.for_share(share)
            notes.note(
                f"the scored rows are {share:.0%} of the experiment, and get as much of the limit"
            )
    with notes.catching_warnings():
        if fitted:
            name = "the model" if "model" in scores else "model"
            scores = {name: fitted[0].predict(fitted[1].iloc[scored])} | scores
        result = Assessment.of(experiment.outcome_name, rows, scores, money)
    for caution in words.cautions(result):
        notes.warn(caution)
    if getattr(given, "json", False):
        click.echo(json.dumps(result.to_dict() | {"scope": scope, "notes": notes}, indent=1))
    else:
        click.echo(f"{scope}\n\n{words.summary(result)}")
    if given.report:
        from .._report.page import page

        importance = None
        if fitted:
            model, X = fitted[0], fitted[1].iloc[scored]
            n_rows = max(_IMPORTANCE_CELLS // X.shape[1], _MIN_IMPORTANCE_ROWS)
            sample = np.random.default_rng(0).permutation(len(X))[:n_rows]
            own = rows.take(sample)
            with notes.catching_warnings():
                importance = model.permutation_importance(
                    X.iloc[sample], own.y, own.treatment, **own.weighting
                )
        write_atomically(given.report, page(result, scope, notes, importance))


def _load_model(given: Options) -> "UpliftEstimator":
    """Also fills in the options that the model knows."""
    from .._estimator import UpliftEstimator

    model = UpliftEstimator.load(given.model)
    known = (model._model.provenance or {}).get("options", {})
    if given.lower_is_better and not known.get("lower_is_better"):
        raise ValueError(
            f"{given.model} was fitted to raise its outcome; fit it with --lower-is-better"
        )
    given.lower_is_better = known.get("lower_is_better", False)
    # Labels and weights belong with the columns that they were given with.
    names = EXPERIMENT_OPTIONS if given.treatment is None else ["outcome"]
    for name in names:
        if getattr(given, name) is None:
            setattr(given, name, known.get(name))
    return model


def _training_rows(
    model: "UpliftEstimator", features: "pd.DataFrame", notes: Notes
) -> Array | None:
    from .provenance import recognise

    if model._model.provenance is None:
        notes.note("this model was fitted in Python; make sure that it has not seen these rows")
        return None
    trained_on, share_here = recognise(model._model.provenance, features)
    if trained_on is None and share_here == 1:
        raise ValueError(
            "this file holds all of the model's training rows, reordered or among others, and they "
            "would flatter it; use the training file as it was, or rows that the model has not seen"
        )
    if trained_on is None and share_here > 0.05:
        notes.warn(
            f"about {share_here:.0%} of the model's training rows have twins here. If they are the "
            "same rows, the result is too good; use the training file as it was, or new rows"
        )
    return trained_on
