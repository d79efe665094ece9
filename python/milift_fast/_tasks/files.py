"""Opens a command's inputs, and checks its outputs before any work is done."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from .._files import require_writable
from .._io import CsvOptions, FileTable, files_of, has_table_extension, would_hold
from .._models import Model, model_from_bytes
from . import memory
from .notes import Notes
from .options import Reading, UsageError


def open_table(source: Path, given: Reading, notes: Notes) -> FileTable:
    decimal = "," if given.thousands == "." else given.decimal
    if decimal == given.thousands:
        raise UsageError("--decimal and --thousands are the same mark; change one")
    layout = given.separator, decimal, given.encoding, given.skip
    options = CsvOptions(*layout, True, given.thousands, given.sheet)
    table = FileTable(source, options, memory.for_duckdb(given.memory_limit))
    if table.n_empty_rows:
        notes.note(f"left out the empty rows of {source.name} ({table.n_empty_rows:,})")
    for row in table.stray_rows:
        notes.warn(f"left out a row of {source.name} that holds {row}")
    return table


def open_model(path: Path) -> Model:
    return model_from_bytes(path.read_bytes(), str(path))[0]


def require_safe_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    targets, sources = list(filter(None, outputs)), list(filter(None, inputs))
    if len({target.resolve() for target in targets}) < len(targets):
        raise ValueError("two of the outputs name the same file; give each its own")
    for target, source in itertools.product(targets, sources):
        require_writable(target)
        if target.exists() and any(
            map(target.samefile, [source] if source.is_file() else files_of(source))
        ):
            raise ValueError(f"{target} is one of the inputs; write to another name")
        if would_hold(source, target):
            raise ValueError(f"{target} would become part of {source}; write it somewhere else")


def require_no_table(*outputs: Path | None) -> None:
    """A model or a page must not take the place of somebody's data."""
    for path in filter(None, outputs):
        if has_table_extension(path) or path.suffix.lower() == ".xlsx":
            raise ValueError(
                f"{path} is named like a table; end it in .model, or .html for a report"
            )
