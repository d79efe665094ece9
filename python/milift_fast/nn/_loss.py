"""The bag-wise multiple-instance loss, as a torch module."""

from typing import Literal

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .. import _inputs
from . import _loss_inputs
from ._batch import NO_FEATURES, Batch
from ._loss_backends import LOGITS_WARNING, Call, bag_loss, inverse_noise

# Of the loss over its noise. A bag's pull grows with its size, so larger bags get less.
_AUTO_WEIGHT, _AUTO_BAG_SIZE = 0.02, 64


class BagMILLoss(torch.nn.Module):
    """The bag loss of Zhao et al. (2022), to add to the loss of any two-headed model.

    A batch is ordered by predicted uplift and cut into bags. The loss is the squared gap between
    each bag's observed and predicted effect, summed over bags and weighted. Train on
    `base_loss + BagMILLoss()(...)`. It steadies a network that overfits, and does little for one
    that is stopped in time. It assumes calibrated predictions, which class weights and focal
    losses spoil.

    A batch with one arm and no `propensity` gives 0, and a non-finite prediction gives NaN. A bad
    outcome, treatment, weight or propensity raises on the CPU, and gives NaN on other devices.

    Args:
        bag_size: Rows per bag. A short last bag is kept.
        reduction: `"auto"` is already weighted, for a mean log loss of 0/1 outcomes or a mean
            squared error of amounts; its rule may improve between releases. The others are the
            paper's `"sum"` over bags; `"mean"`, which divides that by the number of rows; and
            `"scaled"`, which divides it by what noise alone would give.
        bagging: `"sorted"` by uplift, or `"random"`, with a new permutation for every call.
        from_logits: Apply the sigmoid to the predictions first.
        generator: The source of random bags; torch's default generator if omitted.
            `torch.compile(fullgraph=True)` cannot trace a generator: use `torch.manual_seed` there.
        outcome_variance: For `"scaled"`; the batch's if omitted. Give that of all training rows
            if a batch holds few responders, or 1 beside a squared error in the outcome's units.

    >>> p_treated, p_control = torch.tensor([0.5, 0.5]), torch.tensor([0.25, 0.25])
    >>> paper_loss = BagMILLoss(reduction="sum")
    >>> paper_loss(p_treated, p_control, torch.tensor([1, 0]), torch.tensor([1, 0]))
    tensor(2.2500)
    """

    # Pickles name the class by this path, which outlives the package's inner layout.
    __module__ = "milift_fast.nn"

    def __init__(
        self,
        bag_size: int = 64,
        *,
        reduction: Literal["sum", "mean", "scaled", "auto"] = "auto",
        bagging: Literal["sorted", "random"] = "sorted",
        from_logits: bool = False,
        generator: torch.Generator | None = None,
        outcome_variance: float | None = None,
    ) -> None:
        super().__init__()
        _inputs.require_choice("reduction", reduction, ("sum", "mean", "scaled", "auto"))
        if outcome_variance is not None and (
            reduction != "scaled" or not _inputs.non_negative("outcome_variance", outcome_variance)
        ):
            raise ValueError(
                f"outcome_variance is {outcome_variance}; give one above 0, with reduction='scaled'"
            )
        _inputs.require_choice("bagging", bagging, ("sorted", "random"))
        if generator is not None and not isinstance(generator, torch.Generator):
            raise TypeError(f"generator is {generator!r}; pass torch.Generator().manual_seed(...)")
        self.bag_size = _inputs.whole_number("bag_size", bag_size)
        self.reduction = reduction
        self.bagging = bagging
        self.from_logits = bool(from_logits)
        self.generator = generator
        self.outcome_variance = outcome_variance
        self._warned = False

    def forward(
        self,
        p_treated: Tensor,
        p_control: Tensor,
        y: Tensor | ArrayLike,
        treatment: Tensor | ArrayLike,
        *,
        propensity: Tensor | ArrayLike | None = None,
        sample_weight: Tensor | ArrayLike | None = None,
    ) -> Tensor:
        """The bag loss alone, as a scalar. Gradients flow into the two predictions only.

        Args:
            p_treated: Each row's predicted outcome if treated, shaped (n,) or (n, 1); or with a
                column for each of several treated arms. The loss is then the mean over those, with
                other arms' rows weighing 0.
            p_control: The same if not treated.
            y: Observed outcomes: 0/1, or any finite numbers.
            treatment: 0 for control rows, and 1 for treated rows, or their arm's number from 1.
            propensity: The chance of treatment, one number or one per row. It replaces the
                batch's treated share. Several arms each have their own.
            sample_weight: Multiplies each row's term.
        """
        treated, control = p_treated, p_control
        column = _loss_inputs.column
        if not _loss_inputs.are_plain(treated, control, y, treatment):
            treated, control = _loss_inputs.predictions(treated, control)
            if not isinstance(y, Tensor) or not isinstance(treatment, Tensor):
                others = {"propensity": propensity, "sample_weight": sample_weight}
                _inputs.require_same_index({"y": y, "treatment": treatment, **others})
            y = column("y", y, control)
            treatment = column("treatment", treatment, control)
        batch = Batch(
            NO_FEATURES,
            y,  # type: ignore[arg-type]
            treatment,  # type: ignore[arg-type]
            None if sample_weight is None else column("sample_weight", sample_weight, control),
            None if propensity is None else _loss_inputs.propensity(propensity, treated),
        )
        if treated.ndim == 1:
            return self._of_two_arms(treated, control, batch)
        pairs = zip(treated.unbind(1), _loss_inputs.pairs(batch, treated), strict=True)
        return torch.stack([self._of_two_arms(arm, control, pair) for arm, pair in pairs]).mean()

    def _of_two_arms(self, treated: Tensor, control: Tensor, batch: Batch) -> Tensor:
        n_rows = treated.shape[0]
        scale = 1 / n_rows if self.reduction == "mean" else 1.0
        bag_size = min(self.bag_size, n_rows)
        if is_auto := self.reduction == "auto":
            scale = _AUTO_WEIGHT * min(_AUTO_BAG_SIZE / self.bag_size, 1.0)
        order = self._random_order(treated) if self.bagging == "random" else None
        call = Call(batch, bag_size, scale, self.from_logits, order, is_auto)
        loss = bag_loss(treated, control, call, self._warn_once)
        if self.reduction == "scaled":
            return loss * inverse_noise(batch, treated.dtype, self.outcome_variance)
        return loss

    def _warn_once(self) -> None:
        if not self._warned:
            self._warned = True
            _inputs.warn(LOGITS_WARNING)

    def extra_repr(self) -> str:
        return (
            f"bag_size={self.bag_size}, reduction={self.reduction!r}, "
            f"bagging={self.bagging!r}, from_logits={self.from_logits}"
            + (f", outcome_variance={self.outcome_variance}" if self.outcome_variance else "")
        )

    def _random_order(self, treated: Tensor) -> Tensor:
        if self.generator is None:
            return torch.randperm(treated.shape[0], device=treated.device)
        device = self.generator.device
        order = torch.randperm(treated.shape[0], generator=self.generator, device=device)
        return order.to(treated.device, non_blocking=treated.is_cuda)  # MPS would read it too late
