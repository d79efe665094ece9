"""Finds each arm's rows, and the options that belong to each arm."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._data import MOST_ARMS, listed, treated_arms
from .._io import FileTable, columns
from .notes import Notes
from .options import Design

_MOST_VALUES = 100
_FLAGS = {"true": 1.0, "false": 0.0}


class Arms(NamedTuple):
    sql: str  # 0 for the control, 1, 2, ... for the treated arms, and -1 for other rows
    sizes: list[int]
    labels: tuple[Any, ...] | None  # from the control's on; `None` for 0 and 1


def read_arms(
    table: FileTable, name: str, given: Design, notes: Notes, of_model: Sequence[Any] | None = None
) -> Arms:
    """`of_model` are a model's treated arms, whose number and order these must have."""
    values, counts = columns.commonest(table, name, _MOST_VALUES + 1), Counter[str | None]()
    for value in values:
        counts[value.label] += value.n_rows
    holds = f"column {name!r} holds {_listed(counts)}"
    if len(values) > _MOST_VALUES:
        raise ValueError(f"{holds}, too many to be arms; check --treatment")
    if len(counts) == 1:
        raise ValueError(f"{holds}, so one arm is missing. With no control group, use milift mail")
    spelt = {_meaning(text): _label(text) for text, _ in counts.most_common()[::-1] if text}
    control, treated = given.control, given.treated
    if control is None and not treated and set(map(_meaning, counts)) == {0, 1}:
        control = "0"
    if control is None:
        raise ValueError(f"{holds}; say which are the arms with --treated and --control")
    if _meaning(control) in map(_meaning, treated):
        raise ValueError("--treated and --control are the same label; name two arms")
    for flag, label in [("--control", control), *(("--treated", own) for own in treated)]:
        if _meaning(label) not in spelt:
            raise ValueError(f"{flag} is {label!r}, but {holds}; use one of those")
    wanted = dict.fromkeys(map(_meaning, [control, *treated])) if treated else spelt
    if not 1 < len(wanted) <= MOST_ARMS + 1:
        raise ValueError(f"{holds}; pick from 1 to {MOST_ARMS} of them with --treated")
    first = spelt[_meaning(control)]
    arms = _as_in_model(treated_arms([spelt[own] for own in wanted], first), of_model)
    meanings = [_meaning(str(label)) for label in (first, *arms)]
    if others := {text: n for text, n in counts.items() if _meaning(text) not in meanings}:
        notes.note(f"left out {sum(others.values()):,} rows of other arms: {_listed(others)}")
    groups = [[value for value in values if _meaning(value.label) == own] for own in meanings]
    sizes = [sum(value.n_rows for value in group) for group in groups]
    are_flags = meanings in ([0, 1], ["no", "yes"], ["n", "y"])
    return Arms(columns.which_of(table, name, groups), sizes, None if are_flags else (first, *arms))


def of_each_arm(
    flag: str, values: Sequence[str], arms: Sequence[Any], table: FileTable
) -> list[str]:
    """From `LABEL=X`. A bare value is for every arm that has none of its own."""
    numbers = {_meaning(str(label)): number for number, label in enumerate(arms)}
    numbers |= {"yes": 0, "y": 0} if list(arms) == [1] else {}
    found, for_all = dict[int, str](), None
    for text in values:
        if not is_labelled(text, table):
            if len(arms) > 1 and for_all not in (None, text):
                raise ValueError(
                    f"{flag} is both {for_all} and {text}; name the arms, "
                    f'as {flag} "{arms[0]}={for_all}"'
                )
            for_all = text
            continue
        marks = (at for at, letter in enumerate(text) if letter == "=")
        at = max((at for at in marks if _meaning(text[:at]) in numbers), default=None)
        if at is None:
            raise ValueError(
                f"{flag} is {text!r}, which names no treated arm; use one of {listed(arms)}"
            )
        if found.setdefault(numbers[_meaning(text[:at])], text[at + 1 :]) != text[at + 1 :]:
            raise ValueError(f"{flag} is given twice for arm {text[:at]!r}; keep one")
    for number, label in enumerate(arms):
        if number not in found and for_all is None:
            raise ValueError(f'{flag} is missing for arm {label!r}; add {flag} "{label}=..."')
    return [found.get(number, for_all or "") for number in range(len(arms))]


def is_labelled(text: str, table: FileTable) -> bool:
    return "=" in text and text not in table


def score_columns(
    table: FileTable, values: Sequence[str], arms: Sequence[Any]
) -> dict[str, list[str]]:
    """By the score's name, its column for each arm. `uplift` stands for every `uplift_LABEL`."""
    found = {}
    if labelled := [text for text in values if is_labelled(text, table)]:
        found["score"] = list(map(table.find, of_each_arm("--score", labelled, arms, table)))
    for name in (text for text in values if text not in labelled):
        if len(arms) == 1:
            found[table.find(name)] = [table.find(name)]
            continue
        start = f"{name}_".casefold()
        spelt = {
            _meaning(own[len(start) :]): own
            for own in table.names
            if own.casefold().startswith(start)
        }
        if absent := [arm for arm in arms if _meaning(str(arm)) not in spelt]:
            raise ValueError(
                f"each of {len(arms)} treated arms needs a score, and {table.source} has no column "
                f"{f'{name}_{absent[0]}'!r}; give --score LABEL=COL for each, or pick one arm with "
                "--treated"
            )
        found[name] = [spelt[_meaning(str(arm))] for arm in arms]
    return found


def _as_in_model(arms: list[Any], of_model: Sequence[Any] | None) -> list[Any]:
    if of_model is None or len(arms) == len(of_model) == 1:
        return arms
    if {_meaning(str(own)) for own in arms} != {_meaning(str(own)) for own in of_model}:
        wanted = listed(of_model) if len(of_model) > 1 else "one treated arm"
        raise ValueError(
            f"the model is for {wanted}, and not for {listed(arms)}; name its arms with --treated"
        )
    return list(of_model)


def _label(text: str) -> int | str:
    """Whole numbers sort as they do in Python."""
    meaning = _meaning(text)
    is_whole = isinstance(meaning, float) and text.removesuffix(".0") == f"{meaning:.0f}"
    return int(text.removesuffix(".0")) if is_whole else text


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
