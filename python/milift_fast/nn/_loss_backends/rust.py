"""The bag loss of CPU tensors, through the Rust core."""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ... import _core, _inputs
from ..._inputs import Array
from .._batch import NO_FEATURES, Batch, as_array
from .autograd import differentiable_gradients
from .operators import Call

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)

LOGITS_WARNING = (
    "BagMILLoss got 0/1 outcomes but predictions outside 0..1; if the model returns logits, "
    "use BagMILLoss(from_logits=True)"
)

# These are private to torch. Should one go, answering yes is slower but right.
_TORCH = torch._C  # noqa: SLF001
_is_graph_kept = getattr(_TORCH._autograd, "_get_current_graph_task_keep_graph", lambda: True)  # noqa: SLF001
_is_batched = getattr(_TORCH._functorch, "is_legacy_batchedtensor", lambda _: True)  # noqa: SLF001
is_transformed = getattr(_TORCH, "_are_functorch_transforms_active", lambda: True)


def run_kernel(treated: Tensor, control: Tensor, call: Call) -> tuple[Array, Array, Array, bool]:
    """The loss, both gradients, and whether the predictions look like logits."""
    batch, bag_size, scale, from_logits, order, is_auto = call
    logits = None
    if from_logits:
        logits = as_array(treated), as_array(control)
        # Torch's own sigmoid, of contiguous values, so that every path rounds and orders alike.
        treated, control = (torch.from_numpy(arm).sigmoid() for arm in logits)
    options = (bag_size, scale, is_auto, False, None if order is None else as_array(order), logits)
    value, grad_treated, grad_control, looks_like_logits = _core.bag_loss(
        as_array(treated), as_array(control), batch.rows(), options
    )
    if value > _LARGEST_FLOAT32 and grad_treated.itemsize == 4:
        value = math.inf  # as the cast would, but without NumPy's warning
    return np.array(value, grad_treated.dtype), grad_treated, grad_control, looks_like_logits


class KernelLoss(torch.autograd.Function):
    """`run_kernel`, in the graph."""

    @staticmethod
    def forward(ctx: Any, treated: Tensor, control: Tensor, call: tuple[Any, ...]) -> Tensor:
        ctx.call, warn = call
        value, *ctx.gradients, looks_like_logits = run_kernel(treated, control, ctx.call)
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


def compiled_bag_loss(treated: Tensor, control: Tensor, call: Call) -> Tensor:
    loss: Tensor = torch.ops.milift_fast.bag_loss(
        treated, control, *call.columns(), call.order, call.bag_size, call.from_logits
    )[0]
    return loss * call.scale


def _call_of(arguments: tuple[Any, ...]) -> Call:
    """From those of the operator that follow the predictions."""
    *columns, order, bag_size, from_logits = arguments
    return Call(Batch(NO_FEATURES, *columns), bag_size, 1.0, from_logits, order)


@functools.cache
def _warn_once_about_logits() -> None:
    _inputs.warn(LOGITS_WARNING)


def _run_operator(treated: Tensor, control: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    *results, looks_like_logits = run_kernel(treated, control, _call_of(rest))
    if looks_like_logits:
        _warn_once_about_logits()
    return tuple(map(torch.from_numpy, results))


def _operator_shapes(treated: Tensor, control: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return treated.new_empty(()), treated.new_empty(treated.shape), control.new_empty(control.shape)


def _save_for_operator(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.mark_non_differentiable(*output[1:])
    ctx.save_for_backward(*inputs[:2], *output[1:])
    ctx.call = _call_of(inputs[2:])


def _operator_backward(ctx: Any, grad_loss: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    if torch.is_grad_enabled():
        gradients = differentiable_gradients(ctx, grad_loss)
    else:
        gradients = ctx.saved_tensors[2] * grad_loss, ctx.saved_tensors[3] * grad_loss
    return *gradients, *[None] * 7


torch.library.impl(_OPERATOR, "cpu", _run_operator)
torch.library.register_fake(_OPERATOR, _operator_shapes)
torch.library.register_autograd(_OPERATOR, _operator_backward, setup_context=_save_for_operator)
