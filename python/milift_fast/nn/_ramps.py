"""Piecewise-linear encoding (Gorishniy, Rubachev and Babenko 2022), computed batch by batch."""

import itertools

import torch
from torch import Tensor, nn


class Ramps(nn.Module):
    """Each output rises from 0 to 1 as its input passes from one knot to the next."""

    source: Tensor  # the input of each ramp
    low: Tensor
    high: Tensor
    mean: Tensor  # subtracted, so that a ramp's weight does not also act as a bias

    def __init__(self, knots: list[list[float]]) -> None:
        super().__init__()
        spans = [
            (column, low, high)
            for column, points in enumerate(knots)
            for low, high in itertools.pairwise(points)
        ]
        for name, values in zip(("source", "low", "high"), zip(*spans, strict=True), strict=True):
            self.register_buffer(name, torch.tensor(values))
        self.register_buffer("mean", torch.zeros(len(spans)))

    def forward(self, x: Tensor) -> Tensor:  # (n, d) to (n_ramps, n)
        rising = x.T.contiguous().index_select(0, self.source).sub_(self.low[:, None])
        rising = rising.mul_((self.high - self.low).reciprocal()[:, None])
        return rising.clamp_(0, 1).sub_(self.mean[:, None])
