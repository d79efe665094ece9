"""A model as one safetensors file, whose header holds JSON. Loading it runs no code."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from .._encoding import Encoder
from .._training.trainer import History, Settings
from .calibration import Calibration
from .model import Model, Recipe
from .preparation import Scaling

_FORMAT_VERSION = 1


def to_bytes(model: Model, parameters: dict[str, Any]) -> bytes:
    description = {
        "parameters": parameters,
        "recipe": dataclasses.asdict(model.recipe),
        "outcome": model.network.outcome,
        "encoder": model.encoder.to_data(),
        "scaling": model.scaling,
        "calibration": model.calibration,
        "provenance": model.provenance,
        "history": dataclasses.asdict(model.history),
    }
    text = json.dumps(description, default=lambda value: np.asarray(value).tolist())
    tensors = {name: tensor.cpu() for name, tensor in model.network.state_dict().items()}
    header = {
        "milift_format": str(_FORMAT_VERSION),
        "model": text,
        "sha256": _digest(text, tensors),
    }
    return safetensors.torch.save(tensors, header)


def from_bytes(content: bytes, source: str) -> tuple[Model, dict[str, Any]]:
    """The model, on the CPU, and the parameters of the estimator that fitted it."""
    try:
        tensors = safetensors.torch.load(content)
        # The library reads the header of a path only, and has just checked this one's length.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        version = int(header["milift_format"])
        if version <= _FORMAT_VERSION:
            if header["sha256"] != _digest(header["model"], tensors):
                raise ValueError("its checksum is wrong")
            description = json.loads(header["model"])
            return _model(description, tensors), description["parameters"]
    except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            f"{source} is damaged, or is not a milift_fast model ({error}); "
            "restore it from a copy or fit the model again"
        ) from error
    raise ValueError(
        f"{source} has format {version}, newer than {_FORMAT_VERSION}; upgrade milift_fast"
    )


def _model(description: dict[str, Any], tensors: dict[str, Tensor]) -> Model:
    stored = description["recipe"]
    typed = {"d_hidden": tuple(stored["d_hidden"]), "settings": Settings(**stored["settings"])}
    recipe, encoder = Recipe(**stored | typed), Encoder.from_data(description["encoder"])
    # On this device the widths that a file claims allocate nothing, and draw no random numbers.
    with torch.device("meta"):
        network = recipe.build(encoder.width, description["outcome"])
    # Fresh memory is aligned as in training, on which the last bit of a product can depend.
    network.load_state_dict({name: tensor.clone() for name, tensor in tensors.items()}, assign=True)
    scaling, history = Scaling(*description["scaling"]), History(**description["history"])
    calibration = description["calibration"] and Calibration(*description["calibration"])
    provenance = description["provenance"]
    return Model(recipe, encoder, scaling, network.eval(), history, calibration, provenance)


def _digest(text: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        digest.update(f"{name}{tensors[name].dtype}{list(tensors[name].shape)}".encode())
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()
