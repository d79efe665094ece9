"""Reads an outcome that is written in two words, such as `won` and `lost`, as 1 and 0."""

from collections.abc import Iterable

from .._data import MISSING, Field, folded, likely_kind, listed
from .._io import RowsWith, Source
from .._messages import option

_MOST_SPELLINGS = 40
_FLAG_WORDS = {"0", "1", "yes", "no", "y", "n"}


def outcome_field(source: Source, name: str, success: str | None, among: RowsWith | None) -> Field:
    if success is None:
        _refuse_two_words(source, name, among)
        return source.field(name, "flags", among)
    words = _words(source.label_counts(name, _MOST_SPELLINGS, among))
    holds = f"column {name!r} holds {listed([spellings[0][:60] for spellings in words.values()])}"
    if folded(success) not in words:
        raise ValueError(f"{option('success')} is {success!r}, but {holds}; use one of those")
    if len(words) > 2:
        raise ValueError(
            f"{option('success')} is for an outcome of two words, but {holds}; correct the others, "
            "or write the outcome as 1 and 0"
        )
    ones = words.pop(folded(success))
    return source.flags_of(name, ones, zeros=next(iter(words.values()), []))


def holds_word(source: Source, name: str, word: str) -> bool:
    return name in source and folded(word) in _words(source.label_counts(name, _MOST_SPELLINGS))


def _refuse_two_words(source: Source, name: str, among: RowsWith | None) -> None:
    if not source.starts_with_words(name):
        return
    words = _words(source.label_counts(name, _MOST_SPELLINGS, among))
    if len(words) != 2 or words.keys() - {"none"} <= _FLAG_WORDS or likely_kind(list(words)):
        return
    commoner, rarer = (spellings[0] for spellings in words.values())
    raise ValueError(
        f"column {name!r} holds {commoner[:60]!r} and {rarer[:60]!r}; say which of them counts, "
        f"as in {option('success', rarer[:60])}"
    )


def _words(labels: Iterable[str | None]) -> dict[str, list[str]]:
    """The spellings of each. `none` is missing, unless it is the second word."""
    words: dict[str, list[str]] = {}
    for label in filter(None, labels):
        if folded(label) == "none" or folded(label) not in MISSING:
            words.setdefault(folded(label), []).append(label)
    if len(words) > 2:
        words.pop("none", None)
    return words
