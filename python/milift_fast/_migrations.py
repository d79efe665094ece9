"""Opens what earlier releases stored: older models and checkpoints, and the paths in pickles.

Every import of the package runs this module, so it loads nothing but the standard library.
"""

import re
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

Json = dict[str, Any]

# Private classes that pickles hold, and where each lives today. New pickles name this module.
_HOMES = {
    "Amount": "._metrics",
    "Encoder": "._data",
    "History": "._models",
    "LabelCoding": "._data",
    "NumberCoding": "._data",
}
# The modules by which older pickles name those classes, and the named tuples below.
_RETIRED_MODULES = (
    "_crossfit.roles",
    "_encoding",
    "_encoding.encoder",
    "_training",
    "_training.settings",
    "learners._members",
    "policy._results",
)
_RETIRED_TUPLES = ("FittedRole", "Member", "Role")


class RetiredTuple(tuple[Any, ...]):
    """The fields of a named tuple in an old learner's pickle, until the learner converts them."""

    def __new__(cls, *fields: Any) -> "RetiredTuple":
        return super().__new__(cls, fields)


def upgraded_model(stored: Json, tensors: Json, version: int) -> tuple[Json, Json]:
    """A model file's description and tensors, as format 3 has them."""
    if version < 2:
        stored = _format_2(stored)
    if version < 3:
        stored = _format_3(stored)
        tensors = {f"0/{name}": tensor for name, tensor in tensors.items()}
    return stored, tensors


def _format_2(stored: Json) -> Json:
    """Format 1 had one treated arm, and no findings."""
    calibration = stored["calibration"]
    return stored | {"calibration": [calibration] if calibration else []}


def _format_3(stored: Json) -> Json:
    """Format 2 had one network, whose outputs are the treated arms and then the control."""
    architecture = stored["recipe"]["architecture"]
    labels = stored.get("labels")
    control = len(labels) - 1 if labels else 1
    network = {
        "kind": "ensemble" if architecture == "ensemble" else "torch",
        "encoder": 0,
        **{key: stored[key] for key in ("recipe", "outcome", "scaling", "calibration", "history")},
    }
    return {
        "name": architecture,
        "parameters": stored["parameters"],
        "outcome": stored["outcome"],
        "labels": labels,
        "encoders": [stored["encoder"]],
        "parts": [network],
        "effects": [_formula({arm: 1.0, control: -1.0}) for arm in range(control)],
        "outcomes": [_formula({arm: 1.0}) for arm in range(control + 1)],
        "mailing": None,
        "provenance": _with_listed_options(stored["provenance"]),
        "findings": stored.get("findings", []),
    }


def _formula(weight_of_output: dict[int, float]) -> Json:
    terms = [
        {"weight": weight, "factors": [[0, output]]} for output, weight in weight_of_output.items()
    ]
    return {"constant": 0.0, "terms": terms}


def _with_listed_options(provenance: Json | None) -> Json | None:
    """Format 1 stored one value, or none, of the options that may now repeat."""
    if not provenance:
        return provenance
    options = dict(provenance["options"])
    for name in ("treated", "propensity"):
        value = options.get(name)
        if not isinstance(value, list):
            options[name] = [] if value is None else [value]
    return provenance | {"options": options}


def upgraded_checkpoint(description: Json, arrays: Json, version: int) -> tuple[Json, Json]:
    """A checkpoint's JSON and arrays in format 3, given those of format `version`.

    The fit goes on from the stored weights, moments and step, but shuffles its rows anew.
    """
    if version >= 3:
        return description, arrays

    runs = {key: key for key in description if key.startswith("run")}
    if version == 1 and "run1" in runs:
        # An automatic weight began with a whole fit with the bag loss, which is no longer run.
        runs = {"run1": "run0"}

    upgraded = {"fingerprint": description["fingerprint"], "recipe": dict(description["recipe"])}
    # The fingerprint and the weights are of rows that were encoded so.
    upgraded["encoding"] = {"fewest_rows": 5, "is_rounded": False}
    upgraded["defaults"] = {"batch_size": "1024"}  # which the fingerprint then left out
    for old_run, run in runs.items():
        upgraded[run] = description[old_run] | {"steps": int(arrays[f"{old_run}/stepper/steps"])}

    new_paths = {
        r"best/|stepper/weights/|stepper/averaged/": r"\g<0>",
        r"stepper/adam(\d+)/": r"stepper/adam/\1/",
        r"stepper/rank(\d+)/place": r"ranks/\1/place",
        r"stepper/rank(\d+)/random": r"ranks/\1/random/cpu",
        r"stepper/rank(\d+)/device_random": r"ranks/\1/random/cuda",
    }
    renamed = {}
    for old_path, array in arrays.items():
        old_run, _, path = old_path.partition("/")
        for pattern, replacement in new_paths.items():
            if old_run in runs and (found := re.match(pattern, path)):
                renamed[f"{runs[old_run]}/{found.expand(replacement)}{path[found.end() :]}"] = array

    if upgraded["recipe"]["architecture"] == "ensemble":
        # The knots were drawn again from torch's generator, so only the ramps record them.
        columns = (
            renamed[f"run0/stepper/weights/ramps.{name}"].tolist()
            for name in ("source", "low", "high")
        )
        knots: dict[int, list[float]] = {}
        for source, low, high in zip(*columns, strict=True):
            knots.setdefault(source, [low]).append(high)
        upgraded["recipe"]["knots"] = list(knots.values())
    return upgraded, renamed


def __getattr__(name: str) -> Any:
    if name in _RETIRED_TUPLES:
        return RetiredTuple
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __package__), name)


def _register_retired_modules() -> None:
    for name in _RETIRED_MODULES:
        module = ModuleType(f"{__package__}.{name}")
        vars(module)["__getattr__"] = __getattr__
        sys.modules[module.__name__] = module


_register_retired_modules()
