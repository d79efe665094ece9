"""The part of a step that a CUDA graph can hold: the loss, its gradients and Adam."""

from typing import TYPE_CHECKING

from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Adam

from ._batch import Batch
from ._devices import own_generator
from ._loss import BagMILLoss
from ._network import Network

if TYPE_CHECKING:
    from .._models import Settings


class TrainingLoss(nn.Module):
    """A module, because DistributedDataParallel shares the gradients of a `forward` only."""

    def __init__(self, network: Network, settings: "Settings") -> None:
        super().__init__()
        self.network = network
        self.settings = settings
        self.bag_loss = BagMILLoss(
            settings.bag_size,
            reduction="sum",
            bagging=settings.bagging,
            from_logits=network.outcome == "binary",
            generator=own_generator(next(network.parameters()).device),
        )

    def forward(self, batch: Batch, phase: str) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and its base loss."""
        settings = self.settings
        loss, bagged = self.network.step_loss(batch, phase)
        base_loss = loss.detach()
        if bagged and settings.base_weight != 1:
            loss = settings.base_weight * loss
        if not settings.mil_weight:
            return loss, base_loss
        for treated, control, weight in bagged:
            bag_loss = self.bag_loss(
                treated,
                control,
                batch.y,
                batch.treatment,
                sample_weight=weight,
                propensity=batch.propensity,
            )
            loss = loss.add(bag_loss, alpha=settings.mil_weight / len(bagged))
        return loss, base_loss


class Update:
    """Moves the weights by one batch, and returns its base loss."""

    def __init__(self, network: Network, settings: "Settings", adam: Adam, n_ranks: int) -> None:
        self._network = network
        self._adam = adam
        self._is_alone = n_ranks == 1
        self._weights = list(network.parameters())
        self._trained: dict[str, list[nn.Parameter]] = {}  # walking the modules is slow
        self._loss: nn.Module = TrainingLoss(network, settings)
        if n_ranks > 1:
            has_phases = len(self._trained_in("predict")) < len(self._weights)
            self._loss = DistributedDataParallel(self._loss, find_unused_parameters=has_phases)

    def __call__(self, batch: Batch, phase: str) -> Tensor:
        for weight in self._weights:
            weight.grad = None
        loss, base_loss = self._loss(batch, phase)
        trained = self._trained_in(phase)
        # DistributedDataParallel waits for the gradient of every parameter that the loss used.
        loss.backward(inputs=trained if self._is_alone else None)
        if len(trained) < len(self._weights):
            for frozen in set(self._weights) - set(trained):
                frozen.grad = None
        self._adam.step()
        return base_loss  # type: ignore[no-any-return]

    def _trained_in(self, phase: str) -> list[nn.Parameter]:
        if phase not in self._trained:
            self._trained[phase] = list(self._network.phase_parameters(phase))
        return self._trained[phase]
