"""A model as one safetensors file, whose header holds JSON. Loading it runs no code."""

import dataclasses
from typing import Any

import torch
from torch import Tensor

from .._encoding import Encoder
from .calibration import Calibration
from .envelope import FileFormat
from .model import Model, Scaling
from .recipe import History, Recipe

_FORMAT = FileFormat("model", 1, "restore it from a copy or fit the model again")


def model_to_bytes(model: Model, parameters: dict[str, Any]) -> bytes:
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
    return _FORMAT.to_bytes(description, model.network.state_dict())


def model_from_bytes(content: bytes, source: str) -> tuple[Model, dict[str, Any]]:
    """The model, on the CPU, and the parameters of the estimator that fitted it."""
    return _FORMAT.from_bytes(
        content, source, lambda stored, tensors: (_model(stored, tensors), stored["parameters"])
    )


def _model(description: dict[str, Any], tensors: dict[str, Tensor]) -> Model:
    recipe, encoder = (
        Recipe.from_data(description["recipe"]),
        Encoder.from_data(description["encoder"]),
    )
    # On this device the widths that a file claims allocate nothing, and draw no random numbers.
    with torch.device("meta"):
        network = recipe.build(encoder.width, description["outcome"])
    network.load_state_dict(tensors, assign=True)
    scaling, history = Scaling(*description["scaling"]), History(**description["history"])
    calibration = description["calibration"] and Calibration(*description["calibration"])
    provenance = description["provenance"]
    return Model(recipe, encoder, scaling, network.eval(), history, calibration, provenance)
