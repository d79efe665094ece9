"""From an estimator's parameters and some rows to a model."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .. import _inputs
from .._blend import HeldOut, blended
from .._checks import Finding, Findings, Names, screened
from .._data import ALL_ROWS, Rows, Table
from .._inputs import Array
from .._models import (
    Model,
    Recipe,
    members_of,
    model_of,
    predictor_of,
    with_module,
)
from . import choices
from .batches import MIN_ROWS_PER_ARM, Batches, Source, joined, labels_in, read_batch
from .checkpoint import Checkpoint
from .core_stepper import held_out_of
from .losses import as_expected
from .parameters import (
    BLENDS,
    changed_options,
    checked_device,
    held_out_rows,
    is_auto,
    outcome_kind,
    recipe_of,
    seed_of,
    stored_parameters,
)
from .preparation import Prepared, prepare
from .ramps import ramp_knots
from .ranks import ALONE, Ranks
from .trainer import Run
from .training import Trained, calibrated, uncalibrated


def fitted_model(
    parameters: Any,
    experiment: tuple[Table, Rows] | Batches,
    validation: tuple[Any, ...] | None = None,
    checkpoint_path: str | PathLike[str] | None = None,
    ranks: Ranks = ALONE,
    *,
    findings: Sequence[Finding] | None = None,
    keep: Collection[str] = (),
    labels: tuple[Any, ...] | None = None,
) -> Model:
    """The model of a network fitted on rows in memory, or on batches by way of shards on disk.

    Args:
        parameters: The estimator, of which only the constructor's arguments are read.
        findings: The caller's, if it has run the checks already. Otherwise they spare `keep`.
        labels: Those of the arms, for batches that are read already, as `(Table, Rows)`.
    """
    run = _run_of(parameters, checkpoint_path, ranks)
    begun = run.checkpoint.recipe if run.checkpoint else None
    seed = ranks.first(lambda: seed_of(parameters.random_state, begun.seed if begun else None))
    # This checks the parameters before any long pass over the rows.
    held_out = held_out_rows(
        parameters, begun or recipe_of(parameters, seed, n_rows=1, n_columns=1)
    )
    is_blend = parameters.architecture in BLENDS and validation is None
    style = {"has_lookups": is_blend} | (run.checkpoint.encoding if run.checkpoint else {})

    if isinstance(experiment, tuple):
        source = None
        table, rows = experiment
        given = _validation_rows(validation, rows.labels, ranks)
        rows.require_both_arms(MIN_ROWS_PER_ARM)
        n_rows = len(rows.counted())
        is_binary = rows.is_binary
    else:
        labels = labels or labels_in(experiment, parameters.control, ranks)
        given = _validation_rows(validation, labels, ranks)
        source = Source(experiment, seed, ranks, labels, style)
        table, rows = source.table, source.rows
        n_rows = source.n_rows
        is_binary = source.is_binary

    rows.require_two_groups()
    if findings is None:
        table, rows, findings, _ = screened(table, rows, Names(), keep=keep, n_rows=n_rows)
        for finding in findings:
            _inputs.warn(finding.message)

    recipe = recipe_of(
        parameters,
        seed,
        n_rows=n_rows,
        n_columns=len(table.names),
        n_ranks=ranks.size,
        n_treated=rows.n_arms - 1,
    )
    outcome = outcome_kind(parameters.outcome, is_binary and (not given or given[1].is_binary))
    data = prepare(table, rows, given or held_out, seed, outcome=outcome, style=style)
    with contextlib.ExitStack() as stack:
        if source is not None:
            # A file with no name leaves nothing behind, even after kill -9.
            file = stack.enter_context(tempfile.TemporaryFile())
            data = source.sharded(data, file)
        network = trained_with_choices(parameters, data, recipe, run)
        is_sample = n_rows > data.training.n_rows
        if not network.calibration and (is_sample or not is_blend):
            network = calibrated(network, data, run)
    if is_blend:
        model = _blend(network, data, table, rows, run)
        return dataclasses.replace(model, findings=Findings(findings))
    return network.to_model(data, run.device, Findings(findings))


def model_for_task(
    parameters: Any,
    experiment: tuple[Table, Rows] | Batches,
    *,
    labels: tuple[Any, ...] | None = None,
    checkpoint: Path | None = None,
    distributed: bool = False,
) -> Model:
    """`fitted_model` of rows that are checked already, with the parameters for its file."""
    with Ranks.joined(distributed) as ranks:
        model = fitted_model(
            parameters, experiment, None, checkpoint, ranks, findings=(), labels=labels
        )
    stored = stored_parameters(parameters, model) | {"progress": None}
    if model.labels and len(model.arms) > 1:
        stored["control"] = model.labels[0]
    return dataclasses.replace(model, parameters=stored)


def _blend(network: Trained, data: Prepared, table: Table, rows: Rows, run: Run) -> Model:
    """Its other parts learn from the rows in memory. A calibration holds what all rows showed."""

    def fitted() -> Model:
        plain = network._replace(calibration=()).to_model(data, "cpu")
        return blended(
            plain, held_out_rows_of(network, data, table, rows), network.recipe.seed
        ).model

    if run.ranks.size > 1:
        model = model_of(run.ranks.first(lambda: predictor_of(fitted())))
    else:
        model = fitted()
    return model if run.device == "cpu" else with_module(model, run.device)[0]


def held_out_rows_of(
    network: Trained, data: Prepared, table: Table, rows: Rows, *, is_for_effects: bool = True
) -> HeldOut:
    members = members_of(network.tensors, network.recipe.network_options["effect_scale"])
    centre, spread = data.scaling

    def outcomes(raw: Array) -> Array:
        expected = as_expected(raw.reshape(data.training.n_rows, -1), data.is_binary)
        return np.roll(centre + spread * expected, 1, axis=1)

    numbers = ALL_ROWS if rows.weight is None else rows.counted()
    assert data.training.fold is not None
    held_out = outcomes(held_out_of(members, data.training))
    return HeldOut(
        table=table,
        numbers=numbers,
        rows=rows.take(numbers),
        x=data.training.x,
        fold=data.training.fold,
        outcomes=held_out,
        final=outcomes(members.mean(data.training.x)) if is_for_effects else held_out,
        averages=[spread * of_arm.average for of_arm in network.calibration] or None,
    )


def _run_of(parameters: Any, checkpoint_path: str | PathLike[str] | None, ranks: Ranks) -> Run:
    """How the fit is carried out, once the ranks are seen to agree."""
    options = ranks.gather(changed_options(parameters))
    if any(other != options[0] for other in options):
        raise ValueError(f"the ranks' estimators differ ({options}); give all the same parameters")
    _inputs.require_choice("outcome", parameters.outcome, ("auto", "binary", "real"))
    device = ranks.each(lambda: checked_device(parameters.device))
    path = ranks.first(lambda: checkpoint_path)
    checkpoint = None if path is None else Checkpoint(Path(path).expanduser(), ranks)
    return Run(parameters.progress, ranks, checkpoint, device)


def trained_with_choices(parameters: Any, data: Prepared, recipe: Recipe, run: Run) -> Trained:
    """The trained network, with the choices made that wait for the encoded rows."""
    if is_auto(parameters.bag_size):
        bag_size = choices.bag_size(data.training, recipe.settings.batch_size, recipe.n_treated)
        recipe = recipe.with_settings(bag_size=bag_size)
    if recipe.architecture == "ensemble":
        knots = ramp_knots(data.training.x, recipe.network_options["n_ramps"], recipe.seed)
        recipe = dataclasses.replace(recipe, knots=knots)
    if run.checkpoint:
        recipe = run.checkpoint.claim(changed_options(parameters), data, recipe)
    if is_auto(parameters.mil_weight) and parameters.architecture in BLENDS:
        recipe = recipe.with_settings(mil_weight=0.0)
    elif is_auto(parameters.mil_weight):
        return choices.trained_with_best_weight(data, recipe, run)
    return uncalibrated(data, recipe, run)


def _validation_rows(
    validation: tuple[Any, ...] | None, labels: Sequence[Any] | None, ranks: Ranks
) -> tuple[Table, Rows] | None:
    """Those of all ranks together."""

    def of_this_rank() -> tuple[Table, Rows] | None:
        if validation is None:
            return None
        table, rows = read_batch(validation, labels)
        return table.take(np.arange(table.n_rows)) if ranks.size > 1 else table, rows

    with _inputs.located("in validation"):
        if not (parts := list(filter(None, ranks.gather(ranks.each(of_this_rank))))):
            return None
        table, rows = joined(parts) if ranks.size > 1 else parts[0]
        rows.require_both_arms(MIN_ROWS_PER_ARM)
        return table, rows
