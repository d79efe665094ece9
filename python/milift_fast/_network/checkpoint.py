"""A file from which an interrupted fit goes on exactly as it would have."""

import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .._files import require_writable, write_atomically
from .._models import FileFormat
from .ranks import Ranks

State = dict[str, Tensor]

SECONDS_BETWEEN_SAVES = 30.0

_FORMAT = FileFormat("checkpoint", 2, "delete it to start again, or name another file")


def nested(**states: State) -> State:
    return {
        f"{key}/{name}": tensor for key, state in states.items() for name, tensor in state.items()
    }


def within(state: State, key: str) -> State:
    start = f"{key}/"
    return {
        name.removeprefix(start): tensor for name, tensor in state.items() if name.startswith(start)
    }


class Checkpoint:
    """Holds each training run of one fit, by its number. Only the first rank touches the file.

    A file keeps its `version`, which says what the runs of an automatic weight are.
    """

    def __init__(self, path: Path, ranks: Ranks) -> None:
        self._path, self._ranks, self._saved_at = path, ranks, time.monotonic()
        self._description, self._state, self.version = ranks.first(self._read)
        self._run = -1

    @property
    def recipe(self) -> dict[str, Any] | None:
        """That of the interrupted fit, if there was one."""
        return self._description.get("recipe")

    def belongs_to(self, fingerprint: str, recipe: dict[str, Any]) -> dict[str, Any]:
        """Refuses another fit's file. Returns the recipe that the fit began with."""
        self._description = {"fingerprint": fingerprint, "recipe": recipe} | self._description
        if self._description["fingerprint"] != fingerprint:
            raise ValueError(
                f"{self._path} is the checkpoint of a fit with other rows, options, processes "
                "or memory limit; repeat that fit as it was, or delete the file to start again"
            )
        return dict(self._description["recipe"])

    def next_run(self) -> tuple[dict[str, Any], State] | None:
        """Moves on to the fit's next run, and gives what was saved of it."""
        self._run += 1
        record = self._description.get(key := f"run{self._run}")
        return record and (record, within(self._state, key))

    def is_due(self) -> bool:
        return self._ranks.gather(time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES)[0]

    def save(self, record: dict[str, Any], state: State) -> None:
        self._description[key := f"run{self._run}"] = record
        others = {
            name: tensor for name, tensor in self._state.items() if not name.startswith(f"{key}/")
        }
        self._state = others | nested(
            **{key: {name: tensor.clone() for name, tensor in state.items()}}
        )
        self._ranks.first(self._write)
        self._saved_at = time.monotonic()

    def _read(self) -> tuple[dict[str, Any], State, int]:
        require_writable(self._path)
        if not self._path.exists():
            return {}, {}, _FORMAT.version
        content = self._path.read_bytes()
        description, arrays, version = _FORMAT.from_bytes(
            content, str(self._path), lambda *parts: parts
        )
        return description, {name: torch.tensor(array) for name, array in arrays.items()}, version

    def _write(self) -> None:
        arrays = {name: tensor.numpy(force=True) for name, tensor in self._state.items()}
        content = _FORMAT._replace(version=self.version).to_bytes(self._description, arrays)
        try:
            write_atomically(self._path, content)
        except OSError as error:
            raise OSError(
                f"{self._path} could not be written ({error.strerror or error}); put that right "
                "and run the same fit again, which goes on from the last checkpoint"
            ) from error
