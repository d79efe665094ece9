"""A model as one safetensors file, whose header holds JSON. Loading it runs no code."""

import dataclasses
from typing import Any

import numpy as np

from .._checks import Finding, Findings
from .._data import MOST_ARMS, Encoder
from .._inputs import Array, whole_number
from .ensemble import members_of, tensors_of
from .envelope import FileFormat
from .model import Calibration, Model, Scaling
from .recipe import History, Recipe

_FORMAT = FileFormat("model", 2, "restore it from a copy or fit the model again")


def model_to_bytes(model: Model, parameters: dict[str, Any]) -> bytes:
    """Of a model that has its torch module."""
    description = {
        "parameters": parameters,
        "recipe": dataclasses.asdict(model.recipe),
        "outcome": model.outcome,
        "encoder": model.encoder.to_data(),
        "scaling": model.scaling,
        "calibration": model.calibration,
        "labels": model.labels,
        "provenance": model.provenance,
        "findings": [finding.to_dict() for finding in model.findings],
        "history": dataclasses.asdict(model.history),
    }
    return _FORMAT.to_bytes(description, tensors_of(model.network))


def model_from_bytes(
    content: bytes, source: str, *, with_module: bool = False
) -> tuple[Model, dict[str, Any]]:
    """The model, on the CPU, and the parameters of the estimator that fitted it.

    Without `with_module`, the ensemble opens without torch, and can only predict.
    """

    def opened(
        stored: dict[str, Any], tensors: dict[str, Array], version: int
    ) -> tuple[Model, Any]:
        recipe, encoder = Recipe.from_data(stored["recipe"]), Encoder.from_data(stored["encoder"])
        whole_number("n_treated", recipe.n_treated, 1, MOST_ARMS)
        if recipe.architecture == "ensemble" and not with_module:
            network = members_of(tensors, recipe.network_options["effect_scale"])
        else:
            network = _module(recipe, encoder, stored["outcome"], tensors)
        each = filter(None, [stored["calibration"]]) if version == 1 else stored["calibration"]
        calibration, labels = tuple(Calibration(*own) for own in each), stored.get("labels")
        parts = (
            Scaling(*stored["scaling"]),
            stored["outcome"],
            network,
            History(**stored["history"]),
        )
        findings = Findings(Finding(**finding) for finding in stored.get("findings", ()))
        model = Model(
            recipe,
            encoder,
            *parts,
            calibration,
            stored["provenance"],
            findings,
            labels and tuple(labels),
        )
        # A trial, so that parts which do not fit together are found now.
        encoder.kernel.encode(
            [np.empty(0)] * len(encoder.codings), np.empty((0, encoder.width), np.float32)
        )
        if model.uplift_of_encoded(np.zeros((1, encoder.width), np.float32)).size != len(
            model.arms
        ):
            raise ValueError("its arms differ in number")
        _ = model.lower_is_better
        return model, stored["parameters"]

    return _FORMAT.from_bytes(content, source, opened)


def _module(recipe: Recipe, encoder: Encoder, outcome: str, tensors: dict[str, Array]) -> Any:
    import torch

    # On this device the widths that a file claims allocate nothing, and draw no random numbers.
    with torch.device("meta"):
        network = recipe.build(encoder.width, outcome)
    # Torch's own memory is aligned as in training, on which a product's last bit can depend.
    copies = {name: torch.tensor(array, device="cpu") for name, array in tensors.items()}
    network.load_state_dict(copies, assign=True)
    return network.eval()


def network_model(
    *,
    recipe: Recipe,
    encoder: Encoder,
    scaling: Scaling,
    outcome: str,
    tensors: dict[str, Array],
    history: History,
    calibration: tuple[Calibration, ...] = (),
    labels: tuple[Any, ...] | None = None,
    findings: Findings | None = None,
    device: Any = "cpu",
) -> Model:
    """The model of a trained network, whose `tensors` are named as in its torch `state_dict`."""
    network = _module(recipe, encoder, outcome, tensors).to(device)
    return Model(
        recipe,
        encoder,
        scaling,
        outcome,
        network,
        history,
        calibration,
        findings=findings or Findings(),
        labels=labels,
    )
