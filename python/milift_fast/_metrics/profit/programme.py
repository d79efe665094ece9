"""The most profitable list under any linear limits, whose terms may have either sign.

This is the linear programme's Dantzig-Wolfe decomposition. A small master problem mixes the lists
that are known, and its dual gives each limit a price. One pass finds the best list at those prices,
which joins the mix, until none is better. The few rows on which the mix is split are then rounded.
"""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._inputs import Array
from ..._results import Floats
from .offers import of_actions

_HIGHEST_PRICE = 1e6  # of a limit, where profits and usages are each scaled to a total of 1
_GAP = 1e-3  # of an average row's profit
_MOST_PASSES = 1_000
_ROUNDING = 1e-12
_BALANCED_ROWS = 2_000
_MOST_COMBINATIONS = 20_000
_GOLDEN = (5**0.5 - 1) / 2


class Choice(NamedTuple):
    actions: Array
    binding: tuple[str, ...] = ()  # the limits without which the list would earn more


class Infeasible(ValueError):
    def __init__(self, names: list[str]) -> None:
        super().__init__(f"no list meets {' and '.join(names)}, not even an empty one; relax that")


class Programme:
    """`profits` and each limit's `usages` are shaped (rows, treated arms). No contact adds 0."""

    def __init__(self, profits: Floats, usages: Mapping[str, Floats]) -> None:
        self._names = list(usages)
        self._matrices = [np.ascontiguousarray(each) for each in (profits, *usages.values())]
        self._scales = np.array([_size(matrix) for matrix in self._matrices])
        # Each known list's scaled totals, and the prices at which it is the best.
        self._totals: list[Floats] = [np.zeros(len(self._matrices))]
        self._prices: list[Floats | None] = [None]

    def solve(self, bounds: Floats) -> Choice:
        """The list whose usages sum to at most these bounds."""
        bounds = bounds / self._scales[1:]
        margin = np.zeros(len(bounds))
        mix, prices, excess = self._mixed(bounds)
        if excess.any():
            raise Infeasible(list(itertools.compress(self._names, prices > 1)))
        binding = tuple(itertools.compress(self._names, prices > _ROUNDING))
        while not excess.any():
            actions, over = self._rounded(mix, bounds)
            if over.max(initial=0) <= _ROUNDING:
                return Choice(actions, binding)
            margin += (margin + over) * (over > _ROUNDING)
            mix, _, excess = self._mixed(bounds - margin)
        # Only a mix of lists meets limits so tight, as may happen among very few rows.
        fits = [(totals[1:] <= bounds + _ROUNDING).all() for totals in self._totals]
        if not any(fits):
            raise Infeasible(list(binding))
        best = max(np.flatnonzero(fits), key=lambda known: self._totals[known][0])
        return Choice(self._best_at(self._prices[best])[0], binding)

    def _best_at(self, prices: Floats | None) -> tuple[Array, Floats]:
        """A list and its scaled totals. Without prices it is empty."""
        n_rows, n_treated = self._matrices[0].shape
        if prices is None:
            return np.zeros(n_rows, np.uint8), self._totals[0]
        profits, *usages = (matrix.ravel() for matrix in self._matrices)
        unscaled = prices * self._scales[0] / self._scales[1:]
        actions, totals = _core.best_at_prices(profits, usages, unscaled.tolist(), n_treated)
        return actions, totals / self._scales

    def _mixed(self, bounds: Floats) -> tuple[dict[int, float], Floats, Floats]:
        """The weight of each known list in the best mix, the prices, and each limit's excess."""
        master = _Master(bounds)
        for _ in range(_MOST_PASSES):
            prices, level = master.solved(np.array(self._totals))
            _, totals = self._best_at(prices)
            gain = totals[0] - prices @ (totals[1:] - bounds) - level
            if gain <= max(_GAP / (len(self._matrices[0]) + 1), _ROUNDING * prices.sum()):
                break
            self._totals.append(totals)
            self._prices.append(prices)
        return master.mix(), prices, master.excess()

    def _rounded(self, mix: dict[int, float], bounds: Floats) -> tuple[Array, Floats]:
        """One list that is close to the mix, and by how much it passes each limit."""
        lists = np.array([self._best_at(self._prices[known])[0] for known in mix])
        weights = np.array(list(mix.values()))
        actions = lists[0].copy()
        split = np.flatnonzero((lists != actions).any(0))
        split = split[np.argsort(np.arange(len(split)) * _GOLDEN % 1)]  # so that no order shows
        options = np.vstack([lists[:, split], np.zeros(len(split), np.uint8)])
        terms = np.array(
            [[of_actions(matrix[split], line) for matrix in self._matrices] for line in options]
        ).transpose(2, 0, 1)  # (split rows, options, profit and usages)
        terms /= self._scales
        settled = self._totals[next(iter(mix))] - terms[:, 0].sum(0)

        n_searched = min(int(math.log(_MOST_COMBINATIONS, len(options))), len(split))
        picks = _balanced(terms[n_searched:, :-1, 1:], weights)
        totals = (settled + terms[np.arange(n_searched, len(split)), picks].sum(0))[None]
        for of_row in terms[:n_searched]:
            totals = (totals[:, None] + of_row).reshape(-1, len(settled))
        excess = (totals[:, 1:] - bounds - _ROUNDING).clip(0).sum(1)
        best = np.lexsort([-totals[:, 0], excess])[0]
        searched = np.unravel_index(best, [len(options)] * n_searched) if n_searched else ()
        actions[split] = options[np.r_[searched, picks].astype(np.intp), np.arange(len(split))]
        return actions, totals[best, 1:] - bounds


class _Master:
    """The revised simplex method. Variables are each limit's slack, its excess, and then lists."""

    def __init__(self, bounds: Floats) -> None:
        self._bounds = bounds
        self._n_limits = n_limits = len(bounds)
        self._basis = [*(np.arange(n_limits) + n_limits * (bounds < 0)).tolist(), 2 * n_limits]
        # A little unequal room keeps ties in the ratio test from cycling.
        self._right = np.r_[1e-15 * np.arange(1, n_limits + 1), 1.0]
        self._values = self._right

    def solved(self, totals: Floats) -> tuple[Floats, float]:
        """The limits' prices, and what a new list must earn at those to be of use."""
        n_limits = self._n_limits
        units = np.eye(n_limits + 1)[:-1]
        lists = np.c_[totals[:, 1:] - self._bounds, np.ones(len(totals))]
        columns = np.vstack([units, -units, lists])
        gains = np.r_[np.zeros(n_limits), np.full(n_limits, -_HIGHEST_PRICE), totals[:, 0]]
        for _ in range(_MOST_PASSES):
            inverse = np.linalg.inv(columns[self._basis].T)
            self._values = (inverse @ self._right).clip(0)
            duals = gains[self._basis] @ inverse
            reduced = gains - columns @ duals
            reduced[self._basis] = 0
            entering = int(reduced.argmax())
            direction = inverse @ columns[entering]
            can_leave = direction > 1e-9 * np.abs(direction).max()
            if reduced[entering] <= 1e-14 * (1 + np.abs(duals).sum()) or not can_leave.any():
                break
            ratios = np.where(can_leave, self._values / np.where(can_leave, direction, 1), np.inf)
            self._basis[ratios.argmin()] = entering
        return duals[:-1].clip(0), float(duals[-1])

    def mix(self) -> dict[int, float]:
        first = 2 * self._n_limits
        pairs = zip(self._basis, self._values, strict=True)
        return {place - first: weight for place, weight in pairs if place >= first and weight > 0}

    def excess(self) -> Array:
        """Whether the best mix passes each limit."""
        pairs = zip(self._basis, self._values, strict=True)
        in_use = [place for place, value in pairs if value > 1e-10]
        return np.isin(self._n_limits + np.arange(self._n_limits), in_use)


def _size(matrix: Floats) -> float:
    """About the most that a list's total could be."""
    sample = np.abs(matrix[:: len(matrix) // 10_000 + 1]).max(1, initial=0)
    size = sample.sum() and sample.mean() * len(matrix)
    return float(size or np.abs(matrix).sum() or 1)


def _balanced(usages: Floats, weights: Floats) -> Array:
    """An option for each row, such that all rows' usages stay near those of the weighted mix."""
    errors = usages - np.einsum("o,rol->rl", weights, usages)[:, None]
    draws = np.arange(len(usages)) * 2**0.5 % 1
    picks = weights.cumsum().searchsorted(draws).clip(max=len(weights) - 1)
    n_drawn = max(len(usages) - _BALANCED_ROWS, 0)
    error = errors[np.arange(n_drawn), picks[:n_drawn]].sum(0)
    for row in range(n_drawn, len(usages)):
        picks[row] = np.square(error + errors[row]).sum(1).argmin()
        error += errors[row, picks[row]]
    return np.asarray(picks)
