"""What a workflow tells the user."""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from .._checks import Finding

_Batch = TypeVar("_Batch")


class Notes:
    """Results go to `say`. What the user should know of the data goes to `show`, and is kept."""

    def __init__(self, say: Callable[[str], None], show: Callable[[str], None]) -> None:
        self.say, self.show = say, show
        self.lines: list[str] = []
        self.findings: list[Finding] = []

    def add(self, text: str) -> None:
        if text not in self.lines:
            self.lines.append(text)
            self.show(text)

    def note(self, text: str) -> None:
        self.add(f"Note: {text.rstrip('.')}.")

    def warn(self, text: str) -> None:
        self.add(f"Warning: {text.rstrip('.')}.")

    def found(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding not in self.findings and not any(
                _says_as_much(own, finding) for own in self.findings
            ):
                self.findings.append(finding)
                self.add(str(finding))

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
            for text in {str(warning.message) for warning in caught}:
                seen.setdefault(text.partition(" holds ")[0], []).append(text)
            yield batch
        for texts in seen.values():
            if len(texts) > n_batches / 2:
                self.warn(texts[0])


def _says_as_much(earlier: Finding, later: Finding) -> bool:
    is_alike = (earlier.kind, earlier.column) == (later.kind, later.column)
    is_reworded = earlier.message.partition(",")[0] == later.message.partition(",")[0]
    return is_alike and (earlier.is_serious or (is_reworded and not later.is_serious))
