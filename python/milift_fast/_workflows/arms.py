"""Finds the treated and the control rows."""

import unicodedata
from collections import Counter

from .._tables import FileTable, columns
from .notes import Notes
from .options import Design

_MOST_ARMS = 100
_FLAGS = {"true": 1.0, "false": 0.0}


def read_arms(table: FileTable, name: str, given: Design, notes: Notes) -> tuple[str, list[int]]:
    """SQL: 0 for control rows, 1 for treated rows and -1 for the rest, and their sizes."""
    values, counts = columns.commonest(table, name, _MOST_ARMS + 1), Counter[str | None]()
    for value in values:
        counts[value.label] += value.n_rows
    holds = f"column {name!r} holds {_listed(counts)}"
    if len(values) > _MOST_ARMS:
        raise ValueError(f"{holds}, too many to be arms; check --treatment")
    if len(counts) == 1:
        raise ValueError(f"{holds}, so one arm is missing. With no control group, use milift mail")
    labels = [given.control, given.treated]
    if labels == [None, None] and set(map(_meaning, counts)) == {0, 1}:
        labels = ["0", "1"]
    elif None in labels:
        raise ValueError(f"{holds}; say which are the arms with --treated and --control")
    if _meaning(labels[0]) == _meaning(labels[1]):
        raise ValueError("--treated and --control are the same label; name two arms")
    groups = [
        [text for text in counts if text and _meaning(text) == _meaning(label)] for label in labels
    ]
    for flag, label, group in zip(("--control", "--treated"), labels, groups, strict=True):
        if not group:
            raise ValueError(f"{flag} is {label!r}, but {holds}; use one of those")
    if others := {text: n for text, n in counts.items() if text not in groups[0] + groups[1]}:
        notes.note(f"left out {sum(others.values()):,} rows of other arms: {_listed(others)}")
    arms = [[value for value in values if value.label in group] for group in groups]
    return columns.which_of(table, name, arms), [sum(value.n_rows for value in arm) for arm in arms]


def _meaning(label: str | None) -> float | str | None:
    """`1`, `1.0` and `True` are one label, and so are `Yes` and `yes`."""
    if label is None:
        return None
    word = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    is_number = word.removeprefix("-").replace(".", "", 1).isdecimal()
    return float(word) if is_number else _FLAGS.get(word, word)


def _listed(counts: dict[str | None, int]) -> str:
    shown = [f"{repr(text[:60]) if text else 'empty cells'} ({n:,})" for text, n in counts.items()]
    return ", ".join(shown[:8]) + (", ..." if shown[8:] else "")
