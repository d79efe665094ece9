"""The bag loss of CPU tensors, through the Rust core."""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core, _inputs
from .._inputs import Array
from ._loss_autograd import differentiable_gradients
from ._loss_inputs import Targets

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)

LOGITS_WARNING = (
    "BagMILLoss got 0/1 outcomes but predictions outside 0..1; if the model returns logits, "
    "use BagMILLoss(from_logits=True)"
)

# These are private to torch. Should one go, answering yes is slower but right.
_is_graph_kept = getattr(torch._C._autograd, "_get_current_graph_task_keep_graph", lambda: True)
_is_batched = getattr(torch._C._functorch, "is_legacy_batchedtensor", lambda _: True)
is_transformed = getattr(torch._C, "_are_functorch_transforms_active", lambda: True)


def _array(tensor: Tensor) -> Array:
    array = tensor.numpy()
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


class KernelLoss(torch.autograd.Function):
    """`run_kernel`, in the graph."""

    @staticmethod
    def forward(ctx: Any, treated: Tensor, control: Tensor, call: tuple[Any, ...]) -> Tensor:
        ctx.arguments, warn = call
        value, *ctx.gradients, looks_like_logits = run_kernel(treated, control, *ctx.arguments)
        if looks_like_logits:
            warn()
        ctx.save_for_backward(treated, control)
        return torch.from_numpy(value)

    @staticmethod
    def backward(ctx: Any, grad_loss: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled() or ctx.gradients is None:
            return *differentiable_gradients(ctx, grad_loss), None
        grad_treated, grad_control = map(torch.from_numpy, ctx.gradients)
        if (
            torch.compiler.is_compiling()
            or _is_graph_kept()
            or is_transformed()
            or _is_batched(grad_loss)
        ):
            return grad_treated * grad_loss, grad_control * grad_loss, None
        ctx.gradients = None  # nothing else will read them, so they are handed over
        if (factor := grad_loss.item()) == 1:
            return grad_treated, grad_control, None
        return grad_treated.mul_(factor), grad_control.mul_(factor), None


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
    columns = targets.with_propensity_per_row()
    outputs = torch.ops.milift_fast.bag_loss(treated, control, *columns, bag_size, from_logits)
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
        gradients = differentiable_gradients(ctx, grad_loss)
    else:
        gradients = ctx.saved_tensors[2] * grad_loss, ctx.saved_tensors[3] * grad_loss
    return *gradients, *[None] * 7


torch.library.impl(_OPERATOR, "cpu", _run_operator)
torch.library.register_fake(_OPERATOR, _operator_shapes)
torch.library.register_autograd(_OPERATOR, _operator_backward, setup_context=_save_for_operator)
