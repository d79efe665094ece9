"""Shape, dtype and device checks of the bag loss. None of them reads a tensor's values."""

from typing import Any

import torch
from torch import Tensor

from .. import _inputs

_PREDICTION_DTYPES = (torch.float32, torch.float64)
_COLUMN_DTYPES = (*_PREDICTION_DTYPES, torch.int64, torch.uint8, torch.int8, torch.int32)


def are_plain(p_treated: Any, p_control: Any, y: Any, treatment: Any) -> bool:
    """Whether the four need no conversion. This is the usual case, and the cheapest to check."""
    return (
        type(p_treated) is type(p_control) is type(y) is type(treatment) is Tensor
        and (shape := p_treated.shape) == p_control.shape == y.shape == treatment.shape
        and len(shape) == 1
        and shape[0] > 0
        and p_treated.dtype is p_control.dtype in _PREDICTION_DTYPES
        and y.dtype in _COLUMN_DTYPES
        and treatment.dtype in _COLUMN_DTYPES
        and (p_treated.is_cpu and p_control.is_cpu and y.is_cpu and treatment.is_cpu)
        and not (y.requires_grad or treatment.requires_grad)
    )


def predictions(p_treated: Tensor, p_control: Tensor) -> tuple[Tensor, Tensor]:
    """Two (n,) tensors, both float32 or both float64."""
    treated, control = _prediction("p_treated", p_treated), _prediction("p_control", p_control)
    _require_beside("p_control", control, treated)
    if not treated.shape[0]:
        raise ValueError("p_treated has no rows; pass at least one")
    if treated.dtype is not control.dtype:
        return treated.double(), control.double()
    return treated, control


def column(name: str, values: Any, treated: Tensor) -> Tensor:
    """An (n,) tensor of a dtype that the core reads, beside the predictions `treated`."""
    if not isinstance(values, Tensor):
        values = torch.tensor(_inputs.column(name, values), device=treated.device)
    tensor: Tensor = values.detach() if values.requires_grad else values
    if tensor.ndim != 1:
        tensor = _flattened(name, tensor)
    _require_beside(name, tensor, treated)
    if tensor.dtype in _COLUMN_DTYPES:
        return tensor
    if tensor.is_complex():
        raise TypeError(f"{name} is {tensor.dtype}; pass real numbers")
    return tensor.to(torch.uint8 if tensor.dtype is torch.bool else torch.float32)


def propensity(values: Any, treated: Tensor) -> Tensor | float:
    if isinstance(values, Tensor):
        if values.ndim == 0:
            values = values.to(treated.device).expand(treated.shape[0])
    elif not isinstance(values, float):
        values = _inputs.number_or_column("propensity", values)
    if not isinstance(values, float):
        return column("propensity", values, treated)
    if not 0 < values < 1:
        raise ValueError(
            f"propensity is {values}; give the chance of treatment, strictly between 0 and 1"
        )
    return values


def _prediction(name: str, tensor: Tensor) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise TypeError(
            f"{name} is a {type(tensor).__name__}; pass your model's output tensor, or use "
            "milift_fast.ops.bag_loss for arrays"
        )
    if tensor.ndim != 1:
        tensor = _flattened(name, tensor)
    if tensor.dtype in _PREDICTION_DTYPES:
        return tensor
    if not tensor.is_floating_point():
        raise TypeError(f"{name} is {tensor.dtype}; pass floating-point predictions, not classes")
    return tensor.float()


def _flattened(name: str, tensor: Tensor) -> Tensor:
    if tensor.ndim != 2 or tensor.shape[1] != 1:
        raise ValueError(
            f"{name} has shape {tuple(tensor.shape)}; pass one number per row, "
            "shaped (n,) or (n, 1)"
        )
    return tensor.squeeze(1)


def _require_beside(name: str, tensor: Tensor, treated: Tensor) -> None:
    if tensor.shape != treated.shape:
        raise ValueError(
            f"{name} has {tensor.shape[0]} rows but p_treated has {treated.shape[0]}; "
            "pass columns of the same batch"
        )
    if not (tensor.is_cpu and treated.is_cpu) and tensor.device != treated.device:
        raise ValueError(
            f"{name} is on {tensor.device} but p_treated is on {treated.device}; "
            "move it there with .to()"
        )
