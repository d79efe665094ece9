"""Finds a few rows whose amount or weight decides the average effect."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._data import Rows
from .._inputs import Array
from .._results import Estimate, Floats, aligned
from .intervals import LEVEL, estimate
from .support import MIN_RESPONDERS, arm_weight, per_copy

_CAP = "correct it, or cap the amounts with --cap or cap="
_MOST_ROWS = 5
_CANDIDATES = 4 * _MOST_ROWS
_ERRORS = 2.25  # one such row holds four fifths of the variance
_WEIGHT, _OUTCOME, _ROWS, _RESPONDERS = 0, 1, 5, 6  # places in `_terms`


class Dominant(NamedTuple):
    """A few rows that decide the average effect, with that effect and the one without them."""

    n_rows: int
    first: Rows  # the one that counts most
    is_by_weight: bool
    ate: Estimate
    without: Estimate

    @property
    def changes_the_answer(self) -> bool:
        """Whether the effect's being clear of 0, or much of its size, depends on these rows."""
        sign, sign_without = ((ate.low > 0, ate.high < 0) for ate in (self.ate, self.without))
        share = 1 if any(sign) else 0.5
        shift = abs(self.ate.value - self.without.value)
        return sign != sign_without or shift > share * abs(self.without.value)

    def described(self, outcome: str, weighting: str, remedy: str = _CAP) -> str:
        """Returns the note. `outcome` and `weighting` name the columns that may be at fault."""
        figures = [
            end for one in (self.ate, self.without) for end in (one.value, one.low, one.high)
        ]
        shown = aligned(figures, self.without.se)
        rows = "one row decides" if self.n_rows == 1 else f"{self.n_rows} rows decide"
        them = "it" if self.n_rows == 1 else "them"
        if self.is_by_weight:
            cause = f"{weighting} makes it count for {self.first.arm_weights().sum():,.0f} rows"
            remedy = "correct it, or clip it"
        else:
            cause = f"{outcome} is {self.first.outcome[0]:,.10g}"
        # These intervals are for independent rows.
        form = "{} ({} to {})" if self.first.groups is None else "{}"
        return (
            f"{rows} the average effect, which is {form.format(*shown[:3])} with {them} and "
            f"{form.format(*shown[3:])} without. In the "
            f"{'row' if self.n_rows == 1 else 'largest'}, {cause}; {remedy}"
        )


def dominant_rows(batches: Iterable[Rows]) -> Dominant | None:
    """Returns the fewest rows, up to five, that each move the effect by over two errors."""
    rest = np.zeros((2, 7))  # `_terms`, summed by arm over all rows but the candidates
    candidates = None
    for batch in batches:
        rows = Rows.joined([batch] if candidates is None else [candidates, batch])
        terms = _terms(rows)
        top = _largest(_squared_influences(rows, terms, rest + _by_arm(rows, terms)))
        terms[:, top] = 0  # the candidates stay out of the sums, whose digits they would swamp
        rest += _by_arm(rows, terms)
        candidates = rows.take(top)
    # Few responders have their own note.
    if candidates is None or rest[:, _RESPONDERS].min() < MIN_RESPONDERS / 3:
        return None
    terms = _terms(candidates)
    ate = _effect(rest + _by_arm(candidates, terms))
    for count in range(1, _MOST_ROWS + 1):
        others = rest + _by_arm(candidates.take(slice(count, None)), terms[:, count:])
        without = _effect(others)
        # Rows on both sides may cancel, and a row that is its arm's whole mean shows no variance.
        if max(ate.se, abs(ate.value - without.value)) > _ERRORS * count**0.5 * without.se > 0:
            in_arm = others[int(candidates.arm[0])]
            is_by_weight = terms[_WEIGHT, 0] > 10 * in_arm[_WEIGHT] / in_arm[_ROWS]
            return Dominant(count, candidates.take(slice(1)), is_by_weight, ate, without)
    return None


def _terms(rows: Rows) -> Floats:
    """Returns each row's w, wy, q, qy and qyy, and whether it counts and responded.

    As in the core, w is a row's weight in its arm's mean, and q its weight in a variance.
    """
    w = arm_weight(rows)
    q = w**2 * per_copy(rows)
    y = rows.net().outcome
    return np.stack([w, w * y, q, q * y, q * y * y, w > 0, (w > 0) & (rows.outcome != 0)])


def _by_arm(rows: Rows, terms: Floats) -> Floats:
    return np.stack([np.bincount(rows.arm != 0, term, 2) for term in terms], 1)


def _squared_influences(rows: Rows, terms: Floats, sums: Floats) -> Floats:
    w, _, q, *_ = terms
    arm = (rows.arm != 0).astype(np.intp)
    totals = np.where(sums[:, _WEIGHT], sums[:, _WEIGHT], 1)
    means = sums[:, _OUTCOME] / totals
    others = (totals[arm] - w).clip(1e-9 * totals[arm])
    return np.asarray(q * ((rows.net().outcome - means[arm]) / others) ** 2)


def _largest(values: Floats) -> Array:
    top = np.argpartition(-values, min(_CANDIDATES, len(values) - 1))[:_CANDIDATES]
    return np.asarray(top[np.argsort(-values[top], kind="stable")])


def _effect(sums: Floats) -> Estimate:
    w, wy, q, qy, qyy, *_ = sums.T
    mean = wy / w
    variance = ((qyy - 2 * mean * qy + mean**2 * q) / w**2).sum()
    return estimate(mean[1] - mean[0], max(variance, 0) ** 0.5, LEVEL)
