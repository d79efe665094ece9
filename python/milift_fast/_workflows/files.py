"""Opens a command's inputs, and checks its outputs before any work is done."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from .._files import require_writable
from .._serving import Model, model_from_bytes
from .._tables import CsvOptions, FileTable, files_of, has_table_extension
from . import memory
from .notes import Notes
from .options import Reading


def open_table(source: Path, given: Reading, notes: Notes) -> FileTable:
    options = CsvOptions(given.separator, given.decimal, given.encoding, given.skip, has_flags=True)
    table = FileTable(source, options, memory.for_duckdb(given.memory_limit))
    if table.n_empty_rows:
        notes.note(f"left out the empty rows of {source.name} ({table.n_empty_rows:,})")
    return table


def open_model(path: Path) -> Model:
    return model_from_bytes(path.read_bytes(), str(path))[0]


def require_safe_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    targets, sources = list(filter(None, outputs)), list(filter(None, inputs))
    if len({target.resolve() for target in targets}) < len(targets):
        raise ValueError("two of the outputs name the same file; give each its own")
    for target, source in itertools.product(targets, sources):
        require_writable(target)
        if target.exists() and any(map(target.samefile, files_of(source))):
            raise ValueError(f"{target} is one of the inputs; write to another name")
        is_inside = source.resolve() in target.resolve().parents and has_table_extension(target)
        if is_inside or (not source.exists() and target.absolute().match(str(source.absolute()))):
            raise ValueError(f"{target} would become part of {source}; write it somewhere else")


def require_no_table(*outputs: Path | None) -> None:
    """A model or a page must not take the place of somebody's data."""
    for path in filter(None, outputs):
        if has_table_extension(path):
            raise ValueError(
                f"{path} is named like a table; end it in .model, or .html for a report"
            )
