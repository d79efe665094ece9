"""Networks and a training loop as a stranger would write them, with none of this package's care."""

import copy
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from .._inputs import Array
from .._metrics import auuc

STOPS = "validation loss", "validation AUUC", "last step"

_N_CHECKS, _N_BINS, _EMBEDDING_WIDTH = 20, 16, 8


class Embedded(nn.Module):
    """Each input is cut into bins, and each bin has a vector."""

    def __init__(self, d_in: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(d_in * _N_BINS, _EMBEDDING_WIDTH)
        self.layers = _layers(d_in * _EMBEDDING_WIDTH, 64, 2)

    def forward(self, x: Tensor) -> Tensor:
        bins = ((x + 2) * _N_BINS / 4).clamp(0, _N_BINS - 1).long()
        places = bins + _N_BINS * torch.arange(x.shape[1])
        return self.layers(self.vectors(places).flatten(1))  # type: ignore[no-any-return]


class PaperSize(nn.Module):
    def __init__(self, d_in: int) -> None:
        super().__init__()
        self.shared = nn.Sequential(_layers(d_in, 1024, 512), nn.ReLU())
        self.heads = nn.ModuleList(_layers(512, 256, 1) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        shared = self.shared(x)
        return torch.cat([head(shared) for head in self.heads], 1)


def _layers(*widths: int) -> nn.Sequential:
    each = (layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU()))
    return nn.Sequential(*list(each)[:-1])


NETWORKS: dict[str, Callable[[int], nn.Module]] = {
    "embedding": Embedded,
    "two-headed": lambda d_in: _layers(d_in, 128, 64, 2),
    "paper-size": PaperSize,
}


class Habits(NamedTuple):
    """How a network is trained."""

    added_loss: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor] | None = None
    learning_rate: float = 1e-3
    weight_decay: float = 0.0


def uplift_at_each_stop(
    network: nn.Module,
    habits: Habits,
    training: list[Tensor],
    validation: list[Tensor],
    test: Tensor,
    n_steps: int,
    batch_size: int,
) -> dict[str, Array]:
    """Rows are `[x, y, treatment]`. Batches follow torch's seed."""
    rates = {"lr": habits.learning_rate, "weight_decay": habits.weight_decay}
    optimiser, order = torch.optim.Adam(network.parameters(), fused=True, **rates), torch.arange(0)  # type: ignore[arg-type]
    best: dict[str, tuple[float, nn.Module]] = {}
    for step in range(1, n_steps + 1):
        if len(order) < batch_size:
            order = torch.randperm(len(training[0]))
        (x, y, treatment), order = (own[order[:batch_size]] for own in training), order[batch_size:]
        loss = _base_loss(logits := network(x), y, treatment)
        if habits.added_loss:
            loss = loss + habits.added_loss(logits[:, 0], logits[:, 1], y, treatment)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % max(n_steps // _N_CHECKS, 1) == 0:
            x, y, treatment = validation
            logits = _logits(network, x)
            merits = -_base_loss(logits, y, treatment).item(), auuc(y, _uplift(logits), treatment)
            for stop, merit in zip(STOPS[:2], merits, strict=True):
                if stop not in best or merit > best[stop][0]:
                    best[stop] = merit, copy.deepcopy(network)
    kept = {stop: own for stop, (_, own) in best.items()} | {STOPS[2]: network}
    return {stop: _uplift(_logits(own, test)) for stop, own in kept.items()}


def _base_loss(logits: Tensor, y: Tensor, treatment: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(
        torch.where(treatment == 1, logits[:, 0], logits[:, 1]), y
    )


@torch.no_grad()
def _logits(network: nn.Module, x: Tensor) -> Tensor:
    return torch.cat([network(some) for some in x.split(1024)])


def _uplift(logits: Tensor) -> Array:
    return (logits[:, 0].sigmoid() - logits[:, 1].sigmoid()).numpy()
