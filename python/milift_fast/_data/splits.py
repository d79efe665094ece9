"""Divisions of rows: random ones that keep each arm's response rate, and bins of equal count."""

import numpy as np

from .._inputs import Array
from .groups import GroupDraws
from .rows import Rows


def stratified_split(
    y: Array, treatment: Array, held_out_share: float, seed: int
) -> tuple[Array, Array]:
    """The numbers of the kept and of the held-out rows, each in row order."""
    random = np.random.default_rng(seed)
    is_held_out = np.zeros(len(y), bool)
    for arm in np.unique(treatment):
        rows = random.permutation(np.flatnonzero(treatment == arm))
        # Evenly spaced picks from rows ordered by outcome stratify any outcome, even revenue.
        rows = rows[np.argsort(y[rows], kind="stable")]
        n_held_out = min(max(round(held_out_share * len(rows)), 1), max(len(rows) - 1, 0))
        picks = (np.arange(n_held_out) + random.random()) * len(rows) / max(n_held_out, 1)
        is_held_out[rows[picks.astype(np.int64)]] = True
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


def stratified_folds(y: Array, treatment: Array, n_folds: int, seed: int) -> Array:
    """Each row's fold. The folds share each arm, and its outcomes, evenly."""
    rows = np.random.default_rng(seed).permutation(len(y))
    folds = np.empty(len(y), np.int64)
    folds[rows[np.lexsort([y[rows], treatment[rows]])]] = np.arange(len(y)) % n_folds
    return folds


def cross_fitting_folds(rows: Rows, n_folds: int, seed: int) -> Array:
    """Each row's fold, with groups whole. Every fold holds every arm."""
    if rows.groups is None:
        fold = stratified_folds(rows.outcome, rows.arm, n_folds, seed)
        unit = "rows"
    else:
        fold = GroupDraws.of(rows.groups, rows.arm, seed).folds(rows.groups, n_folds)
        unit = "groups"
    for arm, weights in enumerate(rows.arm_weights()):
        has_arm = np.bincount(fold, weights, n_folds) > 0
        if not has_arm.all():
            raise ValueError(
                f"fold {has_arm.argmin() + 1} of {n_folds} lacks {rows.name_of(arm)}, which has "
                f"too few {unit}; use fewer folds"
            )
    return fold


def equal_count_edges(values: Array, weight: Array, n_bins: int) -> Array:
    """Edges for `searchsorted` that give bins of about equal weight, none empty, ties together."""
    counted = weight > 0
    distinct, groups = np.unique(values[counted], return_inverse=True)
    if len(distinct) <= n_bins:
        last = np.arange(len(distinct) - 1)
    else:
        reached = np.bincount(groups, weight[counted]).cumsum()
        targets = reached[-1] * (np.arange(1, n_bins) / n_bins - 1e-12)
        last = np.unique(reached.searchsorted(targets).clip(max=len(distinct) - 2))
    low, high = distinct[last], distinct[last + 1]
    # Half way is safe from rounding in a recomputed value, unless the two are neighbouring floats.
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)
