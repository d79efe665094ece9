"""Opens a command's inputs, and checks its outputs before any work is done."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import click

from .._files import require_writable
from .._tables import CsvOptions, FileTable
from .._tables.paths import files_of, has_table_extension
from . import memory
from .options import Options

_Batch = TypeVar("_Batch")


class Notes(list[str]):
    """What the user should know of the data. Each is shown at once, and kept for the report."""

    def note(self, text: str, kind: str = "Note") -> None:
        if (line := f"{kind}: {text.rstrip('.')}.") not in self:
            self.append(line)
            click.echo(line, err=True)

    def warn(self, text: str) -> None:
        self.note(text, "Warning")

    @contextlib.contextmanager
    def catching_warnings(self) -> Iterator[None]:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: self.warn(str(message))
            yield

    def by_majority(self, batches: Iterator[_Batch]) -> Iterator[_Batch]:
        """Keeps a column's warning only if most batches give it, since a file may be sorted."""
        seen: dict[str, list[str]] = {}
        for n_batches in itertools.count():  # noqa: B007
            with warnings.catch_warnings(
                record=True, action="always", category=UserWarning
            ) as caught:
                batch = next(batches, None)
            if batch is None:
                break
            for text in {str(own.message) for own in caught}:
                seen.setdefault(text.partition(" holds ")[0], []).append(text)
            yield batch
        for texts in seen.values():
            if len(texts) > n_batches / 2:
                self.warn(texts[0])


def open_table(source: Path, given: Options, notes: Notes) -> FileTable:
    options = CsvOptions(given.separator, given.decimal, given.encoding, given.skip, has_flags=True)
    table = FileTable(source, options, memory.for_duckdb(given.memory_limit))
    if table.n_empty_rows:
        notes.note(f"left out the empty rows of {source.name} ({table.n_empty_rows:,})")
    return table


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
