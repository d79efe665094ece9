"""Shape, dtype and device checks of the bag loss. None waits for a device's values."""

from typing import Any

import torch
from torch import Tensor

from .. import _inputs
from .._data import MOST_ARMS
from ._batch import Batch
from ._loss_backends import is_transformed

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
    """Both float32 or both float64, and shaped (n,) unless there are several treated arms."""
    treated, control = _prediction("p_treated", p_treated), _prediction("p_control", p_control)
    _require_beside("p_control", control, treated if treated.ndim == 1 else treated[:, 0])
    if not treated.shape[0]:
        raise ValueError("p_treated has no rows; pass at least one")
    if treated.dtype is not control.dtype:
        return treated.double(), control.double()
    return treated, control


def column(name: str, values: Any, treated: Tensor) -> Tensor:
    """An (n,) tensor of a dtype that the core reads, beside the predictions `treated`."""
    if not isinstance(values, Tensor):
        array = _inputs.column(name, values)
        # Some devices have no float64, and only the CPU sums in it.
        dtype = treated.dtype if array.dtype.kind == "f" and not treated.is_cpu else None
        values = torch.tensor(array, dtype=dtype, device=treated.device)
    tensor: Tensor = values.detach() if values.requires_grad else values
    if tensor.ndim != 1:
        tensor = _flattened(name, tensor)
    _require_beside(name, tensor, treated)
    if tensor.dtype in _COLUMN_DTYPES:
        return tensor
    if tensor.is_complex():
        raise TypeError(f"{name} is {tensor.dtype}; pass real numbers")
    return tensor.to(torch.uint8 if tensor.dtype is torch.bool else torch.float32)


def pairs(batch: Batch, treated: Tensor) -> list[Batch]:
    """Each treated arm against the control. A row of no arm gets a treatment that is refused."""
    n_treated = treated.shape[1]
    arm = batch.treatment
    is_known = (arm >= 0) & (arm <= n_treated) & (arm % 1 == 0)
    if (
        arm.is_cpu
        and not torch.compiler.is_compiling()
        and not is_transformed()
        and not is_known.all()
    ):
        row = int(is_known.byte().argmin())
        raise ValueError(
            f"treatment is {arm[row].item():g} at row {row}, but p_treated has {n_treated} "
            f"columns; number the control 0, and the treated arms from 1 to {n_treated}"
        )
    known = batch._replace(weight=batch.weights().to(treated.dtype))
    return [
        pair._replace(treatment=torch.where(is_known, pair.treatment, 2))
        for pair in known.pairs(n_treated)
    ]


def propensity(values: Any, treated: Tensor) -> Tensor | float:
    if treated.ndim == 2:
        if not isinstance(values, Tensor):
            values = torch.tensor(_inputs.to_numpy("propensity", values), dtype=treated.dtype)
        if values.shape not in (treated.shape, treated.shape[1:]):
            raise ValueError(
                f"propensity has shape {tuple(values.shape)}; give the chance of each of the "
                f"{treated.shape[1]} treated arms, for all rows or for each"
            )
        return values.detach().to(treated).expand_as(treated)  # type: ignore[no-any-return]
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
    has_arms = name == "p_treated" and tensor.ndim == 2 and 1 < tensor.shape[1] <= MOST_ARMS
    if tensor.ndim != 1 and not has_arms:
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
