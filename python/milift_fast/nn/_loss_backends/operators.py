"""The bag loss in torch operators: for other devices, and for derivatives past the first.

Nothing here reads a value back to the host, so a bad value gives NaN rather than an error.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ..._data import inverse_propensity
from .._batch import Batch


class Call(NamedTuple):
    """All that the loss needs beside the predictions."""

    batch: Batch
    bag_size: int
    scale: float
    from_logits: bool
    order: Tensor | None = None  # replaces the order by uplift
    is_auto: bool = False  # whether `auto_factor` multiplies the scale

    def columns(self) -> tuple[Tensor | None, ...]:
        """Outcome, treatment, weight and propensity, for kernels that take tensors only."""
        batch = self.batch
        propensity = batch.propensity
        if isinstance(propensity, float):
            propensity = torch.full_like(batch.y, propensity, dtype=torch.float64)
        return batch.y, batch.treatment, batch.weight, propensity


def bag_loss(treated: Tensor, control: Tensor, call: Call) -> Tensor:
    batch, bag_size, scale, from_logits, order, is_auto = call
    dtype = torch.float64 if treated.is_cpu else treated.dtype
    valid = _valid_rows(treated, control, batch).all()
    # Multiplying, unlike selecting, carries the NaN into every gradient.
    poison = torch.where(valid, 1.0, torch.nan).to(treated.dtype)
    treated, control = treated * poison, control * poison
    if from_logits:
        treated, control = treated.contiguous().sigmoid(), control.contiguous().sigmoid()

    if order is None:
        # Adding zero turns -0.0 into 0.0.
        order = torch.argsort((treated - control).detach() + 0.0, descending=True, stable=True)
    is_treated = batch.treatment == 1
    observed = torch.where(is_treated, treated, control).to(dtype)
    residuals = _row_factors(batch, dtype) * (batch.y.to(dtype) - observed)
    padded = torch.nn.functional.pad(residuals.gather(0, order), (0, -order.shape[0] % bag_size))
    loss = scale * padded.view(-1, bag_size).sum(1).square().sum()
    return (loss * auto_factor(call, dtype) if is_auto else loss).to(treated.dtype)


def auto_factor(call: Call, dtype: torch.dtype) -> Tensor:
    """One over the loss of noise, in the unit of a mean log loss, or of a mean squared error."""
    y = call.batch.y
    n_responders = (y != 0).sum()
    rate = (n_responders.to(dtype) + 1) / (y.shape[0] + 2)
    # A batch of nothing but zeros could as well be revenue.
    is_binary = ((y == 0) | (y == 1)).all() & (n_responders >= (0 if call.from_logits else 1))
    return inverse_noise(call.batch, dtype, torch.where(is_binary, rate * (1 - rate), 0.5))


@torch.no_grad()
def inverse_noise(batch: Batch, dtype: torch.dtype, variance: float | Tensor | None) -> Tensor:
    """One over the expected loss of predicting the mean outcome for all, or 0 if that is 0."""
    factors = _row_factors(batch, dtype)
    if variance is None:
        y = batch.y.to(dtype)
        y = y - y[0]  # so that equal outcomes have a variance of exactly 0
        weight = batch.weights().to(dtype)
        mean = (weight * y).sum() / weight.sum()
        variance = (weight * (y - mean).square()).sum() / weight.sum()
    noise = factors.square().sum() * variance
    return torch.where(noise > 0, noise.reciprocal(), 0.0)


def _valid_rows(treated: Tensor, control: Tensor, batch: Batch) -> Tensor:
    y, treatment, weight, propensity = batch.y, batch.treatment, batch.weight, batch.propensity
    valid = treated.isfinite() & control.isfinite() & y.isfinite()
    valid = valid & ((treatment == 0) | (treatment == 1))
    if weight is not None:
        valid = valid & weight.isfinite() & (weight >= 0)
    if isinstance(propensity, Tensor):
        valid = valid & (propensity > 0) & (propensity < 1)
    return valid


def _row_factors(batch: Batch, dtype: torch.dtype) -> Tensor:
    """`w / u` for treated rows and `-w / (1 - u)` for control rows."""
    arm = (batch.treatment == 1).to(dtype)
    weight = batch.weights().to(dtype)
    share = batch.propensity
    signed = (2 * arm - 1) * weight
    if share is not None:
        share = share.to(dtype) if isinstance(share, Tensor) else torch.full_like(arm, share)
        return signed * inverse_propensity(arm, share)  # type: ignore[no-any-return]
    in_treated, in_control = (weight * arm).sum(), (weight * (1 - arm)).sum()
    factors = signed * inverse_propensity(arm, in_treated / (in_treated + in_control))
    return torch.where((in_treated > 0) & (in_control > 0), factors, 0.0)
