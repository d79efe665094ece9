"""One optimiser step after another, on one process or several."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ..nn import BagMILLoss
from ..nn._batch import Batch
from ..nn._network import Network
from .checkpoint import State, nested, within
from .feed import Feed, Parts
from .ranks import ALONE, Ranks
from .settings import Settings


class _Objective(nn.Module):
    """A module, because DistributedDataParallel shares the gradients of a `forward` only."""

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self.bag_loss = BagMILLoss(
            settings.bag_size, bagging=settings.bagging, from_logits=network.outcome == "binary"
        )

    def forward(self, batch: Batch, phase: str) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and its base loss."""
        settings = self.settings
        loss, bagged = self.network._step_loss(batch, phase)
        base_loss = loss.detach()
        if bagged and settings.base_weight != 1:
            loss = settings.base_weight * loss
        for treated, control, weight in bagged if settings.mil_weight else ():
            weighting = {"sample_weight": weight, "propensity": batch.propensity}
            bag_loss = self.bag_loss(treated, control, batch.y, batch.treatment, **weighting)
            loss = loss.add(bag_loss, alpha=settings.mil_weight / len(bagged))
        return loss, base_loss


class Stepper:
    """The optimiser, and its place in the stream of batches."""

    def __init__(
        self, network: Network, parts: Parts, settings: Settings, ranks: Ranks = ALONE
    ) -> None:
        self.network, self.settings, self._ranks = network, settings, ranks
        self.steps_done, self.phase = 0, "predict"
        self._weights: list[Tensor] = list(network.parameters())
        self._objective: nn.Module = _Objective(network, settings)
        if ranks.size > 1:
            has_phases = len(list(network.phase_parameters("predict"))) < len(self._weights)
            self._objective = DistributedDataParallel(
                self._objective, find_unused_parameters=has_phases
            )
        self.averaged = copy.deepcopy(network) if settings.averaged_steps > 1 else network
        self._averages: list[Tensor] = list(self.averaged.parameters())
        # A bag's square counts a weight twice, which skews predictions if weights follow outcomes.
        self._feed = Feed(parts, settings.batch_size, as_copies=settings.mil_weight > 0)
        self._optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)

    def run(self, n_steps: int) -> Tensor:
        """Takes steps. Returns their base losses, from the last phase only."""
        self.network.train()
        with torch.enable_grad():
            losses = [self._step(next(self._feed)) for _ in range(n_steps)]
        return torch.stack([loss for phase, loss in losses if phase == self.phase])

    def state(self) -> State:
        """Every rank must call this, since each has its own place and random state."""
        own = self._feed.state() | {"random": torch.get_rng_state()}
        if (device := self._weights[0].device).type == "cuda":
            own["device_random"] = torch.cuda.get_rng_state(device)
        places = {f"rank{rank}": state for rank, state in enumerate(self._ranks.gather(own))}
        moments = {
            f"adam{at}": state for at, state in self._optimiser.state_dict()["state"].items()
        }
        weights = {"weights": self.network.state_dict(), "averaged": self.averaged.state_dict()}
        return nested(**weights, **moments, **places) | {"steps": torch.tensor(self.steps_done)}

    def restore(self, state: State) -> None:
        self.steps_done = int(state["steps"])
        self.phase = self.network.phase_at(self.steps_done - 1, self.settings.max_steps)
        self.network.load_state_dict(within(state, "weights"))
        self.averaged.load_state_dict(within(state, "averaged"))
        moments = {at: within(state, f"adam{at}") for at in range(len(self._weights))}
        started = {at: own for at, own in moments.items() if own}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": started})
        self._feed.restore(own := within(state, f"rank{self._ranks.rank}"))
        torch.set_rng_state(own["random"])
        if (device := self._weights[0].device).type == "cuda" and "device_random" in own:
            torch.cuda.set_rng_state(own["device_random"], device)

    def _step(self, batch: Batch) -> tuple[str, Tensor]:
        network, settings = self.network, self.settings
        self.phase = network.phase_at(self.steps_done, settings.max_steps)
        loss, base_loss = self._objective(batch, self.phase)
        self._optimiser.zero_grad()
        trained = list(network.phase_parameters(self.phase))
        # DistributedDataParallel waits for the gradient of every parameter that the loss used.
        loss.backward(inputs=trained if self._ranks.size == 1 else None)
        if len(trained) < len(self._weights):
            for frozen in set(self._weights) - set(trained):
                frozen.grad = None
        self._optimiser.step()
        self.steps_done += 1
        if settings.sparsity:
            pull = settings.sparsity * settings.learning_rate
            for sparse in network._sparse_weights():
                sparse.data.sub_(sparse.data.clamp(-pull, pull))
        if self.averaged is not network:
            with torch.no_grad():
                pace = 1 / min(self.steps_done, settings.averaged_steps)
                torch._foreach_lerp_(self._averages, self._weights, pace)
        return self.phase, base_loss
