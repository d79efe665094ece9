"""Adam, followed by a pull of sparse weights towards 0, and a moving average of all weights."""

import torch
from torch import Tensor

from .. import _core
from .._inputs import Array
from .._models import Settings
from ..nn import Network
from .checkpoint import State


class TorchAdam:
    def __init__(
        self, network: Network, averaged: Network, settings: Settings, captures: bool
    ) -> None:
        self._network, self._averaged, self._settings = network, averaged, settings
        self._weights, self._averages = list(network.parameters()), list(averaged.parameters())
        rate = settings.learning_rate
        self._adam = torch.optim.Adam(self._weights, rate, fused=True, capturable=captures)

    def step(self) -> None:
        """The part that a CUDA graph can hold."""
        self._adam.step()

    @torch.no_grad()
    def finish_step(self, pace: float) -> None:
        if pull := self._settings.sparsity * self._settings.learning_rate:
            for sparse in self._network._sparse_weights():
                sparse.sub_(sparse.clamp(-pull, pull))
        if self._averaged is not self._network:
            torch._foreach_lerp_(self._averages, self._weights, pace)  # type: ignore[arg-type]

    def moments(self) -> dict[int, State]:
        return self._adam.state_dict()["state"]  # type: ignore[no-any-return]

    def restore(self, moments: dict[int, State]) -> None:
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})


class CoreAdam:
    """The same in one pass of the core, with the same saved state."""

    def __init__(self, network: Network, averaged: Network, settings: Settings) -> None:
        self._weights, self._rate, self._n_steps = (
            list(network.parameters()),
            settings.learning_rate,
            0,
        )
        names = "exp_avg", "exp_avg_sq"
        self._moments = [{name: torch.zeros_like(w) for name in names} for w in self._weights]
        averages = (w.clone() if averaged is network else w for w in averaged.parameters())
        self._states = [
            list(map(_memory, (weight, *moments.values(), average)))
            for weight, moments, average in zip(self._weights, self._moments, averages, strict=True)
        ]
        sparse, pull = set(network._sparse_weights()), settings.sparsity * self._rate
        self._pulls = [pull * (weight in sparse) for weight in self._weights]

    def step(self) -> None:
        self._n_steps += 1

    def finish_step(self, pace: float) -> None:
        # Autograd gives each gradient the strides of its parameter.
        gradients = [weight.grad.numpy().ravel("K") for weight in self._weights]  # type: ignore[union-attr]
        _core.adam_step(self._states, gradients, self._pulls, (self._rate, self._n_steps, pace))

    def moments(self) -> dict[int, State]:
        step = {"step": torch.tensor(float(self._n_steps))}
        return {at: moments | step for at, moments in enumerate(self._moments)}

    def restore(self, moments: dict[int, State]) -> None:
        for at, saved in moments.items():
            self._n_steps = int(saved["step"])
            for name, moment in self._moments[at].items():
                moment.copy_(saved[name])


def _memory(tensor: Tensor) -> Array:
    return tensor.detach().numpy().ravel("K")
