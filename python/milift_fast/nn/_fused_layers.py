"""A stack of ReLU layers as one autograd step, for training wide networks on the CPU."""

import weakref
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

# With fewer multiplications in its widest layer, a stack is faster in torch's own operators.
_MIN_MULTIPLICATIONS = 1 << 24


class _Buffers(dict[tuple[str, int], Tensor]):
    """Memory that every step reuses. Fresh memory would fault on each page."""

    def sized(self, name: str, layer: int, n_rows: int, width: int) -> Tensor:
        if len(self.get((name, layer), ())) < n_rows:
            self[name, layer] = torch.empty(n_rows, width, dtype=torch.float32, device="cpu")
        return self[name, layer][:n_rows]


# Outside the modules, so that it is neither copied nor saved with them.
_BUFFERS = weakref.WeakKeyDictionary[nn.Module, _Buffers]()


def run_layers(stack: nn.Sequential, x: Tensor) -> Tensor:
    """What `stack(x)` gives, for a stack made by `layers`, with first derivatives only.

    The next call overwrites the result, after which torch refuses to differentiate it.
    """
    if x.is_cpu and x.dtype is torch.float32 and not torch.is_autocast_enabled("cpu"):
        linear = [layer for layer in stack if isinstance(layer, nn.Linear)]
        if any(len(x) * layer.weight.numel() >= _MIN_MULTIPLICATIONS for layer in linear):
            parameters = [part for layer in linear for part in (layer.weight, layer.bias)]
            buffers = _BUFFERS.setdefault(stack, _Buffers())
            return _Layers.apply(x, buffers, len(stack) // 2, *parameters)  # type: ignore[no-any-return]
    return stack(x)  # type: ignore[no-any-return]


def release_buffers(network: nn.Module) -> None:
    for module in network.modules():
        _BUFFERS.pop(module, None)


class _Layers(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, buffers: _Buffers, n_relus: int, *parameters: Tensor
    ) -> Tensor:
        weights, values = parameters[::2], [x]
        for at, (weight, bias) in enumerate(zip(weights, parameters[1::2], strict=True)):
            x = torch.mm(x, weight.T, out=buffers.sized("value", at, len(x), len(weight))).add_(
                bias
            )
            values.append(x.relu_() if at < n_relus else x)
        ctx.buffers, ctx.n_relus, ctx.n_layers = buffers, n_relus, len(weights)
        ctx.save_for_backward(*weights, *values)
        return x

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, values = ctx.saved_tensors[: ctx.n_layers], ctx.saved_tensors[ctx.n_layers :]
        x, sized, rows = values[0], ctx.buffers.sized, None
        if ctx.n_relus < ctx.n_layers:
            # A head gets no gradient from the other arm's rows, so they are skipped.
            rows = gradient.any(1).nonzero().view(-1)
            gradient = gradient.index_select(0, rows)
            values = [
                torch.index_select(value, 0, rows, out=sized("kept", at, *value.shape)[: len(rows)])
                for at, value in enumerate(values[:-1])
            ]

        def room(at: int, width: int) -> Tensor:
            return sized("gradient", at, len(x), width)[: len(gradient)]  # type: ignore[no-any-return]

        found: list[Tensor] = []
        for at, weight in reversed(list(enumerate(weights))):
            if at < ctx.n_relus:
                masked = room(at + 1, len(weight))
                gradient = torch.ops.aten.threshold_backward(
                    gradient, values[at + 1], 0, grad_input=masked
                )
            found[:0] = _outer_sum(gradient, values[at]), gradient.sum(0)
            if at or ctx.needs_input_grad[0]:
                gradient = torch.mm(gradient, weight, out=room(at, weight.shape[1]))
        if not ctx.needs_input_grad[0]:
            return None, None, None, *found
        if rows is not None:
            gradient = sized("spread", 0, *x.shape).zero_().index_copy_(0, rows, gradient)
        return gradient, None, None, *found


def _outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """`left.T @ right`. A product is faster with its narrow side first."""
    if 4 * right.shape[1] >= left.shape[1]:
        return left.T @ right
    return (right.T @ left).T.clone(memory_format=torch.contiguous_format)
