"""TARNet (Shalit, Johansson and Sontag 2017)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _inputs
from ._network import (
    PAPER_WIDTHS,
    Network,
    Objective,
    Outcome,
    last_bias,
    layers,
    nonzero,
    trunk_and_head,
)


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
        return self._heads(self.trunk(x))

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
        representation = self.trunk(x)
        predictions = self._heads(representation)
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

    def _heads(self, representation: Tensor) -> tuple[Tensor, Tensor]:
        treated = self.treated_head(representation)
        control = self.control_head(representation)
        return treated.squeeze(-1), control.squeeze(-1)

    def _penalised(self, loss: Tensor, representation: Tensor, shares: Tensor) -> Tensor:
        return loss
