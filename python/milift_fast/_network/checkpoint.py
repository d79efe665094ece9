"""A file from which an interrupted fit goes on exactly as it would have."""

import dataclasses
import hashlib
import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._files import require_writable, write_atomically
from .._inputs import Array
from .._migrations import upgraded_checkpoint
from .._models import FileFormat, Recipe
from .preparation import Prepared
from .ranks import Ranks

# Arrays in nested dicts. In the file, their keys are joined by slashes.
State = dict[str, Any]

SECONDS_BETWEEN_SAVES = 30.0

_FORMAT = FileFormat("checkpoint", 3, "delete it to start again, or name another file")


class Checkpoint:
    """Holds each training run of one fit, by its number. Only the first rank touches the file."""

    def __init__(self, path: Path, ranks: Ranks) -> None:
        self._path = path
        self._ranks = ranks
        self._saved_at = time.monotonic()
        self._description, self._state = ranks.first(self._read)
        self._run = -1

    @property
    def recipe(self) -> Recipe | None:
        """That of the interrupted fit, if there was one."""
        return Recipe.from_data(self._description["recipe"]) if self._description else None

    @property
    def encoding(self) -> dict[str, Any]:
        """The keywords of `Encoder.learn` that a fit of an earlier release began with."""
        return dict(self._description.get("encoding", {}))

    def claim(self, options: dict[str, str], data: Prepared, recipe: Recipe) -> Recipe:
        """The recipe that the fit began with. The file of any other fit is refused.

        What `"auto"` stands for may have changed, if the package was upgraded in between.
        """
        unstated = self._description.get("defaults", {}).items()
        options = {name: text for name, text in options.items() if (name, text) not in unstated}
        facts = options, recipe.seed, self._ranks.gather(_digest_of_rows(data))
        fingerprint = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        if not self._description:
            self._description = {"fingerprint": fingerprint, "recipe": dataclasses.asdict(recipe)}
        if self._description["fingerprint"] != fingerprint:
            raise ValueError(
                f"{self._path} is the checkpoint of a fit with other rows, options, processes "
                "or memory limit; repeat that fit as it was, or delete the file to start again"
            )
        return Recipe.from_data(self._description["recipe"])

    def next_run(self) -> tuple[dict[str, Any], State] | None:
        """What was saved of the fit's next run, to which `save` then applies."""
        self._run += 1
        key = f"run{self._run}"
        return (self._description[key], self._state[key]) if key in self._description else None

    def is_due(self) -> bool:
        return self._ranks.gather(time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES)[0]

    def save(self, record: dict[str, Any], state: State) -> None:
        key = f"run{self._run}"
        self._description[key] = record
        self._state[key] = state
        self._ranks.first(self._write)
        self._saved_at = time.monotonic()

    def _read(self) -> tuple[dict[str, Any], State]:
        require_writable(self._path)
        if not self._path.exists():
            return {}, {}
        content = self._path.read_bytes()
        description, arrays = _FORMAT.from_bytes(content, str(self._path), upgraded_checkpoint)
        return description, _nested(arrays)

    def _write(self) -> None:
        content = _FORMAT.to_bytes(self._description, dict(_flattened(self._state)))
        try:
            write_atomically(self._path, content)
        except OSError as error:
            raise OSError(
                f"{self._path} could not be written ({error.strerror or error}); put that right "
                "and run the same fit again, which goes on from the last checkpoint"
            ) from error


def _digest_of_rows(data: Prepared) -> str:
    digest = hashlib.sha256(data.outcome.encode())
    for rows in itertools.chain(data.parts, [data.validation]):
        for column in rows:
            if column is not None:
                digest.update(column.data)
    return digest.hexdigest()


def _flattened(state: State, prefix: str = "") -> Iterator[tuple[str, Array]]:
    for key, value in state.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}/")
        else:
            yield prefix + key, value


def _nested(arrays: dict[str, Array]) -> State:
    state: State = {}
    for path, array in arrays.items():
        *keys, name = path.split("/")
        group = state
        for key in keys:
            group = group.setdefault(key, {})
        group[name] = array
    return state
