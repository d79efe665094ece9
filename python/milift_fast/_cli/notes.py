"""What a command tells the user about their data."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from typing import TypeVar

import click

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
