"""The bag loss of CPU tensors, through the Rust core."""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core, _inputs
from .._inputs import Array
from . import _loss_torch
from ._loss_inputs import Targets

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)

LOGITS_WARNING = (
    "BagMILLoss got 0/1 outcomes but predictions outside 0..1; if the model returns logits, "
    "use BagMILLoss(from_logits=True)"
)


def _array(tensor: Tensor) -> Array:
    array = (tensor.detach() if tensor.requires_grad else tensor).numpy()
    return array if array.flags.carray else array.copy()


def run_kernel(
    treated: Tensor,
    control: Tensor,
    targets: Targets,
    bag_size: int,
    scale: float,
    from_logits: bool,
) -> tuple[Array, Array, Array, bool]:
    """The loss, both gradients, and whether the predictions look like logits."""
    logits = None
    if from_logits:
        logits = _array(treated), _array(control)
        # Torch's own sigmoid, of contiguous values, so that every path rounds and orders alike.
        treated, control = (torch.from_numpy(arm).sigmoid() for arm in logits)
    y, treatment, weight, propensity, order = targets
    rows = (
        _array(y),
        _array(treatment),
        None if weight is None else _array(weight),
        _array(propensity) if isinstance(propensity, Tensor) else propensity,
        False,
    )
    options = (bag_size, scale, False, None if order is None else _array(order), logits)
    value, grad_treated, grad_control, looks_like_logits = _core.bag_loss(
        _array(treated), _array(control), rows, options
    )
    if value > _LARGEST_FLOAT32 and grad_treated.itemsize == 4:
        value = math.inf  # as the cast would, but without NumPy's warning
    return np.array(value, grad_treated.dtype), grad_treated, grad_control, looks_like_logits


class AttachGradient(torch.autograd.Function):
    """Joins a result of `run_kernel` to the graph."""

    @staticmethod
    def forward(ctx: Any, treated: Tensor, control: Tensor, call: tuple[Any, ...]) -> Tensor:
        value, ctx.grad_treated, ctx.grad_control, ctx.arguments = call
        ctx.save_for_backward(treated, control)
        return torch.from_numpy(value)

    @staticmethod
    def backward(ctx: Any, grad_loss: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            return *_differentiable_gradients(ctx, grad_loss), None
        grad_treated = torch.from_numpy(ctx.grad_treated)
        grad_control = torch.from_numpy(ctx.grad_control)
        return grad_treated.mul(grad_loss), grad_control.mul(grad_loss), None


def _differentiable_gradients(ctx: Any, grad_loss: Tensor) -> tuple[Tensor, Tensor]:
    """The stored gradients are constants, so under `create_graph` they are derived anew."""
    # The views keep the two arms' gradients apart even if one was computed from the other.
    treated, control = (
        saved.view_as(saved) if saved.requires_grad else saved.detach().requires_grad_()
        for saved in ctx.saved_tensors[:2]
    )
    loss = _loss_torch.bag_loss(treated, control, *ctx.arguments)
    gradients = torch.autograd.grad(loss, (treated, control), grad_loss, create_graph=True)
    return gradients[0], gradients[1]


# torch.compile cannot trace into the core, so it calls this operator instead.
_OPERATOR = "milift_fast::bag_loss"
torch.library.define(
    _OPERATOR,
    "(Tensor treated, Tensor control, Tensor y, Tensor treatment, Tensor? weight, "
    "Tensor? propensity, Tensor? order, SymInt bag_size, bool from_logits) "
    "-> (Tensor, Tensor, Tensor)",
)


def compiled_bag_loss(
    treated: Tensor,
    control: Tensor,
    targets: Targets,
    bag_size: int,
    scale: float,
    from_logits: bool,
) -> Tensor:
    if isinstance(targets.propensity, float):
        per_row = torch.full_like(treated, targets.propensity, dtype=torch.float64)
        targets = targets._replace(propensity=per_row)
    outputs = torch.ops.milift_fast.bag_loss(treated, control, *targets, bag_size, from_logits)
    loss: Tensor = outputs[0]
    return loss * scale


@functools.cache
def _warn_once_about_logits() -> None:
    _inputs.warn(LOGITS_WARNING)


def _run_operator(treated: Tensor, control: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    *targets, bag_size, from_logits = rest
    *results, looks_like_logits = run_kernel(
        treated, control, Targets(*targets), bag_size, 1.0, from_logits
    )
    if looks_like_logits:
        _warn_once_about_logits()
    return tuple(map(torch.from_numpy, results))


def _operator_shapes(treated: Tensor, control: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return treated.new_empty(()), treated.new_empty(treated.shape), control.new_empty(control.shape)


def _save_for_operator(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    treated, control, *targets, bag_size, from_logits = inputs
    ctx.mark_non_differentiable(*output[1:])
    ctx.save_for_backward(treated, control, *output[1:])
    ctx.arguments = Targets(*targets), bag_size, 1.0, from_logits


def _operator_backward(ctx: Any, grad_loss: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    if torch.is_grad_enabled():
        gradients = _differentiable_gradients(ctx, grad_loss)
    else:
        gradients = ctx.saved_tensors[2] * grad_loss, ctx.saved_tensors[3] * grad_loss
    return *gradients, *[None] * 7


torch.library.impl(_OPERATOR, "cpu", _run_operator)
torch.library.register_fake(_OPERATOR, _operator_shapes)
torch.library.register_autograd(_OPERATOR, _operator_backward, setup_context=_save_for_operator)
