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
        self.networks, self._each = nn.ModuleList(networks), tuple(networks)
        self._n_treated = len(networks)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return _joined([network(x) for network in self._each])

    def phase_at(self, step: int, n_steps: int) -> str:
        return self._each[0].phase_at(step, n_steps)

    def phase_parameters(self, phase: str) -> Iterator[nn.Parameter]:
        return (weight for network in self._each for weight in network.phase_parameters(phase))

    def _step_loss(self, batch: Batch, phase: str) -> tuple[Tensor, list[Bagged]]:
        pairs = zip(self._each, batch.pairs(self._n_treated), strict=True)
        losses, bagged = zip(
            *(network._step_loss(own, phase) for network, own in pairs), strict=True
        )
        joined = [(*_joined([own[0] for own in bagged]), batch.weight)] if bagged[0] else []
        return torch.stack(losses).mean(), joined

    def _start_from(self, rows: Batch) -> None:
        for network, pair in zip(self._each, rows.pairs(self._n_treated), strict=True):
            network._start_from(pair)


def _joined(predictions: Sequence[Sequence[Tensor]]) -> tuple[Tensor, Tensor]:
    treated, controls = (torch.stack([own[at] for own in predictions], 1) for at in (0, 1))
    control = controls.mean(1)
    return treated - controls + control[:, None], control
