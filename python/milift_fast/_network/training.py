"""From prepared rows and a recipe to a model: a new network, trained and calibrated."""

import copy
import dataclasses
from typing import Any

import torch

from .._inputs import warn, whole_number
from .._models import Model, Recipe
from ..nn import Network, ramp_knots, treated_and_control
from .calibration import Evidence, learn_calibration
from .preparation import Prepared
from .trainer import PLAIN_RUN, Run, seeded, train


def trained_model(data: Prepared, recipe: Recipe, run: Run = PLAIN_RUN) -> Model:
    device = data.training.x.device
    with seeded(recipe.seed, device):
        if recipe.architecture == "ensemble":
            n_ramps = whole_number("n_ramps", recipe.network_options["n_ramps"])
            recipe = dataclasses.replace(recipe, knots=ramp_knots(data.training.x, n_ramps))
        network = recipe.build(data.encoder.width, data.outcome).to(device, torch.float32)
        network._start_from(data.training)
        history = train(network, data.parts, data.validation, recipe.settings, run)
    _warn_if_diverged(network, data, min(history.validation_loss))
    history.validation_auuc = [auuc * data.scaling.spread for auuc in history.validation_auuc]
    model = Model(
        recipe, data.encoder, data.scaling, data.outcome, network, history, labels=data.labels
    )
    return calibrated(model, data, run)


def continued_model(model: Model, data: Prepared, run: Run, n_steps: int, **changes: Any) -> Model:
    """A copy that has taken some more steps under other settings. It is not calibrated anew."""
    network, recipe = copy.deepcopy(model.network), model.recipe.with_settings(**changes)
    # Past the last step there is only the phase that predicts, and the average moves at its pace.
    first = recipe.settings.max_steps
    settings = dataclasses.replace(
        recipe.settings, max_steps=first + n_steps, steps_per_check=first + n_steps
    )
    with seeded(recipe.seed + 1, data.training.x.device):
        added = train(network, data.parts, data.validation, settings, run, first)
    history = copy.deepcopy(model.history)
    history.best_step = history.step[-1] + n_steps
    history.step.append(history.best_step)
    history.training_loss += added.training_loss
    history.validation_loss += added.validation_loss
    history.validation_auuc.append(added.validation_auuc[0] * data.scaling.spread)
    return dataclasses.replace(model, recipe=recipe, network=network, history=history)


def calibrated(model: Model, data: Prepared, run: Run) -> Model:
    if model.recipe.architecture != "ensemble":
        return model
    network = model.network
    parts = [Evidence.of(network, data.parts[at]) for at in range(len(data.parts))]
    every = [part for each in run.ranks.gather(parts) for part in each]
    level = spread = [Evidence.pooled(of_arm) for of_arm in zip(*every, strict=True)]
    if data.validation is not data.training or data.groups is not None:
        # A few validation rows can judge the spread, but would make the average noisy.
        spread = run.ranks.first(lambda: Evidence.of(network, data.validation, data.groups))
    return dataclasses.replace(model, calibration=tuple(map(learn_calibration, level, spread)))


def _warn_if_diverged(network: Network, data: Prepared, best_loss: float) -> None:
    rows = data.validation
    levels = network._level(data.training.arm_means(network._n_treated)).expand(rows.n_rows, -1)
    constant = float(
        network._factual_loss(treated_and_control(levels), rows.y, rows.treatment, rows.weight)
    )
    if best_loss > 1.25 * constant + 0.01:
        warn(
            f"the fit predicts outcomes worse than each arm's mean does (validation loss "
            f"{best_loss:.3g} against {constant:.3g}); lower learning_rate or mil_weight",
            UserWarning,
        )
