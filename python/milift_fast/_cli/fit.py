"""`milift fit`."""

import dataclasses

import click
import numpy as np

from .._checks import predictability_of_arm
from .._report.assessment import Outcomes
from .._splits import stratified_split
from ..metrics._source import MIN_RESPONDERS
from . import provenance
from .evaluate import present
from .experiment import EXPERIMENT_OPTIONS, read_experiment
from .features import training_features
from .files import Notes, open_table, require_no_table, require_safe_outputs
from .options import Options

_MIN_ROWS_PER_ARM = 20


def run(given: Options) -> None:
    require_safe_outputs([given.out, given.report], [given.file])
    require_no_table(given.out, given.report)
    notes = Notes()
    table = open_table(given.file, given, notes)
    experiment = read_experiment(table, given, notes)
    rows, outcomes, _, outcome = experiment
    _check_arms(outcomes, outcome, notes)
    sides = [(outcomes.recorded != 0, (f"have {outcome!r} 0", f"have {outcome!r} other than 0"))]
    if not given.propensity:
        sides.append((outcomes.treatment == 1, ("are in the control arm", "are treated")))
    roles = outcome, given.treatment, given.propensity, given.weight
    features = training_features(table, given, roles, rows, sides, notes)
    X = features.iloc[rows]
    with notes.catching_warnings():
        if not given.propensity and (auc := predictability_of_arm(X, *outcomes[1:3])):
            notes.warn(
                f"the features predict {table.find(given.treatment)!r} (AUC {auc:.2f}, where "
                "chance gives 0.50), so the randomisation looks broken and effects may be biased. "
                "If the chance of treatment differed by design, name its column in --propensity"
            )
        from .._estimator import UpliftEstimator  # only now, so that the checks answer quickly

        training, held_out = stratified_split(
            outcomes.recorded, outcomes.treatment, given.holdout, given.seed
        )
        tuning = {name: getattr(given, name) for name in ("mil_weight", "bag_size", "max_steps")}
        model = UpliftEstimator(given.architecture, random_state=given.seed)
        model.set_params(**{name: value for name, value in tuning.items() if value is not None})
        seen = outcomes.take(training)
        model.fit(X.iloc[training], seen.y, seen.treatment, **seen.weighting)

    columns = {name: getattr(given, name) for name in (*EXPERIMENT_OPTIONS, "lower_is_better")}
    record = provenance.record(features, rows[training]) | {"options": columns}
    model._adopt(dataclasses.replace(model._model, provenance=record)).save(given.out)
    click.echo(f"Fitted on {len(training):,} rows and {X.shape[1]} features; saved as {given.out}.")
    notes.append(
        "Columns were checked for identifiers and leaks, and the arms for their sizes and, "
        "unless a propensity was given, their balance."
    )
    scope = f"Scored on the {len(held_out):,} held-out rows of {given.file.name}."
    present(experiment, held_out, {}, (model, X), scope, notes, given)


def _check_arms(outcomes: Outcomes, outcome: str, notes: Notes) -> None:
    for arm, name in ((1, "treated"), (0, "control")):
        own = outcomes.recorded[outcomes.treatment == arm]
        if len(own) < _MIN_ROWS_PER_ARM:
            raise ValueError(
                f"the {name} arm has {len(own)} rows, too few to fit and judge a model; it needs "
                f"at least {_MIN_ROWS_PER_ARM}, and usually thousands"
            )
        if (count := np.count_nonzero(own)) < 3 * MIN_RESPONDERS:
            notes.warn(
                f"only {count} rows of the {name} arm have {outcome!r} other than 0, so there is "
                "little to learn from; use more rows, or a commoner outcome"
            )
