"""TM, and the DDR and SDR of Betlei, Diemert and Amini (2018): the factual loss, unweighted."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _inputs
from ._network import PAPER_WIDTHS, Network, Outcome, last_bias, layers, trunk_and_head


class TM(Network):
    """The two-model approach: one trunk with an output node per arm.

    Args:
        d_in: The number of features.
        d_hidden: Widths of the ReLU layers.
        outcome: `"binary"` for logits and cross-entropy, `"real"` for squared error.
        shared: `False` gives each arm a whole tower of its own.
    """

    __module__ = "milift_fast.nn"

    def __init__(
        self,
        d_in: int,
        *,
        d_hidden: Sequence[int] = PAPER_WIDTHS,
        outcome: Outcome = "binary",
        shared: bool = True,
    ) -> None:
        super().__init__(d_in, d_hidden, outcome)
        d_outs = [2] if shared else [1, 1]
        self.towers = torch.nn.ModuleList(layers(d_in, self.d_hidden, d_out) for d_out in d_outs)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`(treated, control)`, each shaped (n,): logits, or real values."""
        treated, control = torch.cat([tower(x) for tower in self.towers], -1).unbind(-1)
        return treated, control

    def _output_biases(self) -> list[tuple[Tensor, Tensor]]:
        return [(last_bias(self.towers[0])[0], last_bias(self.towers[-1])[-1])]


class DDR(Network):
    """Dependent data representation: the control prediction is an input of the treated head.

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
        self.treated_head = layers(d_trunk[-1] + 1, d_head, 1)
        self.control_head = layers(d_trunk[-1], d_head, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`(treated, control)`, each shaped (n,): logits, or real values."""
        representation = self.trunk(x)
        control = self.control_head(representation)  # (n, 1)
        expected = self._expected(control.detach())
        treated = self.treated_head(torch.cat([representation, expected], -1))
        return treated.squeeze(-1), control.squeeze(-1)

    def _output_biases(self) -> list[tuple[Tensor, Tensor]]:
        return [(last_bias(self.treated_head), last_bias(self.control_head))]


class SDR(Network):
    """Shared data representation: a part common to both arms, plus a scaled part for each.

    Args:
        d_in: The number of features.
        d_hidden: Widths of the ReLU layers. The last is each part's; the others are shared.
        outcome: `"binary"` for logits and cross-entropy, `"real"` for squared error.
        ratio: Scales the arms' own parts. Smaller values hold the two predictions closer.
    """

    __module__ = "milift_fast.nn"

    def __init__(
        self,
        d_in: int,
        *,
        d_hidden: Sequence[int] = PAPER_WIDTHS,
        outcome: Outcome = "binary",
        ratio: float = 0.5,
    ) -> None:
        super().__init__(d_in, d_hidden, outcome)
        self.ratio = _inputs.non_negative("ratio", ratio)
        d_trunk, d_head = trunk_and_head(self.d_hidden)
        self.trunk = layers(d_in, d_trunk)
        self.shared_part = layers(d_trunk[-1], d_head, 1)
        self.treated_part = layers(d_trunk[-1], d_head, 1)
        self.control_part = layers(d_trunk[-1], d_head, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`(treated, control)`, each shaped (n,): logits, or real values."""
        representation = self.trunk(x)
        shared = self.shared_part(representation)
        treated = shared + self.ratio * self.treated_part(representation)
        control = shared + self.ratio * self.control_part(representation)
        return treated.squeeze(-1), control.squeeze(-1)

    def _output_biases(self) -> list[tuple[Tensor, Tensor]]:
        return [(last_bias(self.treated_part), last_bias(self.control_part))]

    @torch.no_grad()
    def start_at(self, levels: Sequence[float]) -> None:
        """As for the other networks, with the middle of the two levels in the shared part."""
        super().start_at(levels)
        ((treated, control),) = self._output_biases()
        middle = last_bias(self.shared_part).copy_((treated + control) / 2)
        for bias in (treated, control):
            bias.sub_(middle).div_(self.ratio or 1)
