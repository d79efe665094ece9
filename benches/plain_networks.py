"""Ordinary torch networks and a training loop, as a user of the bag loss would write them.

Each network gives two logits for a row: if treated, and if not.
"""

import copy
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from milift_fast import auuc

STOPS = "validation loss", "validation AUUC", "last step"
N_CHECKS = 20
N_BINS = 16
EMBEDDING_WIDTH = 8


class Embedded(nn.Module):
    """Each input is cut into bins, and each bin has a vector."""

    def __init__(self, d_in):
        super().__init__()
        self.vectors = nn.Embedding(d_in * N_BINS, EMBEDDING_WIDTH)
        self.layers = mlp(d_in * EMBEDDING_WIDTH, 64, 2)

    def forward(self, x):
        bins = ((x + 2) * N_BINS / 4).clamp(0, N_BINS - 1).long()
        places = bins + N_BINS * torch.arange(x.shape[1])
        return self.layers(self.vectors(places).flatten(1))


class PaperSize(nn.Module):
    """A TARNet of the paper's widths."""

    def __init__(self, d_in):
        super().__init__()
        self.shared = nn.Sequential(mlp(d_in, 1024, 512), nn.ReLU())
        self.heads = nn.ModuleList(mlp(512, 256, 1) for _ in range(2))

    def forward(self, x):
        shared = self.shared(x)
        return torch.cat([head(shared) for head in self.heads], 1)


def mlp(*widths):
    layers = []
    for d_in, d_out in pairwise(widths):
        layers += [nn.Linear(d_in, d_out), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


NETWORKS = {
    "embedding": Embedded,
    "two-headed": lambda d_in: mlp(d_in, 128, 64, 2),
    "paper-size": PaperSize,
}


class Variant(NamedTuple):
    """How a network is trained. `added_loss` takes the arguments of `BagMILLoss`."""

    added_loss: Callable | None = None
    learning_rate: float = 1e-3
    weight_decay: float = 0.0


def uplift_at_each_stop(network, variant, *, training, validation, test, n_steps, batch_size):
    """The uplift of the features `test`, by the weights that each of `STOPS` would keep.

    `training` and `validation` are `[x, y, treatment]`. Batches follow torch's seed.
    """
    optimiser = torch.optim.Adam(
        network.parameters(),
        lr=variant.learning_rate,
        weight_decay=variant.weight_decay,
        fused=True,
    )
    order = torch.arange(0)
    best_merit = {}
    kept = {}
    for step in range(1, n_steps + 1):
        if len(order) < batch_size:
            order = torch.randperm(len(training[0]))
        x, y, treatment = (column[order[:batch_size]] for column in training)
        order = order[batch_size:]
        logits = network(x)
        loss = log_loss(logits, y, treatment)
        if variant.added_loss:
            loss = loss + variant.added_loss(logits[:, 0], logits[:, 1], y, treatment)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % max(n_steps // N_CHECKS, 1) == 0:
            for stop, merit in merits(network, validation).items():
                if stop not in kept or merit > best_merit[stop]:
                    best_merit[stop] = merit
                    kept[stop] = copy.deepcopy(network)
    kept["last step"] = network
    return {stop: uplift_of(logits_of(kept[stop], test)) for stop in STOPS}


def merits(network, validation):
    """What each rule of early stopping maximises."""
    x, y, treatment = validation
    logits = logits_of(network, x)
    return {
        "validation loss": -log_loss(logits, y, treatment).item(),
        "validation AUUC": auuc(y, uplift_of(logits), treatment),
    }


def log_loss(logits, y, treatment):
    observed = torch.where(treatment == 1, logits[:, 0], logits[:, 1])
    return binary_cross_entropy_with_logits(observed, y)


@torch.no_grad()
def logits_of(network, x):
    return torch.cat([network(batch) for batch in x.split(1024)])


def uplift_of(logits):
    return (logits[:, 0].sigmoid() - logits[:, 1].sigmoid()).numpy()
