"""TARNet (Shalit, Johansson and Sontag 2017)."""

import operator
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from .. import _inputs
from ._batch import Batch
from ._fused_layers import run_layers
from ._network import (
    PAPER_WIDTHS,
    Bagged,
    Network,
    Objective,
    Outcome,
    last_bias,
    layers,
    nonzero,
    trunk_and_head,
)

_Runner = Callable[[nn.Sequential, Tensor], Tensor]


class TARNet(Network):
    """A shared representation and a head per arm. Both arms weigh the same in its loss.

    Args:
        d_in: The number of features.
        d_hidden: Widths of the ReLU layers. The last is each head's; the others are shared.
        outcome: `"binary"` for logits and cross-entropy, `"real"` for squared error.
    """

    __module__ = "milift_fast.nn"

    def __init__(
        self, d_in: int, *, d_hidden: Sequence[int] = PAPER_WIDTHS, outcome: Outcome = "binary"
    ) -> None:
        super().__init__(d_in, d_hidden, outcome)
        d_trunk, d_head = trunk_and_head(self.d_hidden)
        self.trunk = layers(d_in, d_trunk)
        self.treated_head = layers(d_trunk[-1], d_head, 1)
        self.control_head = layers(d_trunk[-1], d_head, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`(treated, control)`, each shaped (n,): logits, or real values."""
        return self._heads(self.trunk(x), operator.call)

    def objective(
        self,
        x: Tensor,
        y: Tensor,
        treatment: Tensor,
        *,
        sample_weight: Tensor | None = None,
        phase: str = "predict",
    ) -> Objective:
        """As for the other networks, with each arm counting for half."""
        _inputs.require_choice("phase", phase, self._PHASES)
        return self._objective(Batch(x, y, treatment, sample_weight), operator.call)

    def _step_loss(self, batch: Batch, phase: str) -> tuple[Tensor, list[Bagged]]:
        return self._objective(batch, run_layers)._bagged(batch.weight)

    def _objective(self, batch: Batch, run: _Runner) -> Objective:
        x, y, treatment, sample_weight = batch[:4]
        representation = run(self.trunk, x)
        predictions = self._heads(representation, run)
        is_treated = (treatment.view(-1) == 1).to(x.dtype)
        arms = torch.stack([is_treated, 1 - is_treated])  # (2, n)
        if sample_weight is not None:
            arms = arms * sample_weight.view(-1)
        # A row's share of its arm is the paper's t/(2u) + (1-t)/(2(1-u)), times 2/n.
        shares = arms / nonzero(arms.sum(1, keepdim=True))
        loss = self._factual_loss(predictions, y, treatment, shares.sum(0))
        return Objective(self._penalised(loss, representation, shares), predictions)

    def _output_biases(self) -> list[tuple[Tensor, Tensor]]:
        return [(last_bias(self.treated_head), last_bias(self.control_head))]

    def _heads(self, representation: Tensor, run: _Runner) -> tuple[Tensor, Tensor]:
        treated = run(self.treated_head, representation)
        control = run(self.control_head, representation)
        return treated.squeeze(-1), control.squeeze(-1)

    def _penalised(self, loss: Tensor, representation: Tensor, shares: Tensor) -> Tensor:
        return loss
