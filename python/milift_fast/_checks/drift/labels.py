"""How a column of labels differs from the one that a model saw."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from ..._data import LabelCoding, Labels, matched_labels, quoted_label
from ..._inputs import Array
from .shares import MIN_SHIFT, MIN_VANISHED, Change, errors_between, shares_differ

_MIN_NEW_LABELS = 0.1
_MIN_RENAMED = 0.25
_MIN_SWAPPED = 0.6  # a smaller gap is as likely another mix of customers
_MIN_RESPELT_ROWS = 12
_LEAST_KNOWN = 0.2  # of the rows that the categories covered


class _Counts(NamedTuple):
    """The new rows of each of a coding's categories, and of each other label, commonest first."""

    coding: LabelCoding
    n_seen: float
    n_rows: int
    known: Array
    new: dict[str, int]

    @property
    def shares(self) -> list[tuple[float, float]]:
        """Of each category, before and now. Format 1 has none."""
        return list(zip(self.coding.shares, (self.known / self.n_rows).tolist(), strict=False))

    def differ(self, before: float, now: float, min_gap: float) -> bool:
        return shares_differ(before, self.n_seen, now, self.n_rows, min_gap=min_gap)

    def described(self, place: int) -> str:
        before, now = self.shares[place]
        return f"{self.coding.quoted(place)} is {now:.0%} of it, against {before:.0%}"


def change_of_labels(coding: LabelCoding, column: Labels, n_seen: float) -> Change | None:
    if not coding.categories:
        return None
    sizes = np.bincount(column.values_present(), minlength=len(column.labels))
    places = np.array(matched_labels(column.labels, coding.categories))
    unknown = [code for code in np.argsort(-sizes, kind="stable") if places[code] < 0]
    counts = _Counts(
        coding=coding,
        n_seen=n_seen,
        n_rows=column.n_rows,
        known=np.bincount(places + 1, sizes, len(coding.categories) + 1)[1:],
        new={column.labels[code]: int(sizes[code]) for code in unknown},
    )
    return _respelt(counts) or _dead_or_swapped(counts) or _new_labels(counts) or _mix(counts)


def _respelt(counts: _Counts) -> Change | None:
    categories = counts.coding.categories
    place_of = {_normalised(label): place for place, label in enumerate(categories)}
    for label, size in list(counts.new.items())[:100]:
        if (place := place_of.get(_normalised(label))) is None:
            continue
        now = counts.known[place] / counts.n_rows
        before = counts.shares[place][0] if counts.shares else now
        explains_fall = 0 < before - now < 3 * size / counts.n_rows
        has_moved = explains_fall and counts.differ(before, now, min_gap=0)
        if has_moved or (not now and size >= _MIN_RESPELT_ROWS):
            cause = "Its spelling changed"
            if label.lstrip("0") == categories[place].lstrip("0"):
                cause = "Leading zeros were lost or added, as spreadsheets do"
            return Change(
                f"it holds {quoted_label(label, size)} where the model knows "
                f"{counts.coding.quoted(place)}. {cause}; restore it",
                is_broken=True,
            )
    return None


def _dead_or_swapped(counts: _Counts) -> Change | None:
    if not counts.shares:
        return None
    commonest = int(counts.known.argmax())
    before, now = counts.shares[commonest]
    if now == 1 and counts.differ(before, now, MIN_VANISHED):
        return Change(
            f"{counts.described(commonest)}. Look for a default that took its place", True
        )
    was_most, is_now = max(counts.shares)
    gaps = (
        errors_between(was_most, counts.n_seen, now, counts.n_rows),
        errors_between(before, counts.n_seen, is_now, counts.n_rows),
    )
    if max(gaps) < 3 and counts.differ(before, now, _MIN_SWAPPED):
        return Change(f"{counts.described(commonest)}. Look for labels that were swapped", True)
    return None


def _new_labels(counts: _Counts) -> Change | None:
    coding = counts.coding
    # The commonest labels of a sample are commoner there than in the next one.
    rare = max(1 - coding.coverage - coding.blank, 0)
    expected = rare + 2 * math.sqrt(len(coding.categories) * rare / counts.n_seen)
    unknown = sum(counts.new.values()) / counts.n_rows
    if unknown <= expected or not counts.differ(expected, unknown, _MIN_NEW_LABELS):
        return None
    vanished = sum(
        before for before, now in counts.shares if not now and counts.differ(before, 0, min_gap=0)
    )
    is_renamed = vanished > _MIN_RENAMED and unknown - rare > vanished / 2
    is_unknown = counts.known.sum() / counts.n_rows < _LEAST_KNOWN * coding.coverage
    label, size = next(iter(counts.new.items()))
    return Change(
        f"{unknown:.0%} of it is values that the model does not know, such as "
        f"{quoted_label(label, size)}. If labels were renamed, restore them; otherwise fit again",
        is_broken=is_renamed or is_unknown,
    )


def _mix(counts: _Counts) -> Change | None:
    for place, (before, now) in enumerate(counts.shares):
        if counts.differ(before, now, MIN_SHIFT if now else MIN_VANISHED):
            return Change(
                f"{counts.described(place)}. Check whether labels were renamed or merged; if "
                "these are other customers, fit again"
            )
    return None


def _normalised(label: str) -> str:
    """The label without its case, accents, spaces, punctuation and leading zeros."""
    letters = unicodedata.normalize("NFKD", label.removesuffix(".0")).casefold()
    return re.sub(r"[\s\u0300-\u036f]|(?<!\d)[-_.](?!\d)", "", letters).lstrip("0")
