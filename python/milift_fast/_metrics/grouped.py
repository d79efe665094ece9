"""Influences on the ranking metrics, summed by group. Arrays are indexed (..., group, arm)."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data import MOST_GROUPS, Rows, n_buckets
from .._inputs import Array
from .._results import Floats
from .._stats import Cuts, GroupErrors, Support, arm_weight, local_slopes
from .source import Source, Streamed, batches_of, measured

_SIGNS = np.array([-1.0, 1.0])
_BAND_GROUPS = 2048  # a band's width is then within about 2% of that from every group
_SAMPLED_SCORES = 1_000_000
_SLOPE_POINTS = np.linspace(0, 1, 129)


class GroupedEvaluation(NamedTuple):
    figures: list[Any]  # the core's
    support: Support
    groups: GroupErrors
    sums: Floats  # of the influences on AUUC, the average effect and the gain over random


def evaluated_by_group(source: Source) -> GroupedEvaluation:
    if isinstance(source, Streamed):
        figures, support = measured(_core.evaluate(source.stream), source)
        lookup = _core.Influences(source.stream)
        sums = np.zeros((3, MOST_GROUPS, 2))
        for scores, rows in source.batches:
            cells, terms = _terms(rows, MOST_GROUPS)
            terms.append(lookup.of(scores, rows.net()))
            sums += _summed(cells, terms, (MOST_GROUPS, 2))
        weights, outcomes, on_gain = sums
    else:
        ((scores, rows),) = batches_of(source)
        assert rows.groups is not None
        answer = _core.evaluate_groups(scores, rows.net(), rows.groups, n_buckets(rows.groups))
        (figures, flat), support = measured(answer, source)
        weights, outcomes, on_gain = np.moveaxis(flat.reshape(-1, 2, 3), -1, 0)
        on_gain = _SIGNS * on_gain / weights.sum(0)
    groups = GroupErrors(weights).require_two()
    on_ate = _SIGNS * (outcomes - groups.shares * outcomes.sum(0)) / weights.sum(0)
    on_auuc = on_gain + on_ate / 2
    return GroupedEvaluation(figures, support, groups, np.stack([on_auuc, on_ate, on_gain]))


class Blocks:
    """Weights and outcomes by stretch of the ranking, group and arm. A stretch counts as tied."""

    def __init__(self, source: Source, n_rows: int, n_blocks: int) -> None:
        step = n_rows // _SAMPLED_SCORES + 1
        keys = np.sort(np.concatenate([-scores[::step] for scores, _ in batches_of(source)]))
        edges = keys[np.linspace(0, len(keys) - 1, n_blocks).astype(int)]
        ties = edges[1:][edges[1:] == edges[:-1]]
        edges = np.unique(np.r_[edges, np.nextafter(ties, keys.dtype.type(-np.inf))])
        n_groups = _BAND_GROUPS
        if isinstance(source, tuple) and source[1].groups is not None:
            n_groups = n_buckets(source[1].groups, _BAND_GROUPS)
        shape = len(edges) + 1, n_groups, 2
        sums = np.zeros((2, *shape))
        for scores, rows in batches_of(source):
            cells, terms = _terms(rows, n_groups)
            sums += _summed(edges.searchsorted(-scores) * 2 * n_groups + cells, terms, shape)
        self._weights, self._outcomes = sums
        self.groups = GroupErrors(self._weights.sum(0)).require_two()

    def on_separate_curve(self, fractions: Floats) -> Floats:
        """Returns the sums of influences on each point of the curve that ranks each arm alone."""

        def of_arm(weights: Floats, outcomes: Floats) -> Floats:
            steps = weights.sum(1)
            cuts = Cuts(steps, fractions)
            axis = np.r_[0, steps.cumsum()]
            rates = local_slopes(axis, np.r_[0, outcomes.sum(1).cumsum()], cuts.axis)
            parts = cuts.totals(outcomes) - rates[:, None] * cuts.totals(weights)
            centred = parts - parts.sum(1, keepdims=True) * weights.sum(0) / axis[-1]
            return np.asarray(centred / axis[-1])

        arms = [of_arm(self._weights[..., arm], self._outcomes[..., arm]) for arm in (0, 1)]
        return np.asarray(_SIGNS * np.stack(arms, -1))

    def on_joint_curve(self, fractions: Floats, kind: str) -> Floats:
        """Returns the same for a joint curve, which is the effect at the top times its extent.

        By the delta method, a group moves that effect, that extent, and the cut.
        """
        counted = np.array([kind == "uplift", 1.0])  # a Qini curve's extent is of treated rows
        whole = self._weights.sum(0)
        extent = (counted * whole).sum()

        def top(points: Floats) -> tuple[Floats, ...]:
            cuts = Cuts(self._weights.sum((1, 2)), points)
            weights, outcomes = cuts.totals(self._weights), cuts.totals(self._outcomes)
            totals = weights.sum(1, keepdims=True)
            shares = (counted * totals).sum(2, keepdims=True) / extent * totals.all(2)[..., None]
            totals = np.where(totals, totals, 1)
            rates = outcomes.sum(1, keepdims=True) / totals
            on_effect = _SIGNS * (outcomes - rates * weights) / totals
            return weights, shares, np.diff(rates), on_effect

        _, shares, effect, _ = top(_SLOPE_POINTS)
        slopes = local_slopes(_SLOPE_POINTS, (shares * effect).ravel(), fractions)[:, None, None]
        weights, shares, effect, on_effect = top(fractions)
        on_extent = counted * (weights - shares * whole) / extent
        on_cut = (fractions[:, None, None] * whole - weights) / whole.sum()
        return np.asarray(shares * on_effect + effect * on_extent + slopes * on_cut)


def _terms(rows: Rows, n_groups: int) -> tuple[Array, list[Floats]]:
    """Returns each row's cell by group and arm, and its weight and weighted outcome."""
    assert rows.groups is not None
    cells = 2 * _core.buckets(rows.groups, n_groups) + (rows.arm != 0)
    weight = arm_weight(rows)
    return cells, [weight, weight * rows.net().outcome]


def _summed(cells: Array, terms: list[Floats], shape: tuple[int, ...]) -> Floats:
    size = int(np.prod(shape))
    return np.stack([np.bincount(cells, term, size).reshape(shape) for term in terms])
