"""A fitted network, with all that it needs to score a raw table."""

import dataclasses
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .. import nn
from .._encoding import Encoder, Table
from .._inputs import Array, warn
from .._training.trainer import History, Settings, as_outcomes, raw_predictions, seeded, train
from ..nn._network import Network, Outcome
from .preparation import Prepared, Scaling

NETWORKS: dict[str, type[Network]] = {
    "tm": nn.TM,
    "ddr": nn.DDR,
    "sdr": nn.SDR,
    "tarnet": nn.TARNet,
    "cfr": nn.CFR,
    "ganite": nn.GANITE,
}

_PREDICTION_CELLS = 2**22


@dataclass(frozen=True)
class Recipe:
    """Every choice that goes into a fit, with nothing left on `"auto"`."""

    architecture: str
    d_hidden: tuple[int, ...]
    network_options: dict[str, Any]
    settings: Settings
    seed: int

    def build(self, d_in: int, outcome: Outcome) -> Network:
        options = self.network_options
        return NETWORKS[self.architecture](d_in, d_hidden=self.d_hidden, outcome=outcome, **options)


def complete_options(architecture: str, options: dict[str, Any] | None) -> dict[str, Any]:
    """The options with the network's defaults filled in, so that a saved model outlives those."""
    parameters = inspect.signature(NETWORKS[architecture]).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    del defaults["d_in"], defaults["d_hidden"], defaults["outcome"]
    if options is not None and not isinstance(options, dict):
        raise TypeError(f"network_options is {options!r}; pass a dict, or None")
    if unknown := (options or {}).keys() - defaults.keys():
        raise ValueError(
            f"network_options has {unknown.pop()!r}, which {architecture!r} does not take; "
            f"use {' or '.join(map(repr, defaults)) or 'None'}"
        )
    return defaults | (options or {})


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    encoder: Encoder
    scaling: Scaling
    network: Network
    history: History

    @classmethod
    def fit(cls, data: Prepared, recipe: Recipe, *, progress: bool | None = None) -> "Model":
        device = data.training.x.device
        with seeded(recipe.seed, device):
            network = recipe.build(data.encoder.width, data.outcome).to(device, torch.float32)
            network._start_at(data.training.arm_means())
            history = train(
                network, data.training, data.validation, recipe.settings, progress=progress
            )
        _warn_if_diverged(network, data, min(history.validation_loss))
        in_outcome_units = [auuc * data.scaling.spread for auuc in history.validation_auuc]
        history = dataclasses.replace(history, validation_auuc=in_outcome_units)
        return cls(recipe, data.encoder, data.scaling, network, history)

    def outcomes(self, table: Table) -> tuple[Array, Array]:
        """Each row's expected outcome if treated, and if not. Rows are encoded in batches."""
        step = max(_PREDICTION_CELLS // self.encoder.width, 1)
        outcomes = np.empty((2, table.n_rows))
        for start in range(0, max(table.n_rows, 1), step):
            rows = slice(start, start + step)
            outcomes[:, rows] = self.outcomes_of_encoded(self.encoder.encode(table, rows))
        return outcomes[0], outcomes[1]

    def outcomes_of_encoded(self, x: Array) -> Array:  # (2, n)
        inputs = torch.from_numpy(x).to(next(self.network.parameters()).device)
        scaled = torch.stack(as_outcomes(self.network, raw_predictions(self.network, inputs)))
        return (scaled * self.scaling.spread + self.scaling.centre).numpy()


def _warn_if_diverged(network: Network, data: Prepared, best_loss: float) -> None:
    _, y, treatment, weight, *_ = data.validation
    treated, control = network._level(data.training.arm_means())[:, None].expand(2, len(y))
    constant_loss = float(network._factual_loss((treated, control), y, treatment, weight))
    if best_loss > 1.25 * constant_loss + 0.01:
        warn(
            f"the fit predicts outcomes worse than each arm's mean does (validation loss "
            f"{best_loss:.3g} against {constant_loss:.3g}); lower learning_rate or mil_weight"
        )
