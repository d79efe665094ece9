"""Optimiser steps in torch: for the paper's networks, and for any network on a GPU."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._inputs import Array
from ._batch import Batch
from ._captured import CapturedUpdates, CudaGraphs
from ._devices import own_generator
from ._fused_cuda import is_fused_cuda
from ._network import Network
from ._update import Update

if TYPE_CHECKING:
    from .._models import Settings
    from .._network import EncodedRows

_VALIDATION_CHUNK_ROWS = 8192


class _Resident(NamedTuple):
    """Rows on the device, and the host's array by which they are recognised."""

    x: Array
    batch: Batch


class TorchStepper:
    """The trainer's `Stepper` for a torch module, which it trains in place. It speaks NumPy.

    Args:
        tensors: Weights to begin from, in place of the module's.
    """

    def __init__(
        self,
        network: Network,
        settings: "Settings",
        *,
        tensors: Mapping[str, Array] | None = None,
        device: str = "cpu",
        n_ranks: int = 1,
    ) -> None:
        self._network = network.to(device, torch.float32)
        if tensors is not None:
            network.load_state_dict(_as_tensors(tensors))
        self._settings = settings
        self._averaged = copy.deepcopy(network) if settings.averaged_steps > 1 else network
        self._weights: list[Tensor] = list(network.parameters())
        self._averages: list[Tensor] = list(self._averaged.parameters())
        self._device = self._weights[0].device
        self._generator = own_generator() or torch.default_generator
        self._training: _Resident | None = None
        self._validation: _Resident | None = None

        captures = n_ranks == 1 and is_fused_cuda(self._weights[0])
        self._adam = torch.optim.Adam(
            self._weights, settings.learning_rate, fused=True, capturable=captures
        )
        self._update: Callable[[Batch, str], Tensor] = Update(
            network, settings, self._adam, n_ranks
        )
        if captures:
            self._update = CapturedUpdates(self._update, CudaGraphs(self._device))

    def run(self, part: "EncodedRows", batches: Sequence[Array], first_step: int) -> list[float]:
        self._training = self._resident(part, self._training)
        rows = self._training.batch
        # One copy to the device and one back, so that no step waits for the host.
        numbers = torch.from_numpy(np.concatenate(batches)).to(self._device)
        self._network.train()
        with torch.enable_grad():
            losses = [
                self._step(rows.take(batch), step)
                for step, batch in enumerate(numbers.split(list(map(len, batches))), first_step)
            ]
        return torch.stack(losses).tolist()

    def is_predicting(self, step: int) -> bool:
        return self._network.phase_at(step, self._settings.max_steps) == "predict"

    @torch.no_grad()
    def held_out(self, rows: "EncodedRows") -> Array:
        # An ensemble validates on its training rows, which are on the device already.
        self._validation = self._resident(rows, self._validation or self._training)
        batch = self._validation.batch
        self._averaged.eval()
        chunks = []
        for start in range(0, batch.n_rows, _VALIDATION_CHUNK_ROWS):
            chunk = slice(start, start + _VALIDATION_CHUNK_ROWS)
            fold = None if batch.fold is None else batch.fold[chunk]
            chunks.append(torch.column_stack(self._averaged.held_out(batch.x[chunk], fold)))
        return torch.cat(chunks).numpy(force=True)

    def averaged_tensors(self) -> dict[str, Array]:
        return _as_arrays(self._averaged.state_dict())

    def state(self) -> dict[str, Any]:
        moments = self._adam.state_dict()["state"]
        return {
            "weights": _as_arrays(self._network.state_dict()),
            "averaged": self.averaged_tensors(),
            "adam": {str(number): _as_arrays(saved) for number, saved in moments.items()},
        }

    def random_state(self) -> dict[str, Array]:
        states = {"cpu": self._generator.get_state()}
        if self._device.type == "cuda":
            states["cuda"] = torch.cuda.get_rng_state(self._device)
        return _as_arrays(states)

    def restore(self, state: Mapping[str, Any], random_state: Mapping[str, Array]) -> None:
        self._network.load_state_dict(_as_tensors(state["weights"]))
        self._averaged.load_state_dict(_as_tensors(state["averaged"]))
        moments = {int(number): _as_tensors(saved) for number, saved in state["adam"].items()}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})
        # A fit may have begun on another device, or in the core, which keeps no random state.
        generators = _as_tensors(random_state)
        if "cpu" in generators:
            self._generator.set_state(generators["cpu"])
        if "cuda" in generators and self._device.type == "cuda":
            torch.cuda.set_rng_state(generators["cuda"], self._device)

    def _step(self, batch: Batch, step: int) -> Tensor:
        settings = self._settings
        base_loss = self._update(batch, self._network.phase_at(step, settings.max_steps))
        with torch.no_grad():
            if pull := settings.sparsity * settings.learning_rate:
                for sparse in self._network.sparse_weights():
                    sparse.sub_(sparse.clamp(-pull, pull))
            if self._averaged is not self._network:
                pace = 1 / min(step + 1, settings.averaged_steps)
                torch._foreach_lerp_(self._averages, self._weights, pace)
        return base_loss

    def _resident(self, rows: "EncodedRows", known: _Resident | None) -> _Resident:
        if known is not None and known.x is rows.x:
            return known
        return _Resident(rows.x, Batch.of(rows, self._device))


def _as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def _as_tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    # Fused Adam needs each moment to lie in memory as its weight does.
    return {name: torch.from_numpy(array.copy("C")) for name, array in arrays.items()}
