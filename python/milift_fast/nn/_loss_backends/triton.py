"""The bag loss of CUDA tensors in two Triton kernels and a sort. Nothing visits the host."""

from typing import Any

import torch
import triton
from torch import Tensor

from . import triton_kernels
from .autograd import differentiable_gradients
from .operators import Call

_ROWS_PER_PROGRAM = 512
_COMPILING = {"enable_fp_fusion": False}  # as in the Rust core


def run_kernels(treated: Tensor, control: Tensor, call: Call) -> tuple[Tensor, Tensor]:
    """The loss in float64, and both arms' gradients, shaped (2, n)."""
    # Triton would narrow a Python float to float32.
    data, (_, bag_size, _, from_logits, order, _) = call.columns(), call
    columns = [None if part is None else part.contiguous() for part in (treated, control, *data)]
    n_rows, device = len(treated), treated.device

    uplift, n_programs = treated.new_empty(n_rows), triton.cdiv(n_rows, _ROWS_PER_PROGRAM)
    totals = torch.empty(n_programs, 3, dtype=torch.float64, device=device)
    triton_kernels.scan_rows[(n_programs,)](
        *columns, uplift, totals, n_rows, from_logits, _ROWS_PER_PROGRAM, **_COMPILING
    )
    if order is None:
        order = torch.argsort(uplift, descending=True, stable=True)

    width = min(triton.next_power_of_2(bag_size), _ROWS_PER_PROGRAM)
    n_bags = _ROWS_PER_PROGRAM // width
    n_programs = triton.cdiv(n_rows, n_bags * bag_size)
    losses, gradients = totals.new_empty(n_programs), treated.new_empty(2, n_rows)
    tiling = n_bags, width, triton.cdiv(bag_size, width)
    triton_kernels.sum_bags[(n_programs,)](
        *columns,
        order,
        totals.sum(0),
        losses,
        *gradients,
        n_rows,
        bag_size,
        from_logits,
        *tiling,
        **_COMPILING,
    )
    return losses.sum(), gradients


class KernelLoss(torch.autograd.Function):
    """`run_kernels`, in the graph."""

    @staticmethod
    def forward(ctx: Any, treated: Tensor, control: Tensor, call: Call) -> Tensor:
        ctx.call, ctx.scale = call, call.scale
        with torch.cuda.device_of(treated):  # Triton launches on the current GPU
            loss, gradients = run_kernels(treated, control, call)
        ctx.save_for_backward(treated, control, gradients)
        return (loss if ctx.scale == 1 else ctx.scale * loss).to(treated.dtype)

    @staticmethod
    def backward(ctx: Any, grad_loss: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            return *differentiable_gradients(ctx, grad_loss), None
        factor = grad_loss if ctx.scale == 1 else ctx.scale * grad_loss
        return *(ctx.saved_tensors[2] * factor), None
