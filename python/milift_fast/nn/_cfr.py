"""Counterfactual regression (Shalit, Johansson and Sontag 2017).

Each distance takes `points`, shaped (n, d), and `shares`, shaped (2, n): each row's share of the
treated arm and of the control arm. No shape depends on the arms, so a GPU never waits for them.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Literal

import torch
from torch import Tensor

from .. import _inputs
from ._network import PAPER_WIDTHS, Outcome, nonzero
from ._tarnet import TARNet

_SINKHORN_STEPS = 10
_SINKHORN_BLUR = 0.1


def _linear_mmd(points: Tensor, shares: Tensor) -> Tensor:
    return ((shares[0] - shares[1]) @ points).square().sum()


def _rbf_mmd(points: Tensor, shares: Tensor) -> Tensor:
    signed = shares[0] - shares[1]
    return signed @ torch.exp(-0.5 * _squared_distances(points)) @ signed


def _wasserstein(points: Tensor, shares: Tensor) -> Tensor:
    costs = _squared_distances(points).clamp_min(1e-8).sqrt()
    with torch.no_grad():
        # The floor keeps an outlier's kernel row from vanishing.
        kernel = torch.exp((-costs / _SINKHORN_BLUR).clamp_min(-30))
        right = shares[1]
        for _ in range(_SINKHORN_STEPS):
            left = shares[0] / nonzero(kernel @ right)
            right = shares[1] / nonzero(left @ kernel)
    return left @ (kernel * costs) @ right


def _squared_distances(points: Tensor) -> Tensor:
    norms = points.square().sum(1)
    return torch.addmm(norms[:, None] + norms, points, points.T, alpha=-2)


_DISTANCES = {"linear_mmd": _linear_mmd, "rbf_mmd": _rbf_mmd, "wasserstein": _wasserstein}


class CFR(TARNet):
    """TARNet, plus a penalty on the distance between the arms' representations.

    Args:
        d_in: The number of features.
        d_hidden: Widths of the ReLU layers. The last is each head's; the others are shared.
        outcome: `"binary"` for logits and cross-entropy, `"real"` for squared error.
        distance: Squared linear or RBF MMD, or Sinkhorn's Wasserstein distance. The last two take
            time and memory in the square of the batch size.
        penalty: The distance's weight in the loss.
    """

    __module__ = "milift_fast.nn"

    def __init__(
        self,
        d_in: int,
        *,
        d_hidden: Sequence[int] = PAPER_WIDTHS,
        outcome: Outcome = "binary",
        distance: Literal["linear_mmd", "rbf_mmd", "wasserstein"] = "linear_mmd",
        penalty: float = 0.01,
    ) -> None:
        super().__init__(d_in, d_hidden=d_hidden, outcome=outcome)
        _inputs.require_choice("distance", distance, _DISTANCES)
        self.distance = distance
        self.penalty = _inputs.non_negative("penalty", penalty)

    def _penalised(self, loss: Tensor, representation: Tensor, shares: Tensor) -> Tensor:
        device = representation.device.type
        exact = torch.autocast(device, enabled=False) if device != "meta" else nullcontext()
        with exact:
            points = representation.to(torch.promote_types(loss.dtype, torch.float32))
            shares = shares.to(points.dtype)
            points = points - shares.mean(0) @ points
            # With unit spread, merely shrinking the representation gains nothing.
            points = points * (shares.mean(0) @ points.square().sum(1) + 1e-8).rsqrt()
            distance = _DISTANCES[self.distance](points, shares)
        has_both_arms = (shares.sum(1) > 0).all()
        return loss + self.penalty * has_both_arms * distance
