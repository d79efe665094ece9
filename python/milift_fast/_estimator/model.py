"""A fitted network, with all that it needs to score a raw table."""

import dataclasses
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .. import nn
from .._encoding import Encoder, Table
from .._inputs import Array, warn, whole_number
from .._training.predictions import as_outcomes, held_out_predictions, raw_predictions
from .._training.settings import History, Settings
from .._training.trainer import PLAIN_RUN, Run, seeded, train
from ..nn._batch import Batch
from ..nn._ensemble import Ensemble
from ..nn._network import Network, Outcome, weighted_mean
from ..nn._ramps import ramp_knots
from .calibration import Calibration, Evidence, HeldOut
from .preparation import Prepared
from .sample import Scaling

NETWORKS: dict[str, type[Network]] = {
    "tm": nn.TM,
    "ddr": nn.DDR,
    "sdr": nn.SDR,
    "tarnet": nn.TARNet,
    "cfr": nn.CFR,
    "ganite": nn.GANITE,
    "ensemble": Ensemble,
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
    knots: list[list[float]] | None = None  # the ensemble's, once they are learnt

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Recipe":
        widths, settings = tuple(data["d_hidden"]), Settings(**data["settings"])
        return dataclasses.replace(cls(**data), d_hidden=widths, settings=settings)

    def with_settings(self, **changes: Any) -> "Recipe":
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, **changes))

    def build(self, d_in: int, outcome: Outcome) -> Network:
        options = self.network_options | ({"knots": self.knots} if self.knots else {})
        return NETWORKS[self.architecture](d_in, d_hidden=self.d_hidden, outcome=outcome, **options)


def complete_options(
    architecture: str, options: dict[str, Any] | None, preferred: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The options with the network's defaults filled in, so that a saved model outlives those."""
    parameters = inspect.signature(NETWORKS[architecture]).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    for name in ("d_in", "d_hidden", "outcome", "knots"):
        defaults.pop(name, None)
    if options is not None and not isinstance(options, dict):
        raise TypeError(f"network_options is {options!r}; pass a dict, or None")
    if unknown := (options or {}).keys() - defaults.keys():
        raise ValueError(
            f"network_options has {unknown.pop()!r}, which {architecture!r} does not take; "
            f"use {' or '.join(map(repr, defaults)) or 'None'}"
        )
    return defaults | (preferred or {}) | (options or {})


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    encoder: Encoder
    scaling: Scaling
    network: Network
    history: History
    calibration: Calibration | None = None
    provenance: dict[str, Any] | None = None  # what `milift fit` knows of the training file

    @classmethod
    def fit(cls, data: Prepared, recipe: Recipe, run: Run = PLAIN_RUN) -> "Model":
        device = data.training.x.device
        with seeded(recipe.seed, device):
            if recipe.architecture == "ensemble":
                n_ramps = whole_number("n_ramps", recipe.network_options["n_ramps"])
                recipe = dataclasses.replace(recipe, knots=ramp_knots(data.training.x, n_ramps))
            network = recipe.build(data.encoder.width, data.outcome).to(device, torch.float32)
            network._start_from(data.training)
            history = train(network, data.parts, data.validation, recipe.settings, run)
        _warn_if_diverged(network, data, min(history.validation_loss))
        in_outcome_units = [auuc * data.scaling.spread for auuc in history.validation_auuc]
        history = dataclasses.replace(history, validation_auuc=in_outcome_units)
        model = cls(recipe, data.encoder, data.scaling, network, history)
        if recipe.architecture != "ensemble":
            return model
        own = [model._evidence(data.parts[at]) for at in range(len(data.parts))]
        level = spread = Evidence.pooled([part for each in run.ranks.gather(own) for part in each])
        if data.validation is not data.training:
            # A few validation rows can judge the spread, but would make the average noisy.
            spread = run.ranks.first(lambda: model._evidence(data.validation))
        return dataclasses.replace(model, calibration=Calibration.learn(level, spread))

    @property
    def slope(self) -> float:
        return self.calibration.slope if self.calibration else 1.0

    @property
    def lower_is_better(self) -> bool:
        """Whether `milift fit` turned the outcome round. The model knows only the turned one."""
        return bool((self.provenance or {}).get("options", {}).get("lower_is_better"))

    def turned(self, outcome: Array) -> Array:
        """An outcome as the model knows it, or back again."""
        if not self.lower_is_better:
            return outcome
        return (1.0 if self.network.outcome == "binary" else 0.0) - outcome

    def uplift(self, table: Table) -> Array:
        treated, control = self.outcomes(table)
        return treated - control

    def _evidence(self, rows: Batch) -> Evidence:
        return Evidence.of(self.held_out(rows), np.subtract(*self._network_outcomes(rows.x)))

    def held_out(self, rows: Batch) -> HeldOut:
        outcomes = as_outcomes(self.network, held_out_predictions(self.network, rows))
        weight = torch.ones_like(rows.y) if rows.weight is None else rows.weight
        chance = (
            weighted_mean(rows.treatment, weight) if rows.propensity is None else rows.propensity
        )
        columns = *outcomes, rows.y, rows.treatment, weight, chance
        fold = np.zeros(rows.n_rows, int) if rows.fold is None else rows.fold.cpu().numpy()
        return HeldOut._make([*(column.cpu().double().numpy() for column in columns), fold])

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
        scaled = self._network_outcomes(inputs)
        if self.calibration:
            scaled = self.calibration.apply(*scaled, binary=self.network.outcome == "binary")
        return np.asarray(np.stack(scaled) * self.scaling.spread + self.scaling.centre)

    def _network_outcomes(self, x: torch.Tensor) -> tuple[Array, Array]:
        treated, control = as_outcomes(self.network, raw_predictions(self.network, x))
        return treated.numpy(), control.numpy()


def _warn_if_diverged(network: Network, data: Prepared, best_loss: float) -> None:
    _, y, treatment, weight, *_ = data.validation
    treated, control = network._level(data.training.arm_means())[:, None].expand(2, len(y))
    constant_loss = float(network._factual_loss((treated, control), y, treatment, weight))
    if best_loss > 1.25 * constant_loss + 0.01:
        warn(
            f"the fit predicts outcomes worse than each arm's mean does (validation loss "
            f"{best_loss:.3g} against {constant_loss:.3g}); lower learning_rate or mil_weight"
        )
