"""What the kernels that return the bag loss with its gradients share."""

from typing import Any

import torch
from torch import Tensor

from . import operators


def differentiable_gradients(ctx: Any, grad_loss: Tensor) -> tuple[Tensor, Tensor]:
    """A kernel's gradients are constants, so under `create_graph` they are derived anew."""
    # The views keep the two arms' gradients apart even if one was computed from the other.
    treated, control = (
        saved.view_as(saved) if saved.requires_grad else saved.detach().requires_grad_()
        for saved in ctx.saved_tensors[:2]
    )
    loss = operators.bag_loss(treated, control, ctx.call)
    gradients = torch.autograd.grad(loss, (treated, control), grad_loss, create_graph=True)
    return gradients[0], gradients[1]
