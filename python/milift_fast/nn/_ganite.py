"""GANITE (Yoon, Jordon and van der Schaar 2018)."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import _inputs
from ._devices import own_generator
from ._network import PAPER_WIDTHS, Network, Objective, Outcome, last_bias, layers, weighted_mean

_STEPS_PER_TURN = 50
_D_NOISE = 4


class GANITE(Network):
    """A generator fills in each row's unseen outcome, a discriminator guesses which one was seen,
    and an inference net learns the completed pairs. `forward` is the inference net.

    To train it in a loop of your own, pass `phase=phase_at(step, n_steps)` to `objective`, and
    update only `phase_parameters(phase)`.

    Args:
        d_in: The number of features.
        d_hidden: Widths of the ReLU layers of each of the three nets.
        outcome: `"binary"` for logits and cross-entropy, `"real"` for squared error.
        adversarial_weight: How much fooling the discriminator counts in the generator's loss.
    """

    __module__ = "milift_fast.nn"
    _PHASES = ("discriminator", "generator", "predict")

    def __init__(
        self,
        d_in: int,
        *,
        d_hidden: Sequence[int] = PAPER_WIDTHS,
        outcome: Outcome = "binary",
        adversarial_weight: float = 0.1,
    ) -> None:
        super().__init__(d_in, d_hidden, outcome)
        self.adversarial_weight = _inputs.non_negative("adversarial_weight", adversarial_weight)
        self.generator = layers(d_in + 2 + _D_NOISE, self.d_hidden, 2)
        self.discriminator = layers(d_in + 2, self.d_hidden, 1)
        self.inference = layers(d_in, self.d_hidden, 2)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`(treated, control)`, each shaped (n,): logits, or real values."""
        treated, control = self.inference(x).unbind(-1)
        return treated, control

    def phase_at(self, step: int, n_steps: int) -> str:
        """Discriminator and generator take turns of 50 steps for the first half of training."""
        if step >= n_steps // 2:
            return "predict"
        turn = max(min(_STEPS_PER_TURN, n_steps // 8), 1)  # a short run still gets two turns each
        return "generator" if step // turn % 2 else "discriminator"

    def phase_parameters(self, phase: str) -> Iterator[nn.Parameter]:
        """Those of the one net that this phase trains."""
        _inputs.require_choice("phase", phase, self._PHASES)
        return self.get_submodule("inference" if phase == "predict" else phase).parameters()

    def _output_biases(self) -> list[tuple[Tensor, Tensor]]:
        return [(bias[0], bias[1]) for bias in map(last_bias, (self.generator, self.inference))]

    def objective(
        self,
        x: Tensor,
        y: Tensor,
        treatment: Tensor,
        *,
        sample_weight: Tensor | None = None,
        phase: str = "predict",
    ) -> Objective:
        """The loss of one phase. There are predictions only in `"predict"`, and otherwise None."""
        _inputs.require_choice("phase", phase, self._PHASES)
        y = y.to(x.dtype).view(-1, 1)
        arm = treatment.to(x.dtype).view(-1, 1)
        is_seen = torch.cat([arm, 1 - arm], 1) == 1  # (n, 2)
        with torch.set_grad_enabled(phase == "generator" and torch.is_grad_enabled()):
            noise = 2 * _uniform((len(x), _D_NOISE), x) - 1
            sighted = self.generator(torch.cat([x, 2 * arm - 1, y, noise], 1))
            guesses = self._expected(sighted)

        if phase == "predict":
            logits = self.inference(x)
            losses = self._row_losses(logits, torch.where(is_seen, y, guesses)).mean(1)
            return Objective(weighted_mean(losses, sample_weight), (logits[:, 0], logits[:, 1]))

        if self.outcome == "binary":
            # A probability beside a 0 or 1 would give the seen arm away, so the discriminator
            # gets a draw, and the gradient passes straight through it.
            drawn = (_uniform(guesses.shape, guesses) < guesses).to(x.dtype)
            guesses = guesses + (drawn - guesses).detach()
        verdict = self.discriminator(torch.cat([x, torch.where(is_seen, y, guesses)], 1))
        mistakes = functional.binary_cross_entropy_with_logits(verdict, arm, reduction="none")
        loss = weighted_mean(mistakes.view(-1), sample_weight)
        if phase == "generator":
            # Shown the outcome, the generator would copy it and learn nothing about either arm.
            blind = self.generator(torch.cat([x, x.new_zeros(len(x), 2), noise], 1))
            factual = self._factual_loss((blind[:, 0], blind[:, 1]), y, arm, sample_weight)
            # No outcome supervises the sighted guess, which drifts unless tied to the blind one.
            drift = self._row_losses(sighted, self._expected(blind.detach())).sum(1)
            loss = factual + weighted_mean(drift, sample_weight) - self.adversarial_weight * loss
        return Objective(loss, None)


def _uniform(shape: Sequence[int], like: Tensor) -> Tensor:
    # `torch.compile` cannot trace a generator, and the trainer, which has one, never compiles.
    generator = None if torch.compiler.is_compiling() else own_generator(like.device)
    return torch.rand(shape, generator=generator, dtype=like.dtype, device=like.device)
