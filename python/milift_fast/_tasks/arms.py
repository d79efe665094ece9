"""Finds each arm's rows, and the options that belong to each arm."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data import MOST_ARMS, Batch, Field, Labels, listed, treated_arms
from .._inputs import Array
from .._io import RowsWith, Source
from .._messages import option, terminal
from .design import Design
from .notes import Notes

_MOST_VALUES = 100
_FLAGS = {"true": 1.0, "false": 0.0}


class Arms(NamedTuple):
    field: Field
    number_of: dict[str, int]  # by each spelling of a label
    labels: tuple[Any, ...] | None  # from the control's on; `None` for 0 and 1

    @property
    def treated(self) -> Sequence[Any]:
        return self.labels[1:] if self.labels else (1,)

    @property
    def rows(self) -> RowsWith:
        return RowsWith(self.field.name, list(self.number_of))

    def of(self, batch: Batch) -> Array:
        """Each row's arm: 0 for the control, 1, 2, ... for the treated, and -1 for other rows."""
        column = batch.column(self.field)
        assert isinstance(column, Labels)
        numbers = [self.number_of.get(label, -1) for label in column.labels]
        return np.array([*numbers, -1], np.int8).take(column.codes)


def read_arms(
    source: Source, name: str, design: Design, notes: Notes, of_model: Sequence[Any] | None
) -> Arms:
    """`of_model` are a model's treated arms, whose number and order these must have."""
    counts = source.label_counts(name, _MOST_VALUES + 1)
    holds = f"column {name!r} holds {_with_counts(counts)}"
    if len(counts) > _MOST_VALUES:
        raise ValueError(f"{holds}, too many to be arms; check {option('treatment')}")
    if len(counts) == 1:
        remedy = "milift mail" if terminal() else "mf.cost.DirectDecision"
        raise ValueError(f"{holds}, so one arm is missing. With no control group, use {remedy}")
    # The commonest spelling stands for all.
    spelt = {_meaning(text): _label(text) for text in reversed(counts) if text}
    control = design.control
    if control is None and not design.treated and set(map(_meaning, counts)) == {0, 1}:
        control = "0"
    both_options = f"{option('treated')} and {option('control')}"
    if control is None:
        raise ValueError(f"{holds}; say which are the arms with {both_options}")
    if _meaning(control) in map(_meaning, design.treated):
        raise ValueError(f"{both_options} are the same label; name two arms")
    for keyword, label in [("control", control), *(("treated", each) for each in design.treated)]:
        if _meaning(label) not in spelt:
            raise ValueError(f"{option(keyword)} is {label!r}, but {holds}; use one of those")
    wanted = dict.fromkeys(map(_meaning, [control, *design.treated])) if design.treated else spelt
    if not 1 < len(wanted) <= MOST_ARMS + 1:
        raise ValueError(f"{holds}; pick from 1 to {MOST_ARMS} of them with {option('treated')}")
    control_label = spelt[_meaning(control)]
    treated = treated_arms([spelt[meaning] for meaning in wanted], control_label)
    labels = control_label, *_as_in_model(treated, of_model)
    meanings = list(map(_meaning, labels))
    if others := {text: count for text, count in counts.items() if _meaning(text) not in meanings}:
        notes.note(f"left out {sum(others.values()):,} rows of other arms: {_with_counts(others)}")
    number_of = {str(text): meanings.index(_meaning(text)) for text in counts if text not in others}
    are_flags = meanings in ([0, 1], ["no", "yes"], ["n", "y"])
    return Arms(source.field(name, "text"), number_of, None if are_flags else labels)


def of_each_arm(
    keyword: str, texts: Sequence[str], arms: Sequence[Any], source: Source
) -> list[str]:
    """Each arm's value, from `LABEL=X`. A bare value is for every arm that has none of its own."""
    number_of = {_meaning(label): number for number, label in enumerate(arms)}
    if list(arms) == [1]:
        number_of |= {"yes": 0, "y": 0}
    found: dict[int, str] = {}
    for_all = None
    for text in texts:
        if not is_labelled(text, source):
            if for_all not in (None, text):
                by_arm = f"name the arms, as {option(keyword, {arms[0]: for_all})}"
                remedy = by_arm if len(arms) > 1 else "keep one"
                raise ValueError(f"{option(keyword)} is both {for_all} and {text}; {remedy}")
            for_all = text
            continue
        signs = (place for place, letter in enumerate(text) if letter == "=")
        if not (ends := [place for place in signs if _meaning(text[:place]) in number_of]):
            raise ValueError(
                f"{option(keyword)} is {text!r}, which names no treated arm; use one of "
                f"{listed(arms)}"
            )
        label = text[: ends[-1]]
        value = text[ends[-1] + 1 :]
        if found.setdefault(number_of[_meaning(label)], value) != value:
            raise ValueError(f"{option(keyword)} is given twice for arm {label!r}; keep one")
    for number, label in enumerate(arms):
        if number not in found and for_all is None:
            raise ValueError(
                f"{option(keyword)} is missing for arm {label!r}; add "
                f"{option(keyword, {label: '...'})}"
            )
    return [found.get(number, for_all or "") for number in range(len(arms))]


def is_labelled(text: str, source: Source) -> bool:
    return "=" in text and text not in source


def score_columns(
    source: Source, texts: Sequence[str], arms: Sequence[Any]
) -> dict[str, list[str]]:
    """By the score's name, its column for each arm. `uplift` stands for every `uplift_LABEL`."""
    found = {}
    if labelled := [text for text in texts if is_labelled(text, source)]:
        found["score"] = list(map(source.find, of_each_arm("score", labelled, arms, source)))
    for name in (text for text in texts if text not in labelled):
        if len(arms) == 1:
            found[source.find(name)] = [source.find(name)]
            continue
        start = f"{name}_".casefold()
        by_arm = {
            _meaning(column[len(start) :]): column
            for column in source.names
            if column.casefold().startswith(start)
        }
        if absent := [arm for arm in arms if _meaning(arm) not in by_arm]:
            raise ValueError(
                f"each of {len(arms)} treated arms needs a score, and {source.title} has no column "
                f"{f'{name}_{absent[0]}'!r}; give {option('score', {'LABEL': 'COL'})} for each, or "
                f"pick one arm with {option('treated')}"
            )
        found[name] = [by_arm[_meaning(arm)] for arm in arms]
    return found


def _as_in_model(arms: list[Any], of_model: Sequence[Any] | None) -> list[Any]:
    if of_model is None or len(arms) == len(of_model) == 1:
        return arms
    if set(map(_meaning, arms)) != set(map(_meaning, of_model)):
        wanted = listed(of_model) if len(of_model) > 1 else "one treated arm"
        raise ValueError(
            f"the model is for {wanted}, and not for {listed(arms)}; name its arms with "
            f"{option('treated')}"
        )
    return list(of_model)


def _label(text: str) -> int | str:
    """Whole numbers become integers, so that they sort as they do in Python."""
    meaning = _meaning(text)
    is_whole = isinstance(meaning, float) and text.removesuffix(".0") == f"{meaning:.0f}"
    return int(text.removesuffix(".0")) if is_whole else text


def _meaning(label: object) -> float | str | None:
    """`1`, `1.0` and `True` are one label, and so are `Yes` and `yes`."""
    if label is None:
        return None
    word = " ".join(unicodedata.normalize("NFKC", str(label)).split()).casefold()
    is_number = word.removeprefix("-").replace(".", "", 1).isdecimal()
    return float(word) if is_number else _FLAGS.get(word, word)


def _with_counts(counts: Mapping[str | None, int]) -> str:
    shown = [f"{repr(text[:60]) if text else 'empty cells'} ({n:,})" for text, n in counts.items()]
    return ", ".join(shown[:8]) + (", ..." if shown[8:] else "")
