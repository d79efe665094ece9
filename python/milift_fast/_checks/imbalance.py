"""Columns along which the arms' shares differ, and how far that moves the average effect."""

from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .._data import Column, Labels, Rows, Table
from .._inputs import Array
from .._stats import arm_weight, per_copy

# Gives these columns of every row, of which the checks hold only a sample.
Whole = Callable[[Sequence[str]], Iterable[tuple[Table, Rows]]]

_FALSE_ALARMS = 1e-3  # among all columns and arms
_N_BINS = 8
_FEW_VALUES = 50
_MOST_LABELS = 1_000
_MIN_EXPECTED_ROWS = 10  # of the smaller arm in a bin
_MIN_SHARE_TO_QUOTE = 0.015
_MIN_BIAS = 0.25  # standard errors, at which a 2.5% tail becomes 4.4%


class Imbalance(NamedTuple):
    """How far one column alone tells a treated arm from the control."""

    name: str
    standard_errors: float  # beyond chance
    lowest_share: float  # that is in the treated arm, among the column's common values
    highest_share: float
    bias: float  # the plain effect less the post-stratified one, in standard errors

    @property
    def gap(self) -> float:
        return self.highest_share - self.lowest_share

    @property
    def moves_the_result(self) -> bool:
        return abs(self.bias) > _MIN_BIAS


class Binning(NamedTuple):
    """Numbers each row's bin alike in any batch. Missing cells and rare labels are bin 0."""

    labels: dict[str, int]
    edges: Array
    has_few_values: bool

    @classmethod
    def of(cls, column: Column) -> "Binning":
        values = column.values_present()
        if isinstance(column, Labels):
            common = np.argsort(-np.bincount(values), kind="stable")[:_MOST_LABELS]
            labels = {column.labels[code]: number for number, code in enumerate(common, 1)}
            return cls(labels, np.empty(0), len(column.labels) <= _FEW_VALUES)
        ordered = np.sort(values)
        distinct = ordered[np.diff(ordered.clip(-1e38, 1e38), prepend=-np.inf) > 0]
        if len(distinct) <= _FEW_VALUES:
            return cls({}, distinct[:-1], True)
        edges = ordered[np.arange(1, _N_BINS) * len(ordered) // _N_BINS]
        return cls({}, np.unique(edges), False)

    @property
    def n_bins(self) -> int:
        return len(self.labels) + len(self.edges) + 2

    def bins(self, column: Column) -> Array:
        if isinstance(column, Labels):
            numbers = [self.labels.get(label, 0) for label in column.labels]
            return np.asarray(np.array([*numbers, 0])[column.codes])
        n_edges_below = (column.values > self.edges[:, None]).sum(0, np.uint8)
        return np.asarray(n_edges_below + column.is_filled(), np.intp)


def imbalances(table: Table, rows: Rows, whole: Whole | None = None) -> list[Imbalance]:
    """The columns whose chi-squared against an arm is beyond chance, the largest first.

    Rows count by their inverse propensity, so only what that leaves unexplained is found. Columns
    of few values are counted over the `whole` table, where even a small gap can move the result.
    """
    if not table.names or not rows.n_rows:
        return []
    binnings = {name: Binning.of(table.column(name)) for name in table.names}
    streamed = {name: each for name, each in binnings.items() if whole and each.has_few_values}
    sampled = {name: each for name, each in binnings.items() if name not in streamed}
    sums = _sums([(table, rows)], sampled)
    if whole and streamed:
        sums |= _sums(whole(list(streamed)), streamed)
    least = -NormalDist().inv_cdf(_FALSE_ALARMS / len(sums) / (rows.n_arms - 1))
    found = []
    for name, of_column in sums.items():
        pairs = (_imbalance(name, of_column[..., [0, arm]]) for arm in range(1, rows.n_arms))
        if clear := [pair for pair in pairs if pair and pair.standard_errors > least]:
            found.append(max(clear, key=lambda pair: abs(pair.bias)))
    return sorted(found, key=lambda imbalance: -imbalance.standard_errors)


def _sums(batches: Iterable[tuple[Table, Rows]], binnings: dict[str, Binning]) -> dict[str, Array]:
    """Weights, their squares, and weighted outcomes and their squares, shaped (4, bins, arms)."""
    sums: dict[str, Array] = {}
    origin = None  # near the outcomes, so that their squares lose no digits
    for table, rows in batches:
        outcome = rows.net().outcome.astype(np.float64)
        origin = outcome.mean() if origin is None else origin
        outcome -= origin
        weight = arm_weight(rows)
        terms = [weight, weight**2 * per_copy(rows), weight * outcome, weight * outcome**2]
        arm = rows.arm.astype(np.intp)
        for name, binning in binnings.items():
            cells = binning.bins(table.column(name)) * rows.n_arms + arm
            added = [np.bincount(cells, term, binning.n_bins * rows.n_arms) for term in terms]
            sums[name] = sums.get(name, 0) + np.reshape(added, (4, -1, rows.n_arms))
    return sums


def _imbalance(name: str, sums: Array) -> Imbalance | None:
    """Of the control and one treated arm, which are the last axis of `sums`."""
    totals, total_squares, of_outcome, of_squares = sums.sum(1)
    if not totals.all():
        return None
    inverse_sizes = total_squares / totals**2
    pooled = sums[0].sum(1) / totals.sum()
    is_common = pooled >= _MIN_EXPECTED_ROWS * inverse_sizes.max()
    if pooled[~is_common].sum() >= _MIN_EXPECTED_ROWS * inverse_sizes.max():
        sums = np.concatenate([sums[:, is_common], sums[:, ~is_common].sum(1, keepdims=True)], 1)
    else:
        sums = sums[:, is_common]
    weight, squares, outcome, _ = sums
    if (dof := len(weight) - 1) < 1:
        return None

    pooled = weight.sum(1) / totals.sum()
    shares = weight / totals
    # Uneven weights make a bin's own variance the larger, and a rare arm the pooled one.
    variance = np.maximum(pooled * inverse_sizes.sum(), (squares / totals**2).sum(1))
    chi_squared = (np.diff(shares)[:, 0] ** 2 / variance).sum()
    # Wilson and Hilferty's normal approximation.
    standard_errors = ((chi_squared / dof) ** (1 / 3) - 1 + 2 / (9 * dof)) * (4.5 * dof) ** 0.5

    # Where a bin lacks an arm, the other arm's level stands in.
    levels = of_outcome / totals
    excess = outcome - weight * levels
    of_both = excess.sum(1, keepdims=True) / weight.sum(1, keepdims=True)
    means = np.where(weight > 0, excess / np.where(weight > 0, weight, 1), of_both)
    bias = np.diff(((shares - pooled[:, None]) * means).sum(0))[0]
    error = ((of_squares / totals - levels**2).clip(0) @ inverse_sizes) ** 0.5
    is_quoted = pooled >= min(_MIN_SHARE_TO_QUOTE, np.median(pooled))
    treated = (weight[:, 1] / weight.sum(1))[is_quoted]
    return Imbalance(
        name, standard_errors, treated.min(), treated.max(), bias / error if error else 0.0
    )
