"""Tensors and JSON as one safetensors file, with a version and a checksum. Opening runs no code."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import safetensors
import safetensors.torch
from torch import Tensor

_Opened = TypeVar("_Opened")


class FileFormat(NamedTuple):
    kind: str  # also the header's entry for the JSON
    version: int
    remedy: str  # for a damaged file

    def to_bytes(self, description: Any, tensors: dict[str, Tensor]) -> bytes:
        text = json.dumps(description, default=lambda value: np.asarray(value).tolist())
        tensors = {name: tensor.detach().cpu().clone() for name, tensor in tensors.items()}
        header = {"milift_format": str(self.version), self.kind: text}
        return safetensors.torch.save(tensors, header | {"sha256": _digest(text, tensors)})

    def from_bytes(
        self, content: bytes, source: str, build: Callable[[Any, dict[str, Tensor]], _Opened]
    ) -> _Opened:
        try:
            tensors = safetensors.torch.load(content)
            # The library reads the header of a path only, and has just checked this one's length.
            length = int.from_bytes(content[:8], "little")
            header = json.loads(content[8 : 8 + length])["__metadata__"]
            version = int(header["milift_format"])
            if version <= self.version:
                if header["sha256"] != _digest(header[self.kind], tensors):
                    raise ValueError("its checksum is wrong")
                # Fresh memory is aligned as in training, on which a product's last bit can depend.
                aligned = {name: tensor.clone() for name, tensor in tensors.items()}
                return build(json.loads(header[self.kind]), aligned)
        except (
            safetensors.SafetensorError,
            KeyError,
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


def _digest(text: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        digest.update(f"{name}{tensors[name].dtype}{list(tensors[name].shape)}".encode())
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()
