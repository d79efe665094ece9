"""Finds a few rows whose amount or weight decides the average effect."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._data import Rows
from .._inputs import Array
from .._results import Estimate, Floats, aligned
from .intervals import LEVEL, estimate
from .support import MIN_RESPONDERS

_CAP = "correct it, or cap the amounts with --cap or cap="
_MOST_ROWS = 5
_CANDIDATES = 4 * _MOST_ROWS
_ERRORS = 2.25  # one such row holds four fifths of the variance


class Dominant(NamedTuple):
    n_rows: int
    first: Rows  # the one that counts most
    is_by_weight: bool
    ate: Estimate
    without: Estimate

    @property
    def changes_the_answer(self) -> bool:
        """Whether the effect's being clear of 0, or much of its size, depends on these rows."""
        ours, without = ((one.low > 0, one.high < 0) for one in (self.ate, self.without))
        share = 1 if any(ours) else 0.5
        shift = abs(self.ate.value - self.without.value)
        return ours != without or shift > share * abs(self.without.value)

    def described(self, outcome: str, weighting: str, remedy: str = _CAP) -> str:
        """The arguments name the outcome's column, and those of the weights and propensities."""
        figures = [
            end for one in (self.ate, self.without) for end in (one.value, one.low, one.high)
        ]
        shown = aligned(figures, self.without.se)
        rows, them = (
            ("one row decides", "it")
            if self.n_rows == 1
            else (f"{self.n_rows} rows decide", "them")
        )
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
    """The fewest rows, up to five, that each move the effect by over two errors of the rest."""
    rest, kept = np.zeros((2, 7)), list[Rows]()
    for batch in batches:
        rows = Rows.joined([*kept, batch])
        terms = _terms(rows)
        # The candidates stay out of the sums, whose digits they would swamp.
        top = _largest(_squared_influences(rows, terms, rest + _by_arm(rows, terms)))
        terms[:, top] = 0
        rest, kept = rest + _by_arm(rows, terms), [rows.take(top)]
    if not kept or rest[:, 6].min() < MIN_RESPONDERS / 3:  # few responders have their own note
        return None
    (rows,), terms = kept, _terms(kept[0])
    ate = _effect(rest + _by_arm(rows, terms))
    for count in range(1, _MOST_ROWS + 1):
        others = rest + _by_arm(rows.take(slice(count, None)), terms[:, count:])
        without = _effect(others)
        # Rows on both sides may cancel, and a row that is its arm's whole mean shows no variance.
        if max(ate.se, abs(ate.value - without.value)) > _ERRORS * count**0.5 * without.se > 0:
            weight, *_, n_rows, _ = others[int(rows.arm[0])]
            is_by_weight = terms[0, 0] > 10 * weight / n_rows
            return Dominant(count, rows.take(slice(1)), is_by_weight, ate, without)
    return None


def _terms(rows: Rows) -> Floats:
    """w, wy, q, qy and qyy as in the core, and whether the row counts and responded."""
    weight, y = rows.arm_weights().sum(0), rows.net().outcome
    q = weight**2 / (rows.weights().clip(1e-300) if rows.frequency_weights else 1)
    counts = weight > 0
    return np.stack([weight, weight * y, q, q * y, q * y * y, counts, counts & (rows.outcome != 0)])


def _by_arm(rows: Rows, terms: Floats) -> Floats:
    return np.stack([np.bincount(rows.arm != 0, term, 2) for term in terms], 1)


def _squared_influences(rows: Rows, terms: Floats, sums: Floats) -> Floats:
    weight = np.where(sums[:, 0], sums[:, 0], 1)
    arm, mean = (rows.arm != 0).astype(np.intp), sums[:, 1] / weight
    others = (weight[arm] - terms[0]).clip(1e-9 * weight[arm])
    return np.asarray(terms[2] * ((rows.net().outcome - mean[arm]) / others) ** 2)


def _largest(values: Floats) -> Array:
    top = np.argpartition(-values, min(_CANDIDATES, len(values) - 1))[:_CANDIDATES]
    return np.asarray(top[np.argsort(-values[top], kind="stable")])


def _effect(sums: Floats) -> Estimate:
    w, wy, q, qy, qyy, *_ = sums.T
    mean = wy / w
    variance = ((qyy - 2 * mean * qy + mean**2 * q) / w**2).sum()
    return estimate(mean[1] - mean[0], max(variance, 0) ** 0.5, LEVEL)
