"""Matches labels whatever their case, padding or Unicode normal form."""

import re
import unicodedata
from collections.abc import Sequence

_FLAGS = {"false": "0", "true": "1"}
_WHOLE = re.compile(r"-?\d+\.0")


def folded(label: str) -> str:
    """What all spellings of a label have in common. Libraries write 1 as `1.0` or `true` too."""
    key = tidied(tidied(label).casefold())
    return key[:-2] if _WHOLE.fullmatch(key) else _FLAGS.get(key, key)


def lower_case_spellings(label: str) -> list[str]:
    """Each that has single spaces between its words, and more that may be none."""
    key = folded(label)
    return [key, f"{key}.0", *(word for word, digit in _FLAGS.items() if digit == key)]


def matched_labels(labels: Sequence[str], known: Sequence[str]) -> list[int]:
    """Each label's place among the `known` ones, or -1.

    Known labels that differ only in their spelling stay apart, so a third spelling matches one
    only if its case tells which.
    """
    exact = {label: place for place, label in enumerate(known)}
    places = [exact.get(label, -1) for label in labels]
    for simplified in (tidied, folded):
        if not known or -1 not in places:
            break
        place_of: dict[str, int] = {}
        for place, key in enumerate(map(simplified, known)):
            place_of[key] = -1 if key in place_of else place
        places = [
            place_of.get(simplified(label), -1) if place < 0 else place
            for label, place in zip(labels, places, strict=True)
        ]
    return places


def tidied(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())
