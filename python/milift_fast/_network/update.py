"""The part of a step that a CUDA graph can hold: the loss, its gradients and the optimiser."""

from typing import cast

from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from .._models import Settings
from ..nn import BagMILLoss, Batch, Ensemble, Network
from .core_ensemble import CoreEnsemble
from .optimisers import CoreAdam, TorchAdam


class _Objective(nn.Module):
    """A module, because DistributedDataParallel shares the gradients of a `forward` only."""

    def __init__(self, network: Network, settings: Settings, core: CoreEnsemble | None) -> None:
        super().__init__()
        self.network, self.settings, self.core = network, settings, core
        self.bag_loss = BagMILLoss(
            settings.bag_size, bagging=settings.bagging, from_logits=network.outcome == "binary"
        )

    def forward(self, batch: Batch, phase: str, rows: Tensor | None) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and its base loss. With a core, only `rows` of the batch count."""
        settings, network = self.settings, self.network
        if self.core is None or rows is None:
            loss, bagged = network._step_loss(batch, phase)
        elif settings.mil_weight:  # bags need every prediction before any gradient
            batch = batch.take(rows)
            loss, bagged = cast(Ensemble, network)._loss_of(*self.core.members(batch.x), batch)
        else:
            loss = self.core.base_loss(batch, rows)
            return loss if settings.base_weight == 1 else settings.base_weight * loss, loss.detach()
        base_loss = loss.detach()
        if bagged and settings.base_weight != 1:
            loss = settings.base_weight * loss
        for treated, control, weight in bagged if settings.mil_weight else ():
            weighting = {"sample_weight": weight, "propensity": batch.propensity}
            bag_loss = self.bag_loss(treated, control, batch.y, batch.treatment, **weighting)
            loss = loss.add(bag_loss, alpha=settings.mil_weight / len(bagged))
        return loss, base_loss


class Update:
    """Moves the weights by one batch, and returns its base loss."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        optimiser: TorchAdam | CoreAdam,
        n_ranks: int,
        core: CoreEnsemble | None,
    ) -> None:
        self._network, self._optimiser, self._is_alone = network, optimiser, n_ranks == 1
        self._weights = list(network.parameters())
        self._trained: dict[str, list[nn.Parameter]] = {}  # walking the modules is slow
        self._objective: nn.Module = _Objective(network, settings, core)
        if n_ranks > 1:
            has_phases = len(self._trained_in("predict")) < len(self._weights)
            self._objective = DistributedDataParallel(
                self._objective, find_unused_parameters=has_phases
            )

    def __call__(self, batch: Batch, phase: str, rows: Tensor | None = None) -> Tensor:
        for weight in self._weights:
            weight.grad = None
        loss, base_loss = self._objective(batch, phase, rows)
        trained = self._trained_in(phase)
        # DistributedDataParallel waits for the gradient of every parameter that the loss used.
        loss.backward(inputs=trained if self._is_alone else None)
        if len(trained) < len(self._weights):
            for frozen in set(self._weights) - set(trained):
                frozen.grad = None
        self._optimiser.step()
        return base_loss  # type: ignore[no-any-return]

    def _trained_in(self, phase: str) -> list[nn.Parameter]:
        if phase not in self._trained:
            self._trained[phase] = list(self._network.phase_parameters(phase))
        return self._trained[phase]
