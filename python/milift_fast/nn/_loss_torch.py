"""The bag loss in torch operators: for other devices, and for derivatives past the first.

Nothing here reads a value back to the host, so a bad value gives NaN rather than an error.
"""

import torch
from torch import Tensor

from ._loss_inputs import Targets


def bag_loss(
    treated: Tensor,
    control: Tensor,
    targets: Targets,
    bag_size: int,
    scale: float,
    from_logits: bool,
) -> Tensor:
    dtype = torch.float64 if treated.is_cpu else treated.dtype
    valid = _valid_rows(treated, control, targets).all()
    # Multiplying, unlike selecting, carries the NaN into every gradient.
    poison = torch.where(valid, 1.0, torch.nan).to(treated.dtype)
    treated, control = treated * poison, control * poison
    if from_logits:
        treated, control = treated.contiguous().sigmoid(), control.contiguous().sigmoid()

    order = targets.order
    if order is None:
        # Adding zero turns -0.0 into 0.0.
        order = torch.argsort((treated - control).detach() + 0.0, descending=True, stable=True)
    is_treated = targets.treatment == 1
    own_arm = torch.where(is_treated, treated, control).to(dtype)
    residuals = _row_factors(is_treated, targets, dtype) * (targets.y.to(dtype) - own_arm)
    padded = torch.nn.functional.pad(residuals.gather(0, order), (0, -order.shape[0] % bag_size))
    return (scale * padded.view(-1, bag_size).sum(1).square().sum()).to(treated.dtype)


@torch.no_grad()
def inverse_noise(targets: Targets, dtype: torch.dtype, variance: float | Tensor | None) -> Tensor:
    """One over the expected loss of predicting the mean outcome for all, or 0 if that is 0."""
    factors = _row_factors(targets.treatment == 1, targets, dtype)
    if variance is None:
        y = targets.y.to(dtype)
        y = y - y[0]  # so that equal outcomes have a variance of exactly 0
        weight = torch.ones_like(y) if targets.weight is None else targets.weight.to(dtype)
        mean = (weight * y).sum() / weight.sum()
        variance = (weight * (y - mean).square()).sum() / weight.sum()
    noise = factors.square().sum() * variance
    return torch.where(noise > 0, noise.reciprocal(), 0.0)


def _valid_rows(treated: Tensor, control: Tensor, targets: Targets) -> Tensor:
    y, treatment, weight, propensity, _ = targets
    valid = treated.isfinite() & control.isfinite() & y.isfinite()
    valid = valid & ((treatment == 0) | (treatment == 1))
    if weight is not None:
        valid = valid & weight.isfinite() & (weight >= 0)
    if isinstance(propensity, Tensor):
        valid = valid & (propensity > 0) & (propensity < 1)
    return valid


def _row_factors(is_treated: Tensor, targets: Targets, dtype: torch.dtype) -> Tensor:
    """`w / u` for treated rows and `-w / (1 - u)` for control rows."""
    arm = is_treated.to(dtype)
    weight = torch.ones_like(arm) if targets.weight is None else targets.weight.to(dtype)
    share = targets.propensity
    if share is not None:
        share = share.to(dtype) if isinstance(share, Tensor) else share
        return weight * (arm / share - (1 - arm) / (1 - share))
    in_treated, in_control = (weight * arm).sum(), (weight * (1 - arm)).sum()
    factors = weight * (in_treated + in_control) / torch.where(is_treated, in_treated, -in_control)
    return torch.where((in_treated > 0) & (in_control > 0), factors, 0.0)
