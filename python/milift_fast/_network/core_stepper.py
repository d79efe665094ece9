"""Optimiser steps of the ensemble on a CPU: the core's kernels, called on NumPy arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array
from .._models import Recipe, ensemble_kernel
from .encoded_rows import EncodedRows
from .losses import bagged_slopes
from .randomness import Use, generator
from .ranks import ALONE, Ranks


class CoreStepper:
    """A `Stepper` that begins from these tensors. Ranks take the mean of their gradients."""

    def __init__(
        self, tensors: Mapping[str, Array], recipe: Recipe, is_binary: bool, ranks: Ranks = ALONE
    ) -> None:
        self._recipe = recipe
        self._is_binary = is_binary
        self._ranks = ranks
        self._names = _parameter_names(len(recipe.d_hidden))
        pull = recipe.settings.sparsity * recipe.settings.learning_rate
        self._pulls = [pull if _is_first_layer(name) else 0.0 for name in self._names]
        self.restore({"weights": tensors, "averaged": tensors, "adam": {}}, {})

    def run(self, part: EncodedRows, batches: Sequence[Array], first_step: int) -> list[float]:
        return [self._step(part, batch, step) for step, batch in enumerate(batches, first_step)]

    def is_predicting(self, step: int) -> bool:
        return True

    def held_out(self, rows: EncodedRows) -> Array:
        return held_out_of(self._kernel.members(self._averages), rows)

    def gradients(self, part: EncodedRows, batch: Array, step: int) -> tuple[float, list[Array]]:
        """A batch's base loss, and each parameter's flat gradient of the whole loss."""
        settings = self._recipe.settings
        if settings.mil_weight:
            return self._with_bag_loss(part.take(batch), step)
        # One pass, which neither copies the rows nor visits a member's own fold.
        columns = part.x, part.y, part.treatment, part.weight, part.fold
        loss, gradients = self._kernel.loss(self._weights, columns, batch, self._is_binary)
        if settings.base_weight != 1:
            for gradient in gradients:
                gradient *= settings.base_weight
        return loss, gradients

    def averaged_tensors(self) -> dict[str, Array]:
        return self._buffers | self._named(self._averages)

    def state(self) -> dict[str, Any]:
        means = self._named(self._means)
        squares = self._named(self._squares)
        step = np.array(self._n_adam_steps, np.float32)
        return {
            "weights": self._buffers | self._named(self._weights),
            "averaged": self.averaged_tensors(),
            "adam": {
                str(number): {"exp_avg": means[name], "exp_avg_sq": squares[name], "step": step}
                for number, name in enumerate(self._names)
            },
        }

    def random_state(self) -> dict[str, Array]:
        return {}

    def restore(self, state: Mapping[str, Any], random_state: Mapping[str, Array]) -> None:
        tensors = state["weights"]
        self._buffers = {name: tensors[name] for name in tensors if name not in self._names}
        self._kernel = ensemble_kernel(tensors, self._recipe.network_options["effect_scale"])
        self._weights = [_relaid(name, tensors[name]) for name in self._names]
        self._averages = [_relaid(name, state["averaged"][name]) for name in self._names]
        self._means = [np.zeros_like(weight) for weight in self._weights]
        self._squares = [np.zeros_like(weight) for weight in self._weights]
        self._n_adam_steps = 0
        for key, moments in state["adam"].items():
            number = int(key)
            self._means[number] = _relaid(self._names[number], moments["exp_avg"])
            self._squares[number] = _relaid(self._names[number], moments["exp_avg_sq"])
            self._n_adam_steps = int(moments["step"])

    def _step(self, part: EncodedRows, batch: Array, step: int) -> float:
        settings = self._recipe.settings
        loss, gradients = self.gradients(part, batch, step)
        self._n_adam_steps += 1
        pace = 1 / min(step + 1, settings.averaged_steps)
        states = zip(self._weights, self._means, self._squares, self._averages, strict=True)
        _core.adam_step(
            list(map(list, states)),
            self._ranks.mean(gradients),
            self._pulls,
            (settings.learning_rate, self._n_adam_steps, pace),
        )
        return loss

    def _with_bag_loss(self, batch: EncodedRows, step: int) -> tuple[float, list[Array]]:
        """Two passes, since bags need every prediction before any gradient."""
        recipe = self._recipe
        flat = self._kernel.members(self._weights).each(batch.x)
        raw = flat.reshape(-1, batch.n_rows, recipe.n_treated + 1).transpose(2, 0, 1).copy()
        random = None
        if recipe.settings.bagging == "random":
            random = generator(recipe.seed, Use.RANDOM_BAGS, step)
        loss, slopes = bagged_slopes(raw, batch, recipe.settings, self._is_binary, random)
        return loss, self._kernel.backward(self._weights, batch.x, np.ascontiguousarray(slopes))

    def _named(self, parameters: list[Array]) -> dict[str, Array]:
        pairs = zip(self._names, parameters, strict=True)
        return {name: _relaid(name, parameter) for name, parameter in pairs}


def held_out_of(members: _core.Members, rows: EncodedRows) -> Array:
    """Raw predictions of the member that holds each row out, or of all if rows have no folds."""
    raw = members.mean(rows.x) if rows.fold is None else members.held_out(rows.x, rows.fold)
    return raw.reshape(rows.n_rows, -1)


def _parameter_names(n_layers: int) -> list[str]:
    """In the order of the core's arguments, which is that of the torch module's `parameters()`."""
    layers = [f"{kind}.{layer}" for kind in ("weights", "biases") for layer in range(n_layers)]
    of_tower = ["first", "level", *layers]
    return [f"{tower}.{name}" for tower in ("baseline", "effect") for name in of_tower]


def _is_first_layer(name: str) -> bool:
    return name.endswith(".first")


def _relaid(name: str, parameter: Array) -> Array:
    """A copy in the other layout. The core keeps a first layer by ramp, and torch by unit."""
    return (parameter.mT if _is_first_layer(name) else parameter).copy("C")
