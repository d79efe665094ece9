"""The ensemble on a CPU: its passes run in the core, as autograd functions of its parameters.

`nn.Ensemble` is the same in torch operators, for other devices and as the tests' reference.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .._inputs import Array
from .._models import ensemble_kernel, kernel_parameters, tensors_of
from ..nn import Batch, Ensemble, as_array, treated_and_control


class CoreEnsemble:
    """Reads the network's parameters in place, so they must not be replaced while it is in use."""

    def __init__(self, network: Ensemble) -> None:
        for first in network._sparse_weights():
            first.data = first.data.mT.contiguous().mT  # the same shape, ramp-major in memory
        tensors, self.parameters = tensors_of(network), list(network.parameters())
        self.kernel = ensemble_kernel(tensors, network.effect.scale)
        self.arrays, self.is_binary = kernel_parameters(tensors), network.outcome == "binary"
        self._layouts = [(parameter.shape, parameter.stride()) for parameter in self.parameters]
        self._part: tuple[Batch | None, tuple[Any, ...]] = None, ()

    def members(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Each member's `(treated, control)`, as the module gives them."""
        arms = _Members.apply(self, as_array(x), *self.parameters)
        return treated_and_control(arms.permute(1, 2, 0))

    def base_loss(self, part: Batch, rows: Tensor) -> Tensor:
        """Of these rows, in one pass that neither copies them nor visits a member's own fold."""
        if self._part[0] is not part:
            columns = part.x, part.y, part.treatment, part.weight, part.fold
            self._part = part, tuple(None if one is None else as_array(one) for one in columns)
        return _BaseLoss.apply(self, (self._part[1], rows.numpy()), *self.parameters)  # type: ignore[no-any-return]

    def as_tensors(self, gradients: list[Array]) -> list[Tensor]:
        pairs = zip(gradients, self._layouts, strict=True)
        return [torch.from_numpy(flat).as_strided(*layout) for flat, layout in pairs]


class _Members(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, core: CoreEnsemble, x: Array, *_: Tensor) -> Tensor:
        ctx.core, ctx.x = core, x
        n_members = len(core.arrays[0])
        flat = core.kernel.members(core.arrays).each(x)
        return torch.from_numpy(flat.reshape(n_members, len(x), -1).transpose(2, 0, 1).copy())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.core.kernel.backward(ctx.core.arrays, ctx.x, as_array(slopes))
        return None, None, *ctx.core.as_tensors(gradients)


class _BaseLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, core: CoreEnsemble, rows: tuple[Any, Array], *_: Tensor) -> Tensor:
        loss, ctx.gradients = core.kernel.loss(core.arrays, *rows, core.is_binary)
        ctx.core = core
        return torch.tensor(loss, dtype=torch.float32, device="cpu")

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        if (factor := slope.item()) != 1:
            return (
                None,
                None,
                *ctx.core.as_tensors([np.float32(factor) * one for one in ctx.gradients]),
            )
        return None, None, *ctx.core.as_tensors(ctx.gradients)


_counts_to_restore: list[int] = []  # one for each fit under way


@contextlib.contextmanager
def one_torch_thread() -> Iterator[None]:
    """Torch's idle threads spin beside the core's, and its sums depend on their number."""
    # A thread that starts during another's fit sees that fit's 1.
    n_threads = max([torch.get_num_threads(), *_counts_to_restore])
    _counts_to_restore.append(n_threads)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_threads)
        _counts_to_restore.remove(n_threads)
