"""The default network's tensors, as the core takes them."""

from collections.abc import Mapping

import numpy as np

from .. import _core
from .._inputs import Array

Tensors = Mapping[str, Array]

_TOWERS = "baseline", "effect"


def ensemble_kernel(tensors: Tensors, effect_scale: float) -> _core.Ensemble:
    """All of the ensemble that training leaves alone."""
    ramps = _core.Ramps(tensors["ramps.source"], tensors["ramps.low"], tensors["ramps.high"])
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


def _parameters(tensors: Tensors) -> list[Array]:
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
    """What predicts with these weights, of which it takes a copy."""
    return ensemble_kernel(tensors, effect_scale).members(_parameters(tensors))


def _listed(tensors: Tensors, name: str) -> list[Array]:
    count = sum(key.startswith(f"{name}.") for key in tensors)
    return [tensors[f"{name}.{layer}"] for layer in range(count)]
