"""The default network in torch operators: for GPUs, and as the reference for the core's."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .. import _inputs
from ._batch import Batch
from ._network import Bagged, Network, Outcome, observed_arm, weighted_mean
from ._ramps import Ramps


class Ensemble(Network):
    """Each member predicts `baseline(x) + (t - treated share) * effect(x)`.

    Member k never trains on the rows of fold k, so every row has a held-out prediction. The effect
    starts as a constant and moves slowly, so early stopping shrinks it towards the average.
    Several treated arms share the baseline, and the effect's hidden layers.

    A new module holds zeros. The trainer draws the first weights in NumPy, and loads them.

    Args:
        knots: Where each input's ramps meet; `n_ramps` is how many were asked for.
        d_hidden: Widths of the baseline's ReLU layers. The effect's are half as wide.
        n_members: Also the number of folds.
        effect_scale: How fast the effect moves, relative to the baseline.
        screening: Whether to turn down inputs that show no sign of mattering on their own.
    """

    share: Tensor

    def __init__(
        self,
        d_in: int,
        *,
        knots: list[list[float]],
        d_hidden: Sequence[int],
        outcome: Outcome,
        n_ramps: int = 8,
        n_members: int = 5,
        effect_scale: float = 0.3,
        screening: bool = True,
        n_treated: int = 1,
    ) -> None:
        super().__init__(d_in, d_hidden, outcome)
        self.n_members = _inputs.whole_number("n_members", n_members, 2)
        self.screening = screening
        self._n_treated = n_treated
        self.ramps = Ramps(knots)
        d_ramps = len(self.ramps.source)
        halves = [(width + 1) // 2 for width in self.d_hidden]
        if n_treated > 1:  # more effects need more units, and these fill the core's vectors
            halves[0] += -(halves[0] + n_treated) % 16
        self.baseline = _Towers(n_members, d_ramps, self.d_hidden, 1.0)
        self.effect = _Towers(n_members, d_ramps, halves, effect_scale, n_treated)
        self.register_buffer("share", torch.full((n_treated,), 1 / (n_treated + 1)).squeeze())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        treated, control = self._members(x)
        return treated.mean(0), control.mean(0)

    def sparse_weights(self) -> list[Tensor]:
        return [self.baseline.first, self.effect.first]

    def held_out(self, x: Tensor, fold: Tensor | None) -> tuple[Tensor, Tensor]:
        if fold is None:
            return self.forward(x)
        arms = x.new_empty(len(x), self._n_treated + 1)
        for member in range(self.n_members):
            rows = (fold == member).nonzero().view(-1)
            treated, control = self._members(x.index_select(0, rows), slice(member, member + 1))
            arms[rows] = torch.column_stack([treated[0], control[0]])
        return arms[:, :-1].squeeze(-1), arms[:, -1]

    def step_loss(self, batch: Batch, phase: str) -> tuple[Tensor, list[Bagged]]:
        treated, control = self._members(batch.x)
        observed = observed_arm(treated, control, batch.treatment)
        losses = self._row_losses(observed, batch.y.expand_as(observed))
        weights = self._weights(batch)
        bagged: list[Bagged] = list(zip(treated, control, weights, strict=True))
        return weighted_mean(losses.view(-1), weights), bagged

    def _members(self, x: Tensor, which: slice = slice(None)) -> tuple[Tensor, Tensor]:
        ramps = self.ramps(x)
        baseline, effects = self.baseline(ramps, which), self.effect(ramps, which)
        control = baseline - (self.share * effects).sum(-1, keepdim=True)
        return (control + effects).squeeze(-1), control.squeeze(-1)  # members, then rows

    def _weights(self, rows: Batch) -> Tensor:  # (n_members, n)
        weights = rows.weights()
        if rows.fold is None:
            return weights.repeat(self.n_members, 1)
        return weights * (rows.fold != torch.arange(self.n_members, device=rows.y.device)[:, None])


class _Towers(nn.Module):
    """One tower per member: ReLU layers, beside a sum of the ramps. Each starts as a constant."""

    gate: Tensor

    def __init__(
        self, n_members: int, d_in: int, d_hidden: Sequence[int], scale: float, d_out: int = 1
    ) -> None:
        super().__init__()
        self.scale = _inputs.non_negative("effect_scale", scale)
        self.register_buffer("gate", torch.ones(n_members, 1, d_in))
        self.first = nn.Parameter(torch.zeros(n_members, d_out + d_hidden[0], d_in))  # sums first
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for d_before, d_after in zip(d_hidden, [*d_hidden[1:], d_out], strict=True):
            self.biases.append(torch.zeros(n_members, d_before, 1))
            self.weights.append(torch.zeros(n_members, d_after, d_before))
        self.level = nn.Parameter(torch.zeros(n_members, d_out))

    def forward(self, ramps: Tensor, which: slice) -> Tensor:  # (d_in, n) to (n_members, n, d_out)
        first = (self.first * self.gate)[which]
        outputs = (first.flatten(0, 1) @ ramps).view(*first.shape[:2], ramps.shape[1])
        additive, hidden = outputs.tensor_split([self.level.shape[1]], 1)
        for bias, weight in zip(self.biases, self.weights, strict=True):
            hidden = weight[which] @ (hidden + bias[which]).relu_()
        return self.level[which, None].add((additive + hidden).mT, alpha=self.scale)
