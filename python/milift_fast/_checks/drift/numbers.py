"""How a column of numbers or times differs from the one that a model saw."""

import math
from itertools import accumulate
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..._data import NumberCoding
from ..._inputs import Array
from .shares import MIN_SHIFT, MIN_VANISHED, STANDARD_ERRORS, Change, errors_between, shares_differ

_FEW_VALUES = 30
_MIN_SWAPPED = 0.25
_MIN_FILLED = 0.1
_MIN_DEFAULTED = 0.6
_DECILES = np.linspace(0.1, 0.9, 9)
# A change of unit multiplies both the size and the spread of a column's values. Growth can do so
# too, so the smaller the factor, the more of the new values must be unlike any before.
_MIN_GAP_BY_FACTOR = {10: 0.0, 4: 0.5, 1.55: 0.8}
_FAR = 20  # times the range of the training values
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

    def gap(self) -> float:
        """Kolmogorov and Smirnov's largest gap between the two cumulative distributions."""
        below, up_to = self.shares_below()
        return float(np.abs((below + up_to) / 2 - self.ranks).max())

    def is_large(self, gap: float) -> bool:
        noise = STANDARD_ERRORS / 2 * math.sqrt(1 / len(self.values) + 1 / self.n_seen)
        return gap > max(MIN_SHIFT, noise)

    def differ(self, before: float, now: float, min_gap: float) -> bool:
        return shares_differ(before, self.n_seen, now, len(self.values), min_gap=min_gap)

    def quantiles(self, levels: Array) -> tuple[Array, Array]:
        """Before and now."""
        return np.interp(levels, self.ranks, self.knots), np.quantile(self.values, levels)

    def share_outside(self) -> float:
        """Of the new values, beyond all but the outermost training ones."""
        low, high = np.interp([0.02, 0.98], self.ranks, self.knots)
        return float(((self.values < low) | (self.values > high)).mean())

    def most_at(self, value: float) -> float:
        """The largest share of the training rows that can have had this value."""
        ranks = np.r_[0, self.ranks, 1]
        is_tied = np.isclose(self.knots, value, rtol=1e-7, atol=0)
        if not is_tied.any():
            above = int(self.knots.searchsorted(value))
            return float(ranks[above + 1] - ranks[above]) if 0 < above < len(self.knots) else 0.0
        place = int(is_tied.argmax())
        return 2 * float(np.diff(ranks)[place : place + 2].min())

    def positive_part(self) -> "_Distributions | None":
        """The values above 0, if so many are 0 that the others could all change unnoticed."""
        knots, ranks, n_seen, values = self
        zero = int(knots.searchsorted(0))
        if zero == len(knots) or knots[zero] != 0 or not (values > 0).any():
            return None
        up_to_zero = 2 * ranks[zero] - (ranks[zero - 1] if zero else 0)
        is_kept = (knots > 0) & (ranks < 0.9979)  # the encoder clips higher ranks
        if not (self.most_at(0) > 0.3 and up_to_zero < 0.995 and is_kept.any()):
            return None
        return _Distributions(
            knots=knots[is_kept],
            ranks=(ranks[is_kept] - up_to_zero) / (1 - up_to_zero),
            n_seen=n_seen * (1 - up_to_zero),
            values=values[values > 0],
        )


def change_of_numbers(
    coding: NumberCoding, values: Array, n_seen: float, *, has_gaps: bool
) -> Change | None:
    """`values` are the new ones that are finite, sorted, and `has_gaps` says if any is missing."""
    ranks = np.array([NormalDist().cdf(score) for score in coding.scores])
    whole = _Distributions(np.array(coding.knots), ranks, n_seen, values)
    if len(ranks) == 2 and coding.kind == "numbers" and (change := _change_of_flag(whole)):
        return change
    if change := _default(whole, coding, filled=0 if has_gaps else coding.blank):
        return change
    positive = whole.positive_part()
    if positive is not None and positive.is_large(positive.gap()):
        return _shift(positive, coding, may_be_broken=True)
    if whole.is_large(max(whole.gap(), _gap_among_few(whole))):
        return _shift(whole, coding, may_be_broken=positive is None)
    return None


def _change_of_flag(flag: _Distributions) -> Change | None:
    below, up_to = flag.shares_below()
    now = float(up_to[1] - below[1])
    others = 1 - float((up_to - below).sum())
    if others > 0.01:
        is_recoded = flag.knots.tolist() == [0, 1] and len(np.unique(flag.values)) <= 2
        if is_recoded and flag.differ(0, others, MIN_VANISHED):
            return Change("it held 0 and 1, and now holds other codes; restore those", True)
        return None
    before = 1 - 2 * float(flag.ranks[0])
    has_died = now in (0, 1)
    if not flag.differ(before, now, MIN_VANISHED if has_died else MIN_SHIFT):
        return None
    is_mirrored = errors_between(1 - before, flag.n_seen, now, len(flag.values)) < 3
    return Change(
        f"it is {flag.knots[1]:g} in {now:.0%} of rows, against {before:.0%}. Look for a default "
        "that took its place, or codes that were swapped",
        is_broken=has_died or (is_mirrored and abs(now - before) > _MIN_SWAPPED),
    )


def _default(whole: _Distributions, coding: NumberCoding, filled: float) -> Change | None:
    """One value in place of all, of most, or of the share of gaps that were `filled`."""
    distinct, sizes = np.unique(whole.values, return_counts=True)
    value = float(distinct[sizes.argmax()])
    now = float(sizes.max() / len(whole.values))
    before = whole.most_at(value)
    if not whole.differ(before, now, MIN_VANISHED) or now < before:
        return None
    low, high = whole.knots[[0, -1]]
    is_code = (value <= 0 and value <= low) or value == 0 or value > high + _FAR * (high - low)
    # One day of export, or the number of the next month, is the same for every customer.
    is_next = value > high and (coding.kind == "dates" or not is_code)
    has_died = now == 1 and not is_next
    fills_gaps = filled > _MIN_FILLED and now - before * (1 - filled) > 0.8 * filled
    if has_died or (is_code and not is_next and (fills_gaps or now - before > _MIN_DEFAULTED)):
        which = "the same" if value else "0"
        return Change(
            f"it is {which} in {now:.0%} of rows. Look for a default that took its place", True
        )
    return None


def _gap_among_few(whole: _Distributions) -> float:
    """Where every value is a knot, mid-ranks hide half of a change in one's share."""
    below, up_to = whole.shares_below()
    if len(whole.knots) > _FEW_VALUES or (up_to - below).sum() < 0.99:
        return 0.0
    edges = np.array([*accumulate(whole.ranks, lambda low, rank: 2 * rank - low, initial=0.0)])
    is_every_value = abs(edges[-1] - 1) < 0.01
    return float(np.abs(up_to - edges[1:]).max()) if is_every_value else 0.0


def _shift(shifted: _Distributions, coding: NumberCoding, *, may_be_broken: bool) -> Change:
    before, now = shifted.quantiles(_DECILES)
    ratio = float(np.abs(now).sum() / (np.abs(before).sum() or math.inf))
    if coding.kind == "dates":
        days = (now[4] - before[4]) / 86_400
        words = f"its dates are about {abs(days):,.0f} days {'later' if days > 0 else 'earlier'}"
        # Seconds that were taken for milliseconds, or days for seconds, all fall in 1970.
        if np.abs(now).max() < 366 * 86_400 < np.abs(before).min() / 2:
            return Change(f"{words}, in 1970. Check the unit that they were read in", True)
        return Change(f"{words}. Fit again, or give the days since each date instead")
    (was_low, was_high), (low, high) = shifted.quantiles(np.array([0.25, 0.75]))
    words = f"its middle half runs from {_about(low, high)}, against {_about(was_low, was_high)}"
    if may_be_broken and _is_rescaled(shifted, before, now, ratio):
        return Change(f"{words}. {_likely_unit(ratio)}; convert it back", True)
    if may_be_broken and _is_displaced(shifted, before, now):
        return Change(f"{words}. Check its sign, and that it is still the same column", True)
    return Change(f"{words}. If the customers have changed this much, fit again")


def _is_rescaled(shifted: _Distributions, before: Array, now: Array, ratio: float) -> bool:
    if not ratio:
        return False
    factor = max(ratio, 1 / ratio)
    if np.ptp(before) and np.ptp(now):
        # Time that passes adds to every value, and leaves their spread as it was.
        stretch = math.log(np.ptp(now) / np.ptp(before)) / math.log(ratio) if factor > 1 else 0
        if stretch < 0.5:
            return False
    elif factor < max(_MIN_GAP_BY_FACTOR):
        return False
    # Values on both sides of 0 can never be more than half apart.
    gap = max(shifted.gap(), shifted.share_outside() if before[0] < 0 < before[-1] else 0)
    return any(factor >= least and gap >= apart for least, apart in _MIN_GAP_BY_FACTOR.items())


def _is_displaced(shifted: _Distributions, before: Array, now: Array) -> bool:
    """As ages are by years of birth. Unix times move little for their size."""
    if shifted.share_outside() < 0.9:
        return False
    has_turned = before[0] * before[-1] > 0 and now[0] * now[-1] > 0 > before[4] * now[4]
    distance = abs(now[4] - before[4])
    return bool(has_turned or distance > max(_FAR * np.ptp(shifted.knots), abs(before[4]) / 2))


def _likely_unit(ratio: float) -> str:
    for factor, (larger, smaller) in _UNITS.items():
        if abs(abs(math.log(ratio)) - math.log(factor)) < 0.2:
            old, new = (larger, smaller) if ratio > 1 else (smaller, larger)
            return f"Its unit may have changed, as from {old} to {new}"
    return "Its unit may have changed"


def _about(low: float, high: float) -> str:
    """With too few digits to be any customer's values."""
    size = (high - low) or abs(high) or 1
    places = 1 - math.floor(math.log10(size))
    return f"{round(low, places):,.12g} to {round(high, places):,.12g}"
