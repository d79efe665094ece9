"""Compares each feature with what a model saw. A change must be both clear and large."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .._data import Column, Encoder, LabelCoding, Labels, NumberCoding, Table
from .._inputs import Array
from .finding import Finding
from .sampling import sampled_rows

DRIFT_ROWS = 10_000

_STANDARD_ERRORS = 5.0
_FEW_VALUES = 30  # with no more than this, every value is a knot
_ROWS_IF_UNKNOWN = 300  # format 1 does not say how many a model saw
# The smallest changes that count, as shares of the rows.
_MIN_SHIFT = 0.2
_MIN_BLANKS = 0.1
_MIN_NEW_LABELS = 0.1
_MIN_VANISHED = 0.02
# By the factor between them, a larger unit and a smaller one.
_UNITS = {
    7: ("weeks", "days"),
    12: ("years", "months"),
    30.4: ("months", "days"),
    60: ("hours or minutes", "minutes or seconds"),
    100: ("dollars or shares", "cents or percent"),
    365: ("years", "days"),
    1_000: ("thousands or seconds", "ones or milliseconds"),
    3_600: ("hours", "seconds"),
    86_400: ("days", "seconds"),
}


def drift_findings(encoder: Encoder, table: Table) -> Iterator[Finding]:
    """A finding for each column of `table` that is unlike the encoder's training rows."""
    sample = sampled_rows(table.n_rows, DRIFT_ROWS)
    for coding, column in zip(encoder.codings, encoder.columns(table, sample), strict=True):
        if column.n_rows and (change := _change(coding, column)):
            message = f"{coding.name!r} is unlike what the model saw: {change}"
            yield Finding("drift", coding.name, message, is_serious=True)


def _change(coding: NumberCoding | LabelCoding, column: Column) -> str | None:
    """The first change that is found, in words. Every `_change_*` returns the same."""
    n_seen = coding.n_rows or _ROWS_IF_UNKNOWN
    blank = 1 - float(column.is_filled().mean())
    if change := _change_of_blanks(coding, n_seen, blank, column.n_rows):
        return change
    if blank == 1:
        return None
    if isinstance(coding, LabelCoding):
        labels = column if isinstance(column, Labels) else Labels.of(column.values)
        return _change_of_labels(coding, labels, n_seen)
    if coding.is_constant:
        return None
    if isinstance(column, Labels) or column.kind != coding.kind:
        return f"it no longer holds {coding.kind}. Read both tables the same way"
    values = np.sort(column.values[np.isfinite(column.values)]).astype(float)
    if not len(values):
        return None
    return _change_of_numbers(coding, values, max(n_seen * (1 - coding.blank), 1))


def _shares_differ(
    before: float, n_before: float, now: float, n_now: float, *, min_gap: float
) -> bool:
    """Whether two shares differ clearly. On the arcsine scale, noise depends only on the rows."""
    gap = 2 * abs(math.asin(min(before, 1) ** 0.5) - math.asin(min(now, 1) ** 0.5))
    error = math.sqrt(1 / n_before + 1 / n_now)
    return abs(before - now) > min_gap and gap > (_STANDARD_ERRORS + 1) * error


def _change_of_blanks(
    coding: NumberCoding | LabelCoding, n_seen: int, blank: float, n_now: int
) -> str | None:
    if coding.n_rows or not coding.flags_missing:
        before = coding.blank
        against = f", against {before:.0%}"
    else:  # format 1 says only that some were missing, so take the most that can have been
        against = ""
        if isinstance(coding, LabelCoding):
            before = 1 - coding.coverage
        else:
            before = 0.75 if blank == 1 else 1
        if blank <= before:
            return None
    if not _shares_differ(before, n_seen, blank, n_now, min_gap=_MIN_BLANKS):
        return None
    cause = "a failed join" if blank > before else "gaps that were filled with 0 or a code"
    return f"{blank:.0%} of it is missing{against}. Look for {cause}"


class _Distributions(NamedTuple):
    """A numeric column's training quantiles, beside its new values."""

    knots: Array
    ranks: Array  # the training rows' share below each knot, with ties counting half
    n_seen: float
    values: Array  # sorted

    def shares_below(self) -> tuple[Array, Array]:
        """The new values' share below each knot: without those that tie with it, and with them."""
        slack = 1e-7 * np.abs(self.knots)  # float32 and float64 round apart
        below = self.values.searchsorted(self.knots - slack)
        up_to = self.values.searchsorted(self.knots + slack, "right")
        return below / len(self.values), up_to / len(self.values)

    def is_shifted(self) -> bool:
        below, up_to = self.shares_below()
        return self.is_large((below + up_to) / 2 - self.ranks)

    def is_large(self, gaps: Array) -> bool:
        """The Kolmogorov-Smirnov test, of the gaps between two cumulative distributions."""
        noise = _STANDARD_ERRORS / 2 * math.sqrt(1 / len(self.values) + 1 / self.n_seen)
        return bool(np.abs(gaps).max() > max(_MIN_SHIFT, noise))

    def positive_part(self) -> "_Distributions | None":
        """The values above 0, if so many are 0 that the others could all change unnoticed."""
        knots, ranks, n_seen, values = self
        zero = int(knots.searchsorted(0))
        if zero == len(knots) or knots[zero] != 0 or not (values > 0).any():
            return None
        up_to_zero = 2 * ranks[zero] - (ranks[zero - 1] if zero else 0)
        is_kept = (knots > 0) & (ranks < 0.9979)  # the encoder clips higher ranks
        if not (0.3 < up_to_zero < 0.995 and is_kept.any()):
            return None
        return _Distributions(
            knots=knots[is_kept],
            ranks=(ranks[is_kept] - up_to_zero) / (1 - up_to_zero),
            n_seen=n_seen * (1 - up_to_zero),
            values=values[values > 0],
        )


def _change_of_numbers(coding: NumberCoding, values: Array, n_seen: float) -> str | None:
    knots = np.array(coding.knots)
    ranks = np.array([NormalDist().cdf(score) for score in coding.scores])
    whole = _Distributions(knots, ranks, n_seen, values)
    is_shifted = whole.is_shifted()
    if len(knots) <= _FEW_VALUES:
        # Each rank is half way through its value's rows, which gives every value's share.
        edges = np.array([*accumulate(ranks, lambda below, rank: 2 * rank - below, initial=0.0)])
        below, up_to = whole.shares_below()
        before = np.diff(edges).clip(0, 1)
        now = up_to - below
        worst = int(np.abs(now - before).argmax())
        became_constant = now.max() == 1 and _shares_differ(
            before[worst], n_seen, now[worst], len(values), min_gap=_MIN_VANISHED
        )
        is_shifted |= became_constant or whole.is_large(up_to - edges[1:])
        has_same_values = coding.kind == "numbers" and now.sum() > 0.99
        if is_shifted and has_same_values and (became_constant or len(knots) == 2):
            return (
                f"it is {knots[worst]:g} in {now[worst]:.0%} of rows, against {before[worst]:.0%}. "
                "Look for a default that took its place, or codes that were swapped"
            )
    positive = whole.positive_part()
    if positive is not None and positive.is_shifted():
        return _described_shift(positive, coding)
    return _described_shift(whole, coding) if is_shifted else None


def _described_shift(shifted: _Distributions, coding: NumberCoding) -> str:
    quartiles = [0.25, 0.5, 0.75]
    before = np.interp(quartiles, shifted.ranks, shifted.knots)
    now = np.quantile(shifted.values, quartiles, method="lower")
    if coding.kind == "dates":
        days = (now[1] - before[1]) / 86_400
        return (
            f"its dates are about {abs(days):,.0f} days {'later' if days > 0 else 'earlier'}. Fit "
            "again, or give the days since each date instead"
        )
    ratio = np.abs(now).sum() / (np.abs(before).sum() or math.inf)
    return (
        f"its middle half runs from {now[0]:,.6g} to {now[2]:,.6g}, against {before[0]:,.6g} to "
        f"{before[2]:,.6g}. {_likely_cause(ratio, shifted.values)}"
    )


def _likely_cause(ratio: float, values: Array) -> str:
    if values[0] == values[-1]:
        return "It is the same in every row; look for a default that took its place"
    if 0 < ratio < math.inf:
        for factor, (larger, smaller) in _UNITS.items():
            if abs(abs(math.log(ratio)) - math.log(factor)) < 0.2:
                old, new = (larger, smaller) if ratio > 1 else (smaller, larger)
                return f"Its unit may have changed, as from {old} to {new}; convert it back"
    return "Check its unit and its definition; if these are other customers, fit again"


def _change_of_labels(coding: LabelCoding, column: Labels, n_seen: float) -> str | None:
    n_rows = column.n_rows
    sizes = np.bincount(column.values_present(), minlength=len(column.labels))
    counts = dict(zip(column.labels, sizes.tolist(), strict=True))
    shares_before = dict(zip(coding.categories, coding.shares, strict=False))  # none in format 1
    known = {_normalised(label): label for label in coding.categories}
    new = sorted(counts.keys() - set(coding.categories), key=lambda label: (-counts[label], label))

    for label in new[:100]:
        twin = known.get(_normalised(label))
        if twin is None:
            continue
        now = counts.get(twin, 0) / n_rows
        before = shares_before.get(twin, now)
        explains_fall = 0 < before - now < 3 * counts[label] / n_rows
        has_moved = explains_fall and _shares_differ(before, n_seen, now, n_rows, min_gap=0)
        if has_moved or (not now and counts[label] >= 12):
            return _described_respelling(label, twin)

    # The commonest labels of a sample are commoner there than in the next one.
    rare = 1 - coding.coverage - coding.blank
    expected = rare + 2 * math.sqrt(len(known) * (rare + 1e-9) / n_seen)
    unknown = sum(counts[label] for label in new) / n_rows
    if unknown > expected and _shares_differ(
        max(expected, 0), n_seen, unknown, n_rows, min_gap=_MIN_NEW_LABELS
    ):
        return (
            f"{unknown:.0%} of it is values that the model does not know, such as {new[0][:60]!r}. "
            "If labels were renamed, restore them; otherwise fit again"
        )

    for label, before in shares_before.items():
        now = counts.get(label, 0) / n_rows
        if _shares_differ(
            before, n_seen, now, n_rows, min_gap=_MIN_SHIFT if now else _MIN_VANISHED
        ):
            return (
                f"{label[:60]!r} is {now:.0%} of it, against {before:.0%}. Check whether labels "
                "were renamed or merged; if these are other customers, fit again"
            )
    return None


def _described_respelling(label: str, known: str) -> str:
    if label.lstrip("0") == known.lstrip("0"):
        cause = "Leading zeros were lost or added, as spreadsheets do"
    else:
        cause = "Its spelling changed"
    return f"it holds {label[:60]!r} where the model knows {known[:60]!r}. {cause}; restore it"


def _normalised(label: str) -> str:
    """The label without its case, accents, spaces, punctuation and leading zeros."""
    letters = unicodedata.normalize("NFKD", label.removesuffix(".0")).casefold()
    return re.sub(r"[\s\u0300-\u036f]|(?<!\d)[-_.](?!\d)", "", letters).lstrip("0")
