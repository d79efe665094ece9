"""From prepared rows and a recipe to a model: a new network, trained and calibrated."""

import contextlib
import copy
import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._checks import Findings
from .._inputs import Array, warn
from .._models import Calibration, History, Model, Recipe, members_of, network_model
from .calibration import Evidence, learn_calibration
from .core_stepper import CoreStepper, held_out_of
from .encoded_rows import EncodedRows
from .initialisation import initial_tensors
from .losses import as_expected, as_raw
from .preparation import Prepared
from .stepper import Stepper
from .trainer import PLAIN_RUN, Run, train
from .validation import factual_loss


class Trained(NamedTuple):
    """A network at the end of a training run."""

    recipe: Recipe
    tensors: dict[str, Array]  # named as in the torch module's `state_dict`
    history: History
    calibration: tuple[Calibration, ...] = ()

    def to_model(self, data: Prepared, device: str, findings: Findings | None = None) -> Model:
        auucs = [auuc * data.scaling.spread for auuc in self.history.validation_auuc]
        return network_model(
            recipe=self.recipe,
            encoder=data.encoder,
            scaling=data.scaling,
            outcome=data.outcome,
            tensors=self.tensors,
            history=dataclasses.replace(self.history, validation_auuc=auucs),
            calibration=self.calibration,
            labels=data.labels,
            findings=findings,
            device=device,
        )


def trained_model(data: Prepared, recipe: Recipe) -> Model:
    """The model of one training run on the CPU, with exactly this recipe."""
    return trained(data, recipe).to_model(data, "cpu")


def trained(data: Prepared, recipe: Recipe, run: Run = PLAIN_RUN) -> Trained:
    """A new network, trained and calibrated."""
    return calibrated(uncalibrated(data, recipe, run), data, run)


def uncalibrated(data: Prepared, recipe: Recipe, run: Run) -> Trained:
    start = None
    if recipe.architecture == "ensemble":
        start = run.ranks.first(lambda: initial_tensors(data.training, recipe, data.is_binary))
    with _stepper(start, data, recipe, run) as stepper:
        tensors, history = train(stepper, data, recipe, run)
    _warn_if_diverged(data, recipe, min(history.validation_loss))
    return Trained(recipe, tensors, history)


def continued(network: Trained, data: Prepared, run: Run, n_steps: int, **changes: Any) -> Trained:
    """A copy that has taken some more steps under other settings. It is not calibrated."""
    recipe = network.recipe.with_settings(**changes)
    # Past the last step there is only the phase that predicts, and the average moves at its pace.
    first_step = recipe.settings.max_steps
    last_step = first_step + n_steps
    extension = dataclasses.replace(recipe, seed=recipe.seed + 1).with_settings(
        max_steps=last_step, steps_per_check=last_step
    )
    with _stepper(network.tensors, data, extension, run) as stepper:
        tensors, added = train(stepper, data, extension, run, first_step)
    history = copy.deepcopy(network.history)
    history.best_step = history.step[-1] + n_steps
    history.step.append(history.best_step)
    history.training_loss += added.training_loss
    history.validation_loss += added.validation_loss
    history.validation_auuc += added.validation_auuc
    return Trained(recipe, tensors, history)


def held_out_outcomes(network: Trained, data: Prepared, device: str) -> Array:
    """The validation rows' expected outcomes, shaped (row, arm) with the control last."""
    with _stepper(network.tensors, data, network.recipe, Run(device=device)) as stepper:
        return as_expected(stepper.held_out(data.validation), data.is_binary)


def calibrated(network: Trained, data: Prepared, run: Run) -> Trained:
    """An ensemble with the calibration that its held-out rows call for. Others get none."""
    if network.recipe.architecture != "ensemble":
        return network
    members = members_of(network.tensors, network.recipe.network_options["effect_scale"])

    def evidence(rows: EncodedRows, groups: Array | None = None) -> list[Evidence]:
        held_out = as_expected(held_out_of(members, rows), data.is_binary)
        final = as_expected(members.mean(rows.x).reshape(held_out.shape), data.is_binary)
        return Evidence.of(rows, held_out=held_out, final=final, groups=groups)

    by_rank = run.ranks.gather([evidence(part) for part in data.parts])
    by_part = [of_part for of_rank in by_rank for of_part in of_rank]
    level = spread = [Evidence.pooled(of_arm) for of_arm in zip(*by_part, strict=True)]
    if data.validation is not data.training or data.groups is not None:
        # A few validation rows can judge the spread, but would make the average noisy.
        spread = run.ranks.first(lambda: evidence(data.validation, data.groups))
    return network._replace(calibration=tuple(map(learn_calibration, level, spread)))


@contextlib.contextmanager
def _stepper(
    tensors: dict[str, Array] | None, data: Prepared, recipe: Recipe, run: Run
) -> Iterator[Stepper]:
    """A stepper that begins from these tensors, or else from those that torch draws."""
    if tensors is not None and recipe.architecture == "ensemble" and run.device == "cpu":
        yield CoreStepper(tensors, recipe, data.is_binary, run.ranks)
        return
    from .. import nn

    with nn.seeded(recipe.seed, run.device):
        network = recipe.build(data.encoder.width, data.outcome)
        if tensors is None:
            network.start_at(_levels(data, recipe).tolist())
        yield nn.TorchStepper(
            network, recipe.settings, tensors=tensors, device=run.device, n_ranks=run.ranks.size
        )


def _levels(data: Prepared, recipe: Recipe) -> Array:
    """The raw predictions of a model that knows only each arm's mean outcome."""
    return as_raw(data.training.arm_means(recipe.n_treated), data.is_binary)


def _warn_if_diverged(data: Prepared, recipe: Recipe, best_loss: float) -> None:
    rows = data.validation
    levels = _levels(data, recipe).astype(np.float32)
    raw = np.broadcast_to(levels, (rows.n_rows, len(levels)))
    constant_loss = factual_loss(raw, rows, data.is_binary)
    if best_loss > 1.25 * constant_loss + 0.01:
        warn(
            f"the fit predicts outcomes worse than each arm's mean does (validation loss "
            f"{best_loss:.3g} against {constant_loss:.3g}); lower learning_rate or mil_weight",
            UserWarning,
        )
