"""The bag loss in the Rust core, in torch operators and in Triton, and the choice among them."""

from collections.abc import Callable

import torch
from torch import Tensor

from .._fused_cuda import is_fused_cuda
from . import operators, rust
from .operators import Call, inverse_noise
from .rust import LOGITS_WARNING, is_transformed

__all__ = ["LOGITS_WARNING", "Call", "bag_loss", "inverse_noise", "is_transformed"]


def bag_loss(treated: Tensor, control: Tensor, call: Call, warn: Callable[[], None]) -> Tensor:
    """`warn` is called if the predictions look like logits."""
    loss: Tensor
    is_in_core = treated.is_cpu and not torch.compiler.is_compiling()
    if call.is_auto and not is_in_core:
        factor = operators.auto_factor(call, treated.dtype)
        unweighted = Call(call.batch, call.bag_size, call.scale, call.from_logits, call.order)
        return bag_loss(treated, control, unweighted, warn) * factor
    if torch.compiler.is_compiling():
        run = rust.compiled_bag_loss if treated.is_cpu else operators.bag_loss
        return run(treated, control, call)
    if is_transformed():  # the tensors of torch.func have no memory to read
        loss = operators.bag_loss(treated, control, call)
    elif treated.is_cpu:
        loss = rust.KernelLoss.apply(treated, control, (call, warn))
    elif is_fused_cuda(treated):
        loss = _triton_loss().apply(treated, control, call)
    else:
        loss = operators.bag_loss(treated, control, call)
    return loss


def _triton_loss() -> type[torch.autograd.Function]:
    try:
        from .triton import KernelLoss
    except ImportError as error:
        raise ImportError(
            "MILIFT_FUSED_CUDA=1 needs Triton, which comes with torch on Linux only; unset it"
        ) from error
    return KernelLoss
