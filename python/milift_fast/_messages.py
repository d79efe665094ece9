"""How a message reaches its reader, who is either in Python or on the command line."""

import contextlib
import shlex
from collections.abc import Callable, Iterator
from contextvars import ContextVar

Note = tuple[bool, str]  # whether it is a warning, and its line

_terminal: ContextVar[Callable[[Note], None] | None] = ContextVar("terminal", default=None)


class UsageError(ValueError):
    """Options that are missing, or do not go together."""


@contextlib.contextmanager
def on_the_command_line(show: Callable[[Note], None]) -> Iterator[None]:
    """Within this block, notes go to `show`, and options are spelt as flags."""
    token = _terminal.set(show)
    try:
        yield
    finally:
        _terminal.reset(token)


def terminal() -> Callable[[Note], None] | None:
    """What shows a note to the user of a command; `None` in Python."""
    return _terminal.get()


def option(keyword: str, value: object = None) -> str:
    """An option as the reader would type it: `--max-contacts 5`, or `max_contacts=5`."""
    if not terminal():
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    flag = "--" + keyword.replace("_", "-")
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{label}={each}" for label, each in value.items()]
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)
