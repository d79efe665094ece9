"""One optimiser step after another, on one process or several."""

import copy
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor

from .._models import Settings, runs_in_core
from ..nn import Batch, Ensemble, Network, is_fused_cuda
from .captured import CapturedUpdates, CudaGraphs
from .checkpoint import State, nested, within
from .core_ensemble import CoreEnsemble
from .feed import Feed, Parts
from .optimisers import CoreAdam, TorchAdam
from .ranks import ALONE, Ranks
from .update import Update


class Stepper:
    """The optimiser, and its place in the stream of batches."""

    def __init__(
        self, network: Network, parts: Parts, settings: Settings, ranks: Ranks = ALONE
    ) -> None:
        self.network, self.settings, self._ranks = network, settings, ranks
        self.steps_done, self.phase = 0, "predict"
        self._weights: list[Tensor] = list(network.parameters())
        self._core = CoreEnsemble(cast(Ensemble, network)) if runs_in_core(network) else None
        self.averaged = copy.deepcopy(network) if settings.averaged_steps > 1 else network
        # A bag's square counts a weight twice, which skews predictions if weights follow outcomes.
        self._feed = Feed(parts, settings.batch_size, as_copies=settings.mil_weight > 0)
        captures = ranks.size == 1 and is_fused_cuda(self._weights[0])
        options = network, self.averaged, settings
        self._optimiser = CoreAdam(*options) if self._core else TorchAdam(*options, captures)
        self._update: Callable[..., Tensor] = Update(
            network, settings, self._optimiser, ranks.size, self._core
        )
        if captures:
            self._update = CapturedUpdates(self._update, CudaGraphs(self._weights[0].device))

    def run(self, n_steps: int) -> Tensor:
        """Takes steps. Returns their base losses, from the last phase only."""
        self.network.train()
        with torch.enable_grad():
            losses = [self._step(next(self._feed)) for _ in range(n_steps)]
        return torch.stack([loss for phase, loss in losses if phase == self.phase])

    def state(self) -> State:
        """Every rank must call this, since each has its own place and random state."""
        place = self._feed.state() | {"random": torch.get_rng_state()}
        if (device := self._weights[0].device).type == "cuda":
            place["device_random"] = torch.cuda.get_rng_state(device)
        places = {f"rank{rank}": state for rank, state in enumerate(self._ranks.gather(place))}
        moments = {f"adam{at}": state for at, state in self._optimiser.moments().items()}
        weights = {"weights": self.network.state_dict(), "averaged": self.averaged.state_dict()}
        return nested(**weights, **moments, **places) | {"steps": torch.tensor(self.steps_done)}

    def restore(self, state: State) -> None:
        self.steps_done = int(state["steps"])
        self.phase = self.network.phase_at(self.steps_done - 1, self.settings.max_steps)
        self.network.load_state_dict(within(state, "weights"))
        self.averaged.load_state_dict(within(state, "averaged"))
        moments = {at: within(state, f"adam{at}") for at in range(len(self._weights))}
        started = {at: moment for at, moment in moments.items() if moment}
        self._optimiser.restore(started)
        self._feed.restore(place := within(state, f"rank{self._ranks.rank}"))
        torch.set_rng_state(place["random"])
        if (device := self._weights[0].device).type == "cuda" and "device_random" in place:
            torch.cuda.set_rng_state(place["device_random"], device)

    def _step(self, drawn: tuple[Batch, Tensor]) -> tuple[str, Tensor]:
        part, rows = drawn
        self.phase = self.network.phase_at(self.steps_done, self.settings.max_steps)
        if self._core:
            base_loss = self._update(part, self.phase, rows)
        else:
            base_loss = self._update(part.take(rows), self.phase)
        self.steps_done += 1
        self._optimiser.finish_step(1 / min(self.steps_done, self.settings.averaged_steps))
        return self.phase, base_loss
