"""What the networks have in common, and all that the trainer knows of them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import _inputs
from ._batch import Batch
from ._devices import own_generator

Outcome = Literal["binary", "real"]

# Predictions for the bag loss, if treated and if not, and each row's weight.
Bagged = tuple[Tensor, Tensor, Tensor | None]

PAPER_WIDTHS = (1024, 512, 256)

_DEVICE_ROWS = 8192
_CACHED_ROWS = 1024  # whose activations fit a CPU's cache


class Objective(NamedTuple):
    """A batch's base loss, and the predictions that the bag loss acts on, if any."""

    loss: Tensor
    predictions: tuple[Tensor, Tensor] | None


class Network(nn.Module):
    """`forward(x)` gives `(treated, control)`: two (n,) tensors of logits, or of real values.

    The estimator's networks for several arms give `treated` a column for each.
    """

    _PHASES: tuple[str, ...] = ("predict",)

    def __init__(self, d_in: int, d_hidden: Sequence[int], outcome: Outcome) -> None:
        super().__init__()
        _inputs.require_choice("outcome", outcome, ("binary", "real"))
        self.d_in = _inputs.whole_number("d_in", d_in)
        self.d_hidden = _layer_widths(d_hidden)
        self.outcome = outcome

    def objective(
        self,
        x: Tensor,
        y: Tensor,
        treatment: Tensor,
        *,
        sample_weight: Tensor | None = None,
        phase: str = "predict",
    ) -> Objective:
        """A batch's base loss, a mean over rows, and the predictions that it was made from.

        `treatment` must be 0 or 1, and is not checked, so that a GPU need not wait. Only GANITE
        has a `phase` other than `"predict"`.

        Returns:
            `(loss, (treated, control))`.
        """
        _inputs.require_choice("phase", phase, self._PHASES)
        predictions = self(x)
        return Objective(self._factual_loss(predictions, y, treatment, sample_weight), predictions)

    def phase_at(self, step: int, n_steps: int) -> str:
        """What a step trains. Only `"predict"` steps change what `forward` returns."""
        return "predict"

    def phase_parameters(self, phase: str) -> Iterator[nn.Parameter]:
        """The parameters that a step of this phase updates."""
        _inputs.require_choice("phase", phase, self._PHASES)
        return self.parameters()

    def step_loss(self, batch: Batch, phase: str) -> tuple[Tensor, list[Bagged]]:
        """A batch's base loss, and each set of predictions that the trainer bags."""
        loss, predictions = self.objective(
            batch.x, batch.y, batch.treatment, sample_weight=batch.weight, phase=phase
        )
        return loss, [] if predictions is None else [(*predictions, batch.weight)]

    def sparse_weights(self) -> list[Tensor]:
        """The weights that most inputs should leave at 0."""
        return []

    def held_out(self, x: Tensor, fold: Tensor | None) -> tuple[Tensor, Tensor]:
        """`(treated, control)` for validation rows. Only an ensemble reads their folds."""
        return self.forward(x)  # type: ignore[no-any-return]

    @torch.no_grad()
    def raw_predictions(self, x: _inputs.Array) -> _inputs.Array:
        """`forward` on encoded rows, as one vector: each row's treated arms, then its control."""
        self.eval()
        inputs = torch.from_numpy(x).to(next(self.parameters()).device)
        chunks = inputs.split(_CACHED_ROWS if inputs.is_cpu else _DEVICE_ROWS)
        raw = torch.cat([torch.column_stack(self(chunk)) for chunk in chunks])
        return raw.float().cpu().numpy().ravel()

    @torch.no_grad()
    def start_at(self, levels: Sequence[float]) -> None:
        """Shifts a new network's outputs to about these logits or amounts, the control's last.

        The bag loss sees only the gap between the arms, so their level is otherwise slow to learn.
        """
        for biases in self._output_biases():
            for bias, level in zip(biases, levels, strict=True):
                bias.fill_(level)

    def _output_biases(self) -> list[tuple[Tensor, Tensor]]:
        """Pairs of biases that add to a treated and a control output."""
        raise NotImplementedError

    def _expected(self, prediction: Tensor) -> Tensor:
        return prediction.sigmoid() if self.outcome == "binary" else prediction

    def _row_losses(self, prediction: Tensor, y: Tensor) -> Tensor:
        # In half precision, the square of an amount past 256 is infinite.
        prediction = prediction.to(torch.promote_types(prediction.dtype, torch.float32))
        y = y.to(prediction.dtype).view_as(prediction)
        if self.outcome == "binary":
            return functional.binary_cross_entropy_with_logits(prediction, y, reduction="none")
        return (prediction - y).square()

    def _factual_loss(
        self,
        predictions: tuple[Tensor, Tensor],
        y: Tensor,
        treatment: Tensor,
        weight: Tensor | None,
    ) -> Tensor:
        return weighted_mean(self._row_losses(observed_arm(*predictions, treatment), y), weight)


def observed_arm(treated: Tensor, control: Tensor, treatment: Tensor) -> Tensor:
    """Each row's prediction for the arm that it was in. Leading axes are kept."""
    if treated.ndim == control.ndim:
        return torch.where(treatment.view(-1) == 1, treated, control)
    arms = treatment.view(-1).long().expand_as(control)[..., None]
    return torch.cat([control[..., None], treated], -1).gather(-1, arms).squeeze(-1)


def _layer_widths(d_hidden: Sequence[int]) -> tuple[int, ...]:
    if not isinstance(d_hidden, Sequence) or not d_hidden:
        raise ValueError(f"d_hidden is {d_hidden!r}; list the layers' widths, as in (64, 32)")
    return tuple(_inputs.whole_number("a width in d_hidden", width) for width in d_hidden)


def weighted_mean(values: Tensor, weight: Tensor | None) -> Tensor:
    if weight is None:
        return values.mean()
    return (values * weight.view(-1)).sum() / nonzero(weight.sum())


def nonzero(total: Tensor) -> Tensor:
    """A divisor for a total that is 0 only when the dividend is too."""
    return torch.where(total > 0, total, 1.0)


def layers(d_in: int, d_hidden: Sequence[int], d_out: int | None = None) -> nn.Sequential:
    """ReLU layers, then a linear one if `d_out` is given."""
    widths = [d_in, *d_hidden]
    stack = nn.Sequential()
    for d_before, d_after in itertools.pairwise(widths):
        stack.extend([_linear(d_before, d_after), nn.ReLU(inplace=True)])
    return stack if d_out is None else stack.append(_linear(widths[-1], d_out))


def _linear(d_in: int, d_out: int) -> nn.Linear:
    """`nn.Linear` draws from the global generator, which all threads share."""
    if (generator := own_generator(torch.get_default_device())) is None:
        return nn.Linear(d_in, d_out)
    layer = nn.Linear(d_in, d_out, device="meta").to_empty(device="cpu")
    nn.init.kaiming_uniform_(layer.weight, a=math.sqrt(5), generator=generator)
    bound = 1 / math.sqrt(d_in)
    nn.init.uniform_(layer.bias, -bound, bound, generator=generator)
    return layer


def last_bias(stack: nn.Module) -> Tensor:
    return list(stack.parameters())[-1]


def trunk_and_head(d_hidden: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    """The last width belongs to the heads; a lone width serves both."""
    return d_hidden[:-1] or d_hidden, d_hidden[-1:]
