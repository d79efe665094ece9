"""What a task tells its user on the way: notes, findings and progress."""

import contextlib
from collections.abc import Iterable, Iterator

from tqdm.auto import tqdm

from .._checks import Finding, Findings
from .._inputs import routed, warn
from .._messages import terminal
from .._report import Background, Note


class Notes:
    """Keeps each line for the report. A command also prints it."""

    def __init__(self, earlier: "Notes | None" = None) -> None:
        self.lines: list[Note] = list(earlier.lines) if earlier else []
        self.findings: list[Finding] = list(earlier.findings) if earlier else []

    def add(self, note: Note) -> None:
        if note not in self.lines:
            self.lines.append(note)
            if show := terminal():
                show((note.is_warning, note.line))

    def note(self, text: str) -> None:
        self.add(Note(text))

    def warn(self, text: str) -> None:
        self.add(Note(text, is_warning=True))

    def found(self, findings: Iterable[Finding]) -> None:
        """Passes over a finding of the same kind and column as an earlier, serious one."""
        for finding in findings:
            settled = {(known.kind, known.column) for known in self.findings if known.is_serious}
            if finding not in self.findings and (finding.kind, finding.column) not in settled:
                self.findings.append(finding)
                self.add(Note(finding.message, finding.is_warning))

    def background(self, outcome: str, scope: str, checked: str | None = None) -> Background:
        """`checked` says which checks ran, which only the report needs to state."""
        lines = [*self.lines, *([Note(checked)] if checked else [])]
        return Background(outcome, scope, Findings(self.findings), lines)

    @contextlib.contextmanager
    def collecting(self) -> Iterator["Notes"]:
        """Takes in the warnings about data that the layers below give."""
        with routed(self.warn):
            yield self

    def warn_in_python(self) -> None:
        """For a task whose main result is no report, so that nobody need print one to be told."""
        for note in () if terminal() else self.lines:
            if note.is_warning:
                warn(note.text)


@contextlib.contextmanager
def stage(description: str, progress: bool | None) -> Iterator[None]:
    """Shows what a task is busy with; by default, only on a terminal."""
    is_hidden = None if progress is None else not progress
    with tqdm(desc=description, bar_format="{desc}...", disable=is_hidden, leave=False):
        yield
