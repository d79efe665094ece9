"""Piecewise-linear encoding (Gorishniy, Rubachev and Babenko 2022), computed batch by batch."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from .. import _core
from ._batch import as_array

_SAMPLE_ROWS = 50_000


def ramp_knots(x: Tensor, n_ramps: int) -> list[list[float]]:
    """For each input, up to `n_ramps + 1` quantiles. A flag gets one ramp."""
    sample = x[torch.randperm(len(x))[:_SAMPLE_ROWS].to(x.device)].cpu().numpy()
    ordered, knots = np.sort(sample.T.copy()), []
    nearest = np.around((len(sample) - 1) * (np.arange(1, n_ramps) / n_ramps)).astype(int)
    for column, low, high in zip(ordered, x.amin(0).tolist(), x.amax(0).tolist(), strict=True):
        is_new = np.r_[True, column[1:] != column[:-1]]
        inner = column[nearest] if np.count_nonzero(is_new) > n_ramps + 1 else column[is_new]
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

    def moments(self, x: Tensor, values: Tensor, fold: Tensor | None, n_folds: int) -> Tensor:
        """The sums of five values for each row, times each uncentred ramp to the powers 0, 1 and 2.

        Returns:
            A float64 tensor of (fold, power, value, ramp). Rows with no fold are in an extra one.
        """
        folds = np.full(len(x), n_folds) if fold is None else as_array(fold.long())
        kernel, terms = (
            _core.Ramps(*map(as_array, (self.source, self.low, self.high))),
            as_array(values),
        )
        sums = kernel.moments(as_array(x), terms, folds, n_folds + 1).reshape(n_folds + 1, -1, 2, 5)
        plain = np.stack([np.bincount(folds, column, n_folds + 1) for column in terms.T], 1)
        plain = np.broadcast_to(plain[:, None, None], (*sums.shape[:2], 1, 5))
        return torch.from_numpy(np.concatenate([plain, sums], 2)).permute(0, 2, 3, 1).to(x.device)

    def per_input_mean(self, values: Tensor) -> Tensor:
        """Replaces each ramp's value, in the last dimension, by the mean over its input's ramps."""
        totals = torch.zeros_like(values).index_add_(-1, self.source, values)
        return totals[..., self.source] / self.siblings()

    def siblings(self) -> Tensor:
        """How many ramps each ramp's input has."""
        return self.source.bincount()[self.source]
