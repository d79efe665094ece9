"""Piecewise-linear encoding (Gorishniy, Rubachev and Babenko 2022), computed batch by batch."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

_SAMPLE_ROWS = 50_000


def ramp_knots(x: Tensor, n_ramps: int) -> list[list[float]]:
    """For each input, up to `n_ramps + 1` quantiles. A flag gets one ramp."""
    sample = x[torch.randperm(len(x))[:_SAMPLE_ROWS].to(x.device)].cpu().numpy()
    knots = []
    for column, low, high in zip(sample.T, x.amin(0).tolist(), x.amax(0).tolist(), strict=True):
        inner = np.unique(column)
        if len(inner) > n_ramps + 1:
            inner = np.quantile(column, np.arange(1, n_ramps) / n_ramps, method="nearest")
        knots.append(np.union1d(inner, [low, high if high > low else low + 1]).tolist())
    return knots


class Ramps(nn.Module):
    """Each output rises from 0 to 1 as its input passes from one knot to the next."""

    source: Tensor  # the input of each ramp
    low: Tensor
    high: Tensor
    mean: Tensor  # subtracted, so that a ramp's weight does not also act as a bias

    def __init__(self, knots: list[list[float]]) -> None:
        super().__init__()
        spans = [
            (at, *span) for at, points in enumerate(knots) for span in itertools.pairwise(points)
        ]
        for name, values in zip(("source", "low", "high"), zip(*spans, strict=True), strict=True):
            self.register_buffer(name, torch.tensor(values))
        self.register_buffer("mean", torch.zeros(len(spans)))

    def forward(self, x: Tensor) -> Tensor:  # (n, d) to (n_ramps, n)
        rising = x.T.contiguous().index_select(0, self.source).sub_(self.low[:, None])
        rising = rising.mul_((self.high - self.low).reciprocal()[:, None])
        return rising.clamp_(0, 1).sub_(self.mean[:, None])

    def per_input_mean(self, values: Tensor) -> Tensor:
        """Replaces each ramp's value, in the last dimension, by the mean over its input's ramps."""
        totals = torch.zeros_like(values).index_add_(-1, self.source, values)
        return totals[..., self.source] / self.siblings()

    def siblings(self) -> Tensor:
        """How many ramps each ramp's input has."""
        return self.source.bincount()[self.source]
