"""Checks a task's outputs before any work is done, so that none replaces somebody's data."""

from collections.abc import Iterable
from pathlib import Path

from .._files import require_writable, through_links
from .paths import files_of, has_table_extension, is_workbook, would_hold


def require_safe_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    targets = list(filter(None, outputs))
    for target in targets:
        require_writable(target)
    if len({target.resolve() for target in targets}) < len(targets):
        raise ValueError("two of the outputs name the same file; give each its own")
    for source in filter(None, inputs):
        for target in targets:
            if target.exists() and any(
                map(target.samefile, [source] if source.is_file() else files_of(source))
            ):
                raise ValueError(f"{target} is one of the inputs; write to another name")
            if would_hold(source, target):
                raise ValueError(f"{target} would become part of {source}; write it somewhere else")


def require_no_table(outputs: Iterable[Path | None]) -> None:
    """For a model, a page or SQL."""
    for path in filter(None, outputs):
        if any(has_table_extension(own) or is_workbook(own) for own in (path, through_links(path))):
            raise ValueError(
                f"{path} is named like a table; end it in .model, or .html for a report"
            )
