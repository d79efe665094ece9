"""The measured gain at every spend, as a budget buys the best upgrades first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ... import _core, _inputs
from ..._inputs import Array
from ..._results import Estimate, Floats, Result, aligned, interval_title
from ..._stats import GroupErrors, band, estimate, local_slopes
from .offers import Offers

_SHOWN_POINTS = 11


@dataclass(frozen=True, repr=False, eq=False)
class GainCurve(Result):
    """The gain per row at each spend per row, before costs, with a point-by-point band.

    It ends where every row has its best arm, and is flat from there on.

    Attributes:
        no_targeting: The same if every row is taken to be the average one.
        single_arms: The same for each treated arm, if it were the only one of several on offer.
    """

    __module__ = "milift_fast.policy"

    spend: Floats
    value: Floats
    low: Floats
    high: Floats
    level: float
    notes: tuple[str, ...]
    _source: tuple[Any, Any]  # the core's offers and evidence
    _units: tuple[float, ...]  # their number, their squared weights' sum, and degrees of freedom
    no_targeting: Self | None = None
    single_arms: dict[Any, Self] = field(default_factory=dict)

    def at(self, spend: float) -> Estimate:
        """The gain at this spend per row, exactly."""
        spends = np.array([_inputs.non_negative("spend", spend)])
        moments = np.array(_core.gain_curve(*self._source, spends.tolist(), 0))
        (se,) = _errors(moments, _slopes(self.spend, self.value, spends), self._units)
        return estimate(moments[0, 1], se, self.level, self.notes, self._units[2])

    def to_dict(self) -> dict[str, Any]:
        """Every field, unrounded, as plain Python values that JSON can hold."""
        each = {str(arm): own.to_dict() for arm, own in self.single_arms.items()}
        return super().to_dict() | {"single_arms": each}

    def table_cells(self) -> list[list[str]]:
        rivals = {"no targeting": self.no_targeting} if self.no_targeting else {}
        rivals |= {f"only {arm!r}": own for arm, own in self.single_arms.items()}
        cells = [["spend per row", "gain per row", interval_title(self.level), *rivals]]
        for at in np.unique(np.linspace(0, len(self.value) - 1, _SHOWN_POINTS).astype(int)):
            others = (np.interp(self.spend[at], own.spend, own.value) for own in rivals.values())
            amounts = [self.spend[at], self.value[at], self.low[at], self.high[at], *others]
            spend, value, low, high, *rest = aligned(amounts, (self.high - self.low).max() / 4)
            cells.append([spend, value, f"{low} to {high}", *rest])
        return cells


def gain_curve_of(
    offers: Offers,
    scores: Floats,
    weight: Floats,
    groups: Array | None,
    arms: Sequence[Any],
    n_points: int = 101,
    level: float = 0.95,
    notes: tuple[str, ...] = (),
) -> GainCurve:
    """`scores` are doubly robust, in the unit of the offers' returns."""
    weight = by_unit = weight / weight.sum()
    dof = math.inf
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1].astype(np.int64)
        by_unit = np.bincount(groups, weight).astype(float)
        dof = GroupErrors(by_unit[:, None]).dof
    if (n_units := int(np.count_nonzero(by_unit))) < 2:
        raise ValueError("a band needs at least two rows, or two groups; pass more")
    evidence, units = (scores.ravel(), weight, groups), (n_units, np.square(by_unit).sum(), dof)

    def curve(offered: tuple[Any, ...]) -> GainCurve:
        moments = np.array(_core.gain_curve(offered, evidence, None, n_points))
        spend, value = moments[:, :2].T.copy()
        low, high = band(value, _errors(moments, _slopes(spend, value, spend), units), level, dof)
        return GainCurve(spend, value, low, high, level, notes, (offered, evidence), units)

    flat = offers.for_core()
    means = (np.einsum("i,ij->j", weight, own) for own in (offers.returns, offers.costs))
    each = enumerate(arms) if len(arms) > 1 else ()
    return replace(
        curve(flat),
        no_targeting=curve((*means, *flat[2:])),
        single_arms={label: curve((*flat[:3], arm)) for arm, label in each},
    )


def _slopes(spend: Floats, value: Floats, at: Floats) -> Floats:
    if not spend[-1]:
        return np.zeros(len(at))
    return local_slopes(spend, value, at.clip(max=spend[-1]))


def _errors(moments: Floats, slope: Floats, units: tuple[float, ...]) -> Floats:
    """A unit's influence is its gain less `slope` times its spend, centred by its weight."""
    (spend, gain, gg, gc, cc, gw, cw), (n_units, ww, _) = moments.T, units
    mean = gain - slope * spend
    squares = gg - 2 * slope * gc + slope**2 * cc - 2 * mean * (gw - slope * cw) + mean**2 * ww
    return np.asarray(np.sqrt(squares.clip(0) * n_units / (n_units - 1)))
