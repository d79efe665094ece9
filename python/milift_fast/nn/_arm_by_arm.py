"""One of the paper's networks for each treated arm, trained side by side."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from ._batch import Batch
from ._network import Bagged, Network


class ArmByArm(Network):
    """Each network learns from its own arm and the control. Their controls are averaged."""

    def __init__(self, networks: Sequence[Network]) -> None:
        first = networks[0]
        super().__init__(first.d_in, first.d_hidden, first.outcome)
        self.networks = nn.ModuleList(networks)
        self._each = tuple(networks)  # the same, with their type

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return _joined([network(x) for network in self._each])

    def phase_at(self, step: int, n_steps: int) -> str:
        return self._each[0].phase_at(step, n_steps)

    def phase_parameters(self, phase: str) -> Iterator[nn.Parameter]:
        return (weight for network in self._each for weight in network.phase_parameters(phase))

    def step_loss(self, batch: Batch, phase: str) -> tuple[Tensor, list[Bagged]]:
        losses, predictions = [], []
        for network, pair in zip(self._each, batch.pairs(len(self._each)), strict=True):
            loss, bagged = network.step_loss(pair, phase)
            losses.append(loss)
            predictions += [(treated, control) for treated, control, _ in bagged]
        mean_loss = torch.stack(losses).mean()
        return mean_loss, [(*_joined(predictions), batch.weight)] if predictions else []

    def start_at(self, levels: Sequence[float]) -> None:
        for network, treated in zip(self._each, levels[:-1], strict=True):
            network.start_at([treated, levels[-1]])


def _joined(predictions: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """`(treated, control)` with one mean control, from which each arm keeps its own effect."""
    treated = torch.stack([treated for treated, _ in predictions], 1)
    controls = torch.stack([control for _, control in predictions], 1)
    control = controls.mean(1)
    return treated - controls + control[:, None], control
