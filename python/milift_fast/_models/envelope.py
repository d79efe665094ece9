"""Tensors and JSON as one safetensors file, with a version and a checksum. Opening runs no code."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._inputs import Array

_Opened = TypeVar("_Opened")


class FileFormat(NamedTuple):
    kind: str  # also the header's entry for the JSON
    version: int
    remedy: str  # for a damaged file

    def to_bytes(self, description: Any, tensors: dict[str, Array]) -> bytes:
        import safetensors.numpy

        text = json.dumps(description, default=lambda value: np.asarray(value).tolist())
        tensors = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
        header = {"milift_format": str(self.version), self.kind: text}
        return safetensors.numpy.save(tensors, header | {"sha256": _digest(text, tensors)})

    def from_bytes(
        self, content: bytes, source: str, build: Callable[[Any, dict[str, Array], int], _Opened]
    ) -> _Opened:
        """What `build` makes of the JSON, the tensors and the version. Its errors mean damage."""
        import safetensors.numpy

        try:
            tensors = safetensors.numpy.load(content)
            # The library reads the header of a path only, and has just checked this one's length.
            length = int.from_bytes(content[:8], "little")
            header = json.loads(content[8 : 8 + length])["__metadata__"]
            version = int(header["milift_format"])
            if version <= self.version:
                if header["sha256"] != _digest(header[self.kind], tensors):
                    raise ValueError("its checksum is wrong")
                aligned = {name: tensor.copy() for name, tensor in tensors.items()}
                return build(json.loads(header[self.kind]), aligned, version)
        except (
            safetensors.SafetensorError,
            AttributeError,
            LookupError,
            OverflowError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(
                f"{source} is damaged, or is not a milift_fast {self.kind} ({error}); {self.remedy}"
            ) from error
        raise ValueError(
            f"{source} has format {version}, newer than {self.version}; upgrade milift_fast"
        )


def _digest(text: str, tensors: dict[str, Array]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        # The format spells types as torch does.
        digest.update(f"{name}torch.{tensors[name].dtype}{list(tensors[name].shape)}".encode())
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()
