"""The measured gain at every spend, as a budget buys the best upgrades first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ... import _core, _inputs
from ..._data import Rows
from ..._inputs import Array
from ..._results import Estimate, Floats, Result, aligned, interval_title, shown_points
from ..._stats import GroupErrors, band, estimate, leverage_factor, local_slopes
from .offers import Offers


class _Units(NamedTuple):
    """The groups, or else the rows, whose squared influences the core sums."""

    n_effective: float  # one over their mean leverage; infinite for rows
    squared_weights: float
    dof: float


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
    _units: tuple[float, ...]  # the fields of `_Units`, as plain data for pickles
    no_targeting: Self | None = None
    single_arms: dict[Any, Self] = field(default_factory=dict)

    def at(self, spend: float) -> Estimate:
        """The gain at this spend per row, exactly."""
        spends = np.array([_inputs.non_negative("spend", spend)])
        offers, evidence = self._source
        units = _Units(*self._units)
        moments = np.array(_core.gain_curve(offers, evidence, spends.tolist(), 0))
        (se,) = _se(moments, _slopes(self.spend, self.value, spends), units)
        return estimate(moments[0, 1], se, self.level, self.notes, units.dof)

    def to_dict(self) -> dict[str, Any]:
        """Every field, unrounded, as plain Python values that JSON can hold."""
        each = {str(arm): curve.to_dict() for arm, curve in self.single_arms.items()}
        return super().to_dict() | {"single_arms": each}

    def table_cells(self) -> list[list[str]]:
        rivals = {"no targeting": self.no_targeting} if self.no_targeting else {}
        rivals |= {f"only {arm!r}": curve for arm, curve in self.single_arms.items()}
        noise = (self.high - self.low).max() / 4
        cells = [["spend per row", "gain per row", interval_title(self.level), *rivals]]
        for point in shown_points(len(self.value)):
            amounts = [column[point] for column in (self.spend, self.value, self.low, self.high)]
            amounts += [np.interp(amounts[0], one.spend, one.value) for one in rivals.values()]
            spend, value, low, high, *of_rivals = aligned(amounts, noise)
            cells.append([spend, value, f"{low} to {high}", *of_rivals])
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
    experiment: Rows | None = None,
) -> GainCurve:
    """Returns the multi-armed Qini curve (Sverdrup et al., maq), beside its rivals.

    Args:
        scores: AIPW scores, in the unit of the offers' returns.
        experiment: The rows behind the scores, whose arms then set the groups' leverage.
    """
    weight = weight / weight.sum()
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1].astype(np.int64)
    units = _units_of(weight, groups, experiment)
    evidence = scores.ravel(), weight, groups

    def curve(offered: tuple[Any, ...]) -> GainCurve:
        moments = np.array(_core.gain_curve(offered, evidence, None, n_points))
        spend, value = moments[:, :2].T.copy()
        low, high = band(value, _se(moments, _slopes(spend, value, spend), units), level, units.dof)
        return GainCurve(spend, value, low, high, level, notes, (offered, evidence), tuple(units))

    returns, costs, shape, _ = offers.for_core()
    mean_returns = np.einsum("i,ij->j", weight, offers.returns)
    mean_costs = np.einsum("i,ij->j", weight, offers.costs)
    singles = enumerate(arms) if len(arms) > 1 else ()
    return replace(
        curve((returns, costs, shape, None)),
        no_targeting=curve((mean_returns, mean_costs, shape, None)),
        single_arms={label: curve((returns, costs, shape, arm)) for arm, label in singles},
    )


def _units_of(weight: Floats, groups: Array | None, experiment: Rows | None) -> _Units:
    by_unit = weight if groups is None else np.bincount(groups, weight).astype(float)
    if np.count_nonzero(by_unit) < 2:
        raise ValueError("a band needs at least two rows, or two groups; pass more")
    squared_weights = float(np.square(by_unit).sum())
    if groups is None:
        return _Units(math.inf, squared_weights, math.inf)
    if experiment is None:
        errors = GroupErrors(by_unit[:, None], treated=())
    else:
        by_arm = np.column_stack([np.bincount(groups, arm) for arm in experiment.arm_weights()])
        errors = GroupErrors(by_arm.astype(float), treated=range(1, experiment.n_arms))
    return _Units(errors.n_effective, squared_weights, errors.dof)


def _slopes(spend: Floats, value: Floats, points: Floats) -> Floats:
    if not spend[-1]:
        return np.zeros(len(points))
    return local_slopes(spend, value, points.clip(max=spend[-1]))


def _se(moments: Floats, slope: Floats, units: _Units) -> Floats:
    """Returns the standard errors, from the core's sums of products over the units.

    A unit's influence is its gain g, less `slope` times its spend c, centred by its weight w.
    """
    spend, gain, gg, gc, cc, gw, cw = moments.T
    mean = gain - slope * spend
    uncentred = gg - 2 * slope * gc + slope**2 * cc
    squares = uncentred - 2 * mean * (gw - slope * cw) + mean**2 * units.squared_weights
    return np.asarray(np.sqrt(squares.clip(0)) * leverage_factor(1 / units.n_effective))
