"""The default network: several small members, trained as one batched module."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .. import _inputs
from ._batch import Batch
from ._network import Bagged, Network, Outcome, own_arm, treated_and_control, weighted_mean
from ._ramps import Ramps

# An input's evidence is its mean squared z-score, less the 1 that noise gives.
_FULL_EVIDENCE = 30.0
_EVIDENCE_GRANTED = 2.0
_SCREENING_POWER = 0.4


class Ensemble(Network):
    """Each member predicts `baseline(x) + (t - treated share) * effect(x)`.

    Member k never trains on the rows of fold k, so every row has a held-out prediction. The effect
    starts as a constant and moves slowly, so early stopping shrinks it towards the average.
    Several treated arms share the baseline, and the effect's hidden layers.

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
        self.n_members, self.screening = _inputs.whole_number("n_members", n_members, 2), screening
        self.ramps = Ramps(knots)
        d_ramps, halves = len(self.ramps.source), [(width + 1) // 2 for width in self.d_hidden]
        self.baseline = _Towers(n_members, d_ramps, self.d_hidden, 1.0)
        if n_treated > 1:  # more effects need more units, and these fill the core's vectors
            halves[0] += -(halves[0] + n_treated) % 16
        self.effect, self._n_treated = (
            _Towers(n_members, d_ramps, halves, effect_scale, n_treated),
            n_treated,
        )
        self.register_buffer("share", torch.full((n_treated,), 1 / (n_treated + 1)).squeeze())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        treated, control = self._members(x)
        return treated.mean(0), control.mean(0)

    def _sparse_weights(self) -> list[Tensor]:
        return [self.baseline.first, self.effect.first]

    def _held_out(self, x: Tensor, fold: Tensor | None) -> tuple[Tensor, Tensor]:
        if fold is None:
            return self.forward(x)
        arms = x.new_empty(len(x), self._n_treated + 1)
        for member in range(self.n_members):
            rows = (fold == member).nonzero().view(-1)
            treated, control = self._members(x.index_select(0, rows), slice(member, member + 1))
            arms[rows] = torch.column_stack([treated[0], control[0]])
        return treated_and_control(arms)

    def _step_loss(self, batch: Batch, phase: str) -> tuple[Tensor, list[Bagged]]:
        return self._loss_of(*self._members(batch.x), batch)

    def _loss_of(
        self, treated: Tensor, control: Tensor, batch: Batch
    ) -> tuple[Tensor, list[Bagged]]:
        own, weights = own_arm(treated, control, batch.treatment), self._weights(batch)
        losses = self._row_losses(own, batch.y.expand_as(own))
        bagged = list(zip(treated, control, weights, strict=True))
        return weighted_mean(losses.view(-1), weights), bagged

    @torch.no_grad()
    def _start_from(self, rows: Batch) -> None:
        pairs, means = rows.pairs(self._n_treated), rows.arm_means(self._n_treated)
        shares = torch.stack([weighted_mean(pair.treatment, rows.weight) for pair in pairs])
        self.share.copy_(shares.squeeze())
        residual = rows.weights() * (rows.y - means[rows.treatment.long() - 1])
        moments = [self._moments(pair, residual) for pair in pairs]
        self.ramps.mean.copy_(moments[0][:, 1, 0].sum(0) / rows.n_rows)
        levels = self._level(means)
        self.effect.level.copy_(effects := levels[:-1] - levels[-1])
        self.baseline.level.fill_(levels[-1] + shares @ effects)
        # Without this, an input with many ramps would be learnt faster than a flag.
        gate = 2 * self.ramps.siblings().rsqrt()
        if self.screening:
            gate = gate * self._screened(moments)
        self.baseline.start(gate)
        self.effect.start(gate)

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

    def _moments(self, pair: Batch, residual: Tensor) -> Tensor:
        share = weighted_mean(pair.treatment, pair.weight)
        chance = share if pair.propensity is None else pair.propensity
        scores = [residual, residual * (pair.treatment - chance) * (pair.weights() > 0)]
        values = torch.stack([torch.ones_like(residual), *scores, *map(torch.square, scores)], 1)
        return self.ramps.moments(pair.x, values, pair.fold, self.n_members)

    def _screened(self, moments: list[Tensor]) -> Tensor:  # (n_members, d_ramps)
        """Score tests, on each member's own rows, of each input against outcome and effects."""
        each = torch.stack([self._evidence(own) for own in moments])
        evidence = torch.stack([each[0, 0], each[:, 1].sum(0) / len(each) ** 0.5])
        # What moves the outcome often moves the effect, so either kind of evidence opens both.
        evidence = evidence.clamp(0, _FULL_EVIDENCE) + _EVIDENCE_GRANTED
        return (evidence / evidence.amax(-1, keepdim=True)).amax(0) ** _SCREENING_POWER

    def _evidence(self, moments: Tensor) -> Tensor:
        in_training = moments.sum(0) - moments[: self.n_members]
        plain, linear, square = in_training.permute(1, 2, 0, 3)
        mean = self.ramps.mean
        sums = linear[1:3] - mean * plain[1:3]
        squares = (square[3:] - 2 * mean * linear[3:] + mean.square() * plain[3:]).clamp(min=0)
        return self.ramps.per_input_mean((sums.square() / (squares + 1e-9)).float()) - 1


def _draw(weights: Tensor, reach: float) -> Tensor:
    """Uniform draws, made on the CPU so that a seed means the same on every device."""
    return weights.copy_(torch.empty_like(weights, device="cpu").uniform_(-reach, reach))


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

    def start(self, gate: Tensor) -> None:
        self.gate.copy_(gate.unsqueeze(-2))
        reach = 1.5 * self.gate.square().sum(-1, keepdim=True).rsqrt()
        _draw(self.first[:, self.level.shape[1] :], 1).mul_(reach)
        _draw(self.biases[0], 0.3)
        for weight in list(self.weights)[:-1]:
            _draw(weight, 1).mul_((3 / weight.shape[-1]) ** 0.5)

    def forward(self, ramps: Tensor, which: slice) -> Tensor:  # (d_in, n) to (n_members, n, d_out)
        first = (self.first * self.gate)[which]
        outputs = (first.flatten(0, 1) @ ramps).view(*first.shape[:2], ramps.shape[1])
        additive, hidden = outputs.tensor_split([self.level.shape[1]], 1)
        for bias, weight in zip(self.biases, self.weights, strict=True):
            hidden = weight[which] @ (hidden + bias[which]).relu_()
        return self.level[which, None].add((additive + hidden).mT, alpha=self.scale)
