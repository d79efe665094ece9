"""Writing that never leaves half a file."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path


def through_links(path: Path) -> Path:
    """The file that a symbolic link stands for, which need not exist yet."""
    if not path.is_symlink():
        return path
    if (target := Path(os.path.realpath(path))).is_symlink():
        raise OSError(f"{path} is a link that leads back to itself; remove it")
    return target


def require_writable(path: Path) -> None:
    path = through_links(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist; create it first")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the path of a file")
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a device or a pipe, which cannot be replaced; name a file")
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(f"the folder {path.parent} is not writable; choose another")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block ends well."""
    path = through_links(path)
    require_writable(path)
    # Only its owner can look into this folder.
    with tempfile.TemporaryDirectory(prefix=".milift-", dir=path.parent) as folder:
        yield (partial := Path(folder, "partial"))
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
