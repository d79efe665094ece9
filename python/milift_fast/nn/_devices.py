"""Torch's devices, and their random states."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch


def usable_device(device: Any) -> str:
    """The full name of a device, such as `"cuda:0"`, once a tensor has been made on it."""
    try:
        return str(torch.empty(0, device=device).device)
    # Torch raises any of these, depending on how it was built.
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"device is {device!r} ({reason}); use 'cpu'") from error


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | str = "cpu") -> Iterator[None]:
    """Seeds torch for a block, and leaves the caller's random state as it was."""
    device = torch.device(device)
    forked = [device] if device.type in ("cuda", "mps") else []
    with torch.random.fork_rng(forked, device_type="mps" if device.type == "mps" else "cuda"):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        elif device.type == "mps":
            torch.mps.manual_seed(seed)
        yield
