"""From an estimator's parameters and some rows to a model."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import itertools
import json
import tempfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_random_state

from .. import _inputs
from .._checks import Context, Finding, Findings, Names, quick_findings, refuse_restated
from .._data import Rows, Table
from .._models import NETWORKS, Model, Recipe, complete_options
from ..nn import layer_widths
from . import choices
from .batches import MIN_ROWS_PER_ARM, Batches, Source, joined, labels_in, read_batch
from .checkpoint import Checkpoint
from .core_ensemble import one_torch_thread
from .preparation import Folds, Prepared, prepare
from .ranks import ALONE, Ranks
from .trainer import Run
from .training import trained_model


def fitted_model(
    parameters: Any,
    experiment: tuple[Table, Rows] | Batches,
    validation: tuple[Any, ...] | None = None,
    checkpoint_path: str | PathLike[str] | None = None,
    ranks: Ranks = ALONE,
    *,
    findings: Sequence[Finding] | None = None,
    labels: tuple[Any, ...] | None = None,
) -> Model:
    """`parameters` is the estimator, of which only the constructor's arguments are read.

    `findings` are the caller's, if it has run the checks already. `labels` are those of batches
    that are read already, as `(Table, Rows)`.
    """
    options = ranks.gather(_changed(parameters))
    if any(other != options[0] for other in options):
        raise ValueError(f"the ranks' estimators differ ({options}); give all the same parameters")
    _inputs.require_choice("outcome", parameters.outcome, ("auto", "binary", "real"))
    device, checkpoint = ranks.each(lambda: checked_device(parameters.device)), None
    if (path := ranks.first(lambda: checkpoint_path)) is not None:
        checkpoint = Checkpoint(Path(path).expanduser(), ranks)
    seed = ranks.first(lambda: _seed(parameters.random_state, checkpoint))
    # Checks the parameters before any long pass over the rows.
    share_or_folds = _held_out(parameters, _recipe(parameters, 1, 1, seed))
    if isinstance(experiment, tuple):
        labels = experiment[1].labels
    else:
        labels = labels or labels_in(experiment, parameters.control, ranks)
    given = _validation_rows(validation, labels, ranks)
    if isinstance(experiment, tuple):
        source, (table, rows) = None, experiment
        rows.require_both_arms(MIN_ROWS_PER_ARM)
        n_rows, is_binary = len(rows.counted()), rows.is_binary
    else:
        source = Source(experiment, seed, ranks, labels)
        table, rows, n_rows, is_binary = source.table, source.rows, source.n_rows, source.is_binary
    recipe = _recipe(parameters, n_rows, len(table.names), seed, ranks.size, rows.n_arms - 1)
    rows.require_two_groups()
    refuse_restated(table, rows)
    if findings is None:
        findings = quick_findings(table, rows, Context(Names(), (), n_rows))
        for finding in findings:
            _inputs.warn(finding.message)
    outcome = _outcome(parameters.outcome, is_binary and (not given or given[1].is_binary))
    held_out = given or share_or_folds
    data = prepare(table, rows, held_out, seed, outcome=outcome, device=device)
    run = Run(parameters.progress, ranks, checkpoint)
    with contextlib.ExitStack() as stack:
        if source is not None:
            # A file with no name leaves nothing behind, even after kill -9.
            file = stack.enter_context(tempfile.TemporaryFile())
            data = source.sharded(
                data, file, held_out.n_folds if isinstance(held_out, Folds) else 0
            )
        return dataclasses.replace(
            _trained(parameters, data, recipe, run), findings=Findings(findings)
        )


def checked_device(device: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    # Torch raises any of these, depending on how it was built.
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"device is {device!r} ({reason}); use 'cpu'") from error


def _trained(parameters: Any, data: Prepared, recipe: Recipe, run: Run) -> Model:
    if recipe.architecture == "ensemble" and data.training.x.is_cpu:
        with one_torch_thread():
            return _with_choices(parameters, data, recipe, run)
    return _with_choices(parameters, data, recipe, run)


def _with_choices(parameters: Any, data: Prepared, recipe: Recipe, run: Run) -> Model:
    if _is_auto(parameters.bag_size):
        bag_size = choices.bag_size(data.training, recipe.settings.batch_size, recipe.n_treated)
        recipe = recipe.with_settings(bag_size=bag_size)
    if run.checkpoint:
        # What "auto" stands for may have changed, if the package was upgraded in between.
        facts = _changed(parameters), recipe.seed, run.ranks.gather(_digest_of_rows(data))
        fingerprint = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        recipe = Recipe.from_data(
            run.checkpoint.belongs_to(fingerprint, dataclasses.asdict(recipe))
        )
    fit = choices.fit_with_best_weight if _is_auto(parameters.mil_weight) else trained_model
    return fit(data, recipe, run)


def _changed(parameters: Any) -> dict[str, str]:
    """The parameters that shape the model and are not at their defaults."""
    as_text = functools.partial(json.dumps, default=str, sort_keys=True)
    return {
        name: text
        for name, argument in sorted(inspect.signature(type(parameters)).parameters.items())
        if name not in ("device", "progress", "random_state")
        and (text := as_text(getattr(parameters, name, None))) != as_text(argument.default)
    }


def _digest_of_rows(data: Prepared) -> str:
    digest = hashlib.sha256(data.outcome.encode())
    for rows in itertools.chain(data.parts, [data.validation]):  # type: ignore[arg-type]
        for column in rows:
            if column is not None:
                digest.update(column.cpu().contiguous().numpy().data)
    return digest.hexdigest()


def _recipe(
    parameters: Any, n_rows: int, n_columns: int, seed: int, n_ranks: int = 1, n_treated: int = 1
) -> Recipe:
    """Checks the parameters. An automatic bag size and weight wait for the encoded rows."""
    _inputs.require_choice("architecture", parameters.architecture, ("auto", *NETWORKS))
    _inputs.require_choice("bagging", parameters.bagging, ("sorted", "random"))
    architecture = "ensemble" if parameters.architecture == "auto" else parameters.architecture
    if parameters.architecture == "auto" and parameters.network_options:
        raise ValueError(
            "network_options is given, but what 'auto' stands for may change; name the "
            f"architecture too, such as {architecture!r}"
        )
    if parameters.mil_weight is None:
        raise TypeError("mil_weight is None; pass 0 for no bag loss, a weight, or 'auto'")
    batch_size = _inputs.whole_number("batch_size", parameters.batch_size)
    recipe = choices.recipe(architecture, n_rows, n_columns, batch_size * n_ranks, seed, n_treated)
    changes: dict[str, Any] = {"bagging": parameters.bagging, "batch_size": batch_size}
    for name in ("max_steps", "patience", "bag_size", "learning_rate", "mil_weight"):
        is_real = name in ("learning_rate", "mil_weight")
        check = _inputs.non_negative if is_real else _inputs.whole_number
        if not _is_auto(value := getattr(parameters, name)):
            changes[name] = check(name, value)
    if changes.get("learning_rate") == 0:
        raise ValueError("learning_rate is 0; use a number above 0, such as 1e-3")
    options = complete_options(architecture, parameters.network_options, recipe.network_options)
    widths = recipe.d_hidden if _is_auto(parameters.d_hidden) else layer_widths(parameters.d_hidden)
    recipe = dataclasses.replace(
        recipe, d_hidden=widths, network_options=options, n_treated=n_treated
    )
    return recipe.with_settings(**changes)


def _seed(random_state: Any, checkpoint: Checkpoint | None) -> int:
    if not isinstance(random_state, np.random.RandomState | None):
        return _inputs.whole_number("random_state", random_state, 0, 2**32 - 1)
    if checkpoint and checkpoint.recipe:
        return int(checkpoint.recipe["seed"])
    return int(check_random_state(random_state).randint(2**31 - 1))


def _held_out(parameters: Any, recipe: Recipe) -> Folds | float:
    _inputs.require_share("validation_fraction", parameters.validation_fraction)
    if recipe.architecture == "ensemble":
        return Folds(_inputs.whole_number("n_members", recipe.network_options["n_members"], 2))
    return float(parameters.validation_fraction)


def _outcome(asked: str, is_binary: bool) -> str:
    if asked == "binary" and not is_binary:
        raise ValueError("outcome is 'binary' but y holds more than 0 and 1; use outcome='real'")
    return "binary" if is_binary and asked != "real" else "real"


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


def _is_auto(value: object) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")
