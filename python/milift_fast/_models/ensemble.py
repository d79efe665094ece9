"""The default network's tensors, as the core takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array

Tensors = Mapping[str, Array]

_TOWERS = "baseline", "effect"


def runs_in_core(network: Any) -> bool:
    """Of a torch module. Its own `forward` runs on other devices, or if a user has altered it."""
    if not (hasattr(network, "ramps") and network.share.is_cpu and network.share.itemsize == 4):
        return False
    return network.baseline.scale == 1 and not any(
        part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part)
        for part in network.modules()
    )


def tensors_of(network: Any) -> dict[str, Array]:
    """On the CPU, these share the module's memory."""
    return {name: tensor.numpy(force=True) for name, tensor in network.state_dict().items()}


def ensemble_kernel(tensors: Tensors, effect_scale: float) -> _core.Ensemble:
    ramps = _core.Ramps(*(tensors[f"ramps.{name}"] for name in ("source", "low", "high")))
    towers = [
        (
            [bias.shape[1] for bias in _listed(tensors, f"{tower}.biases")],
            tensors[f"{tower}.level"].shape[1],
            scale,
            tensors[f"{tower}.gate"],
        )
        for tower, scale in zip(_TOWERS, (1.0, effect_scale), strict=True)
    ]
    return _core.Ensemble(ramps, tensors["ramps.mean"], towers, tensors["share"].ravel().tolist())


def kernel_parameters(tensors: Tensors) -> list[Array]:
    """In the order of the module's `parameters()`. A first layer is copied unless ramp-major."""
    return [
        np.ascontiguousarray(parameter)
        for tower in _TOWERS
        for parameter in (
            tensors[f"{tower}.first"].mT,
            tensors[f"{tower}.level"],
            *_listed(tensors, f"{tower}.weights"),
            *_listed(tensors, f"{tower}.biases"),
        )
    ]


def members_of(tensors: Tensors, effect_scale: float) -> _core.Members:
    return ensemble_kernel(tensors, effect_scale).members(kernel_parameters(tensors))


def _listed(tensors: Tensors, name: str) -> list[Array]:
    count = sum(key.startswith(f"{name}.") for key in tensors)
    return [tensors[f"{name}.{at}"] for at in range(count)]
