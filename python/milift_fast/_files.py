"""Writing that never leaves half a file."""

import os
import secrets
from pathlib import Path


def require_writable(path: Path) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist; create it first")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the path of a file")


def write_atomically(path: Path, content: bytes) -> None:
    require_writable(path)
    partial = path.with_name(f".milift-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
