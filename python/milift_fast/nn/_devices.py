"""Torch's devices, and their random states."""

import contextlib
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import torch

_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)
_accelerator_turn = threading.RLock()


def usable_device(device: Any) -> str:
    """The full name of a device, such as `"cuda:0"`, once a tensor has been made on it."""
    try:
        return str(torch.empty(0, device=device).device)
    # Torch raises any of these, depending on how it was built.
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise ValueError(f"device is {device!r} ({reason}); use 'cpu'") from error


def own_generator(device: torch.device | str = "cpu") -> torch.Generator | None:
    """This thread's, within `seeded`. `None` stands for the device's global one."""
    return _generator.get() if torch.device(device).type == "cpu" else None


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | str = "cpu") -> Iterator[None]:
    """Seeds this package's draws for a block, and leaves the caller's random state as it was."""
    token = _generator.set(torch.Generator().manual_seed(int(seed)))
    try:
        with _seeded_accelerator(int(seed), torch.device(device)):
            yield
    finally:
        _generator.reset(token)


@contextlib.contextmanager
def _seeded_accelerator(seed: int, device: torch.device) -> Iterator[None]:
    """A CUDA graph replays the device's global generator, so threads take turns with it."""
    if device.type not in ("cuda", "mps"):
        yield
        return
    with _accelerator_turn, torch.random.fork_rng([device], device_type=device.type):
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        else:
            torch.mps.manual_seed(seed)
        yield
