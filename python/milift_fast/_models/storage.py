"""A model as one safetensors file, whose header holds JSON. Loading it runs no code."""

import dataclasses
import numbers
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import Finding, Findings
from .._data import Doses, Encoder, Numbers, Table
from .._files import write_atomically
from .._inputs import Array, whole_number
from .._migrations import upgraded_model
from .bands import Band
from .envelope import FileFormat
from .formula import Formula, Output, Part, Stored, Term
from .linear import Linear
from .model import Mailing, Model
from .networks import Network
from .trees import Trees
from .user_object import UserObject

_FORMAT = FileFormat("model", 3, "restore it from a copy or fit the model again")

_PART_KINDS: dict[str, Callable[[Encoder, Stored], Part]] = {
    "ensemble": Network.restored,
    "torch": Network.restored,
    "trees": Trees.restored,
    "linear": Linear.restored,
    "object": UserObject.restored,
}


def save_model(model: Model, path: str | PathLike[str], content: bytes | None = None) -> None:
    """Writes the model's file atomically. `content` is that file's, if it is at hand."""
    if model.user_objects:
        raise TypeError(
            f"this {model.name} holds a {type(model.user_objects[0]).__name__} of yours, which a "
            "model file cannot hold; save it with pickle, or fit it with the default models"
        )
    write_atomically(Path(path).expanduser(), content or model_to_bytes(model))


def model_to_bytes(model: Model) -> bytes:
    """The file of all but the model's `user_objects`, which travel beside it in a pickle."""
    return _FORMAT.to_bytes(*_described(model))


def _described(model: Model) -> tuple[dict[str, Any], dict[str, Array]]:
    parts = []
    tensors: dict[str, Array] = {}
    for number, part in enumerate(model.parts):
        stored = part.stored()
        encoder = list(model.encoders).index(id(part.encoder))
        parts.append({"kind": stored.kind, "encoder": encoder} | stored.description)
        tensors |= {f"{number}/{name}": tensor for name, tensor in stored.tensors.items()}
    mailing = model.mailing and {
        "chance": _formula_data(model.mailing.chance, model.parts),
        "amount": _formula_data(model.mailing.amount, model.parts),
        "can_be_negative": model.mailing.can_be_negative,
    }
    description = {
        "name": model.name,
        "parameters": model.parameters,
        "outcome": model.outcome,
        "labels": model.labels,
        "encoders": [encoder.to_data() for encoder in model.encoders.values()],
        "parts": parts,
        "effects": [_formula_data(formula, model.parts) for formula in model.effects],
        "outcomes": [_formula_data(formula, model.parts) for formula in model.outcomes],
        "mailing": mailing,
        "shares_of_parts": model.shares_of_parts,
        "others": {
            name: [_formula_data(formula, model.parts) for formula in effects]
            for name, effects in model.others.items()
        },
        "misses": None if model.misses is None else model.misses.tolist(),
        "doses": model.doses and dataclasses.asdict(model.doses),
        "bands": model.bands,
        "provenance": model.provenance,
        "findings": [finding.to_dict() for finding in model.findings],
    }
    if model.judged:
        description["judged"], of_judged = _described(model.judged)
        tensors |= {f"judged/{name}": tensor for name, tensor in of_judged.items()}
    return description, tensors


def model_from_bytes(content: bytes, source: str, user_objects: Sequence[Any] = ()) -> Model:
    """The model in a file of any format, on the CPU. Errors call the file `source`."""
    return _FORMAT.from_bytes(content, source, partial(_opened, list(user_objects)))


def plain_parameters(value: Any) -> Any:
    """An estimator's parameters as JSON can hold them. Other objects become their `repr`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Mapping):
        return {str(name): plain_parameters(item) for name, item in value.items()}
    if isinstance(value, Sequence):
        return [plain_parameters(item) for item in value]
    return repr(value)


def _formula_data(formula: Formula, parts: list[Part]) -> dict[str, Any]:
    terms = [
        {"weight": weight, "factors": [[parts.index(part), column] for part, column in factors]}
        for weight, factors in formula.terms
    ]
    return {"constant": formula.constant, "terms": terms}


def _opened(
    user_objects: list[Any], stored: dict[str, Any], tensors: dict[str, Array], version: int
) -> Model:
    stored, tensors = upgraded_model(stored, tensors, version)
    encoders = [Encoder.from_data(data) for data in stored["encoders"]]
    if any((encoder.among or encoder.names) != encoders[0].names for encoder in encoders):
        raise ValueError("its encoders read different columns")
    parts = [
        _part(data, encoders, _within(tensors, f"{number}/"), user_objects)
        for number, data in enumerate(stored["parts"])
    ]
    judged = None
    if "judged" in stored:
        judged = _opened(user_objects, stored["judged"], _within(tensors, "judged/"), version)
    mailing = None
    if stored["mailing"] is not None:
        mailing = Mailing(
            chance=_formula(stored["mailing"]["chance"], parts),
            amount=_formula(stored["mailing"]["amount"], parts),
            can_be_negative=stored["mailing"]["can_be_negative"],
        )
    model = Model(
        name=stored["name"],
        encoder=encoders[0],
        outcome=stored["outcome"],
        effects=tuple(_formula(data, parts) for data in stored["effects"]),
        outcomes=tuple(_formula(data, parts) for data in stored["outcomes"]),
        mailing=mailing,
        labels=tuple(stored["labels"]) if stored["labels"] else None,
        findings=Findings(Finding(**finding) for finding in stored["findings"]),
        provenance=stored["provenance"],
        parameters=dict(stored["parameters"]),
        judged=judged,
        shares_of_parts=stored.get("shares_of_parts", {}),
        others={
            name: tuple(_formula(data, parts) for data in effects)
            for name, effects in stored.get("others", {}).items()
        },
        misses=np.array(stored["misses"], np.float64) if stored.get("misses") else None,
        bands=tuple(Band(*band) for band in stored.get("bands", ())),
        doses=Doses(**stored["doses"]) if stored.get("doses") else None,
    )
    if not model.user_objects:
        _try_out(model)
    return model


def _within(tensors: dict[str, Array], prefix: str) -> dict[str, Array]:
    names = (name for name in tensors if name.startswith(prefix))
    return {name.removeprefix(prefix): tensors[name] for name in names}


def _part(
    data: dict[str, Any], encoders: list[Encoder], tensors: dict[str, Array], objects: list[Any]
) -> Part:
    description = dict(data)
    kind = description.pop("kind")
    encoder = encoders[whole_number("an encoder's number", description.pop("encoder"), 0)]
    if kind == "object":
        description["fitted"] = objects.pop(0)
    return _PART_KINDS[kind](encoder, Stored(kind, description, tensors))


def _formula(data: dict[str, Any], parts: list[Part]) -> Formula:
    def output(number: int, column: int) -> Output:
        part = parts[whole_number("a part's number", number, 0)]
        return Output(part, whole_number("an output's number", column, 0, part.n_outputs - 1))

    terms = tuple(
        Term(float(term["weight"]), tuple(output(*factor) for factor in term["factors"]))
        for term in data["terms"]
    )
    return Formula(float(data["constant"]), terms)


def _try_out(model: Model) -> None:
    """Scores a blank row, so that parts which do not fit together are found now."""
    blank = Table.of_columns({name: Numbers(np.full(1, np.nan)) for name in model.encoder.names})
    n_arms = len(model.arms)
    with np.errstate(all="ignore"):
        n_uplifts = model.uplift(blank).size
        if n_uplifts != n_arms or len(model.outcomes) not in (0, n_arms + 1):
            raise ValueError("its arms differ in number")
    _ = model.lower_is_better, model.encoder.kernel
