"""Compares each feature with what a model saw. A change must be both clear and large."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate
from statistics import NormalDist

import numpy as np

from .._data import Column, Encoder, LabelCoding, Labels, NumberCoding, Table
from .._inputs import Array
from .experiment import sampled_rows
from .finding import Finding

DRIFT_ROWS = 10_000

_ERRORS, _FEW_VALUES = 5.0, 30
_ROWS_IF_UNKNOWN = 300  # format 1 does not say how many a model saw
_LEAST_SHIFT, _LEAST_BLANKS, _LEAST_NEW = 0.2, 0.1, 0.1  # in shares of the rows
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
    at = sampled_rows(table.n_rows, DRIFT_ROWS)
    for coding, column in zip(encoder.codings, encoder.columns(table, at), strict=True):
        if column.n_rows and (change := _change(coding, column)):
            message = f"{coding.name!r} is unlike what the model saw: {change}"
            yield Finding("drift", coding.name, message, is_serious=True)


def _change(coding: NumberCoding | LabelCoding, column: Column) -> str | None:
    n_seen, blank = coding.n_rows or _ROWS_IF_UNKNOWN, 1 - float(column.is_filled().mean())
    is_known, was_blank = bool(coding.n_rows or not coding.flags_missing), coding.blank
    if not is_known:  # the most that it can have been
        was_blank = 1 - coding.coverage if isinstance(coding, LabelCoding) else 1 - (blank == 1) / 4
    is_possible = is_known or blank > was_blank
    if is_possible and _differ(was_blank, n_seen, blank, column.n_rows, _LEAST_BLANKS):
        then = f", against {was_blank:.0%}" * is_known
        cause = "a failed join" if blank > was_blank else "gaps that were filled with 0 or a code"
        return f"{blank:.0%} of it is missing{then}. Look for {cause}"
    if blank == 1:
        return None
    if isinstance(coding, LabelCoding):
        return _of_labels(
            coding, column if isinstance(column, Labels) else Labels.of(column.values), n_seen
        )
    if coding.scores == [0.0]:
        return None  # the model makes no use of it
    if isinstance(column, Labels) or column.kind != coding.kind:
        return f"it no longer holds {coding.kind}. Read both tables the same way"
    values = np.sort(column.values[np.isfinite(column.values)]).astype(float)
    return _of_numbers(coding, values, max(n_seen * (1 - coding.blank), 1)) if len(values) else None


def _differ(before: float, n_before: float, now: float, n_now: float, least: float) -> bool:
    """Of two shares, on the scale where their noise does not depend on them."""
    gap = 2 * abs(math.asin(min(before, 1) ** 0.5) - math.asin(min(now, 1) ** 0.5))
    return abs(before - now) > least and gap > (_ERRORS + 1) * math.sqrt(1 / n_before + 1 / n_now)


def _of_numbers(coding: NumberCoding, values: Array, n_seen: float) -> str | None:
    knots = np.array(coding.knots)
    ranks = np.array([NormalDist().cdf(own) for own in coding.scores])  # of the middle of a tie
    is_shifted = _is_shifted(_shares_below(knots, values).mean(0) - ranks, len(values), n_seen)
    if len(knots) <= _FEW_VALUES:  # so that all are knots, and their shares follow
        tops = np.array([*accumulate(ranks, lambda below, rank: 2 * rank - below, initial=0.0)])
        below, up_to = _shares_below(knots, values)
        shares, now = np.diff(tops).clip(0, 1), up_to - below
        at = int(np.abs(now - shares).argmax())
        has_died = now.max() == 1 and _differ(shares[at], n_seen, now[at], len(values), 0.02)
        is_shifted |= has_died or _is_shifted(up_to - tops[1:], len(values), n_seen)
        if (
            is_shifted
            and now.sum() > 0.99
            and (has_died or len(knots) == 2)
            and coding.kind == "numbers"
        ):
            return (
                f"it is {knots[at]:g} in {now[at]:.0%} of rows, against {shares[at]:.0%}. Look "
                "for a "
                "default that took its place, or codes that were swapped"
            )
    # Among many zeros, the other values could all change unnoticed.
    zero = int(knots.searchsorted(0))
    if zero < len(knots) and knots[zero] == 0 and (values > 0).any():
        top = 2 * ranks[zero] - (ranks[zero - 1] if zero else 0)
        if 0.3 < top < 0.995 and (is_kept := (knots > 0) & (ranks < 0.9979)).any():
            own = knots[is_kept], (ranks[is_kept] - top) / (1 - top), values[values > 0]
            if _is_shifted(
                _shares_below(own[0], own[2]).mean(0) - own[1], len(own[2]), n_seen * (1 - top)
            ):
                (knots, ranks, values), is_shifted = own, True
    if not is_shifted:
        return None
    quartiles = [0.25, 0.5, 0.75]
    before, now = np.interp(quartiles, ranks, knots), np.quantile(values, quartiles, method="lower")
    if coding.kind == "dates":
        days = (now[1] - before[1]) / 86_400
        return (
            f"its dates are about {abs(days):,.0f} days {'later' if days > 0 else 'earlier'}. Fit "
            "again, or give the days since each date instead"
        )
    middle = f"its middle half runs from {now[0]:,.6g} to {now[2]:,.6g}, against "
    middle += f"{before[0]:,.6g} to {before[2]:,.6g}"
    return f"{middle}. {_cause(np.abs(now).sum() / (np.abs(before).sum() or math.inf), values)}"


def _shares_below(knots: Array, values: Array) -> Array:
    """Without the values that tie with each knot, and with them."""
    slack = 1e-7 * np.abs(knots)  # float32 and float64 round apart
    ends = values.searchsorted(knots - slack), values.searchsorted(knots + slack, "right")
    return np.array(ends) / len(values)


def _is_shifted(gaps: Array, n_now: int, n_seen: float) -> bool:
    noise = _ERRORS / 2 * math.sqrt(1 / n_now + 1 / n_seen)
    return bool(np.abs(gaps).max() > max(_LEAST_SHIFT, noise))


def _cause(ratio: float, values: Array) -> str:
    if values[0] == values[-1]:
        return "It is the same in every row; look for a default that took its place"
    for factor, (larger, smaller) in _UNITS.items() if 0 < ratio < math.inf else ():
        if abs(abs(math.log(ratio)) - math.log(factor)) < 0.2:
            old, new = (larger, smaller) if ratio > 1 else (smaller, larger)
            return f"Its unit may have changed, as from {old} to {new}; convert it back"
    return "Check its unit and its definition; if these are other customers, fit again"


def _of_labels(coding: LabelCoding, column: Labels, n_seen: float) -> str | None:
    counts = dict(
        zip(
            column.labels,
            np.bincount(column.values_present(), minlength=len(column.labels)).tolist(),
            strict=True,
        )
    )
    known, n_rows = {_plain(label): label for label in coding.categories}, column.n_rows
    new = sorted(counts.keys() - set(coding.categories), key=lambda label: (-counts[label], label))
    shares = dict(zip(coding.categories, coding.shares, strict=False))
    for label in new[:100]:
        if (twin := known.get(_plain(label))) is None:
            continue
        now = counts.get(twin, 0) / n_rows
        before = shares.get(twin, now)
        has_moved = 0 < before - now < 3 * counts[label] / n_rows and _differ(
            before, n_seen, now, n_rows, 0
        )
        if has_moved or (not now and counts[label] >= 12):
            is_padding = label.lstrip("0") == twin.lstrip("0")
            cause = (
                "Leading zeros were lost or added, as spreadsheets do"
                if is_padding
                else "Its spelling changed"
            )
            return (
                f"it holds {label[:60]!r} where the model knows {twin[:60]!r}. {cause}; restore it"
            )
    # The commonest labels of a sample are commoner there than in the next one.
    rare = (
        1
        - coding.coverage
        - coding.blank
        + 2 * math.sqrt(len(known) * (1 - coding.coverage - coding.blank + 1e-9) / n_seen)
    )
    share = sum(counts[label] for label in new) / n_rows
    if share > rare and _differ(max(rare, 0), n_seen, share, n_rows, _LEAST_NEW):
        return (
            f"{share:.0%} of it is values that the model does not know, such as {new[0][:60]!r}. "
            "If "
            "labels were renamed, restore them; otherwise fit again"
        )
    for label, before in zip(coding.categories, coding.shares, strict=False):
        now = counts.get(label, 0) / n_rows
        if _differ(before, n_seen, now, n_rows, _LEAST_SHIFT if now else 0.02):
            return (
                f"{label[:60]!r} is {now:.0%} of it, against {before:.0%}. Check whether labels "
                "were "
                "renamed or merged; if these are other customers, fit again"
            )
    return None


def _plain(label: str) -> str:
    letters = unicodedata.normalize("NFKD", label.removesuffix(".0")).casefold()
    return re.sub(r"[\s\u0300-\u036f]|(?<!\d)[-_.](?!\d)", "", letters).lstrip("0")
