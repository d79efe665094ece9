"""Brings a checkpoint of an earlier format to the present one."""

import re
from typing import Any


def upgraded_checkpoint(
    description: dict[str, Any], arrays: dict[str, Any], version: int
) -> tuple[dict[str, Any], dict[str, Any]]:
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
