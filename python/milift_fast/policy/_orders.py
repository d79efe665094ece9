"""Turns columns into orders of the rows, along which the core looks for cuts."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data import Column, Labels, Numbers
from .._inputs import Array, is_binary
from .._results import Floats
from .._stats import cut_between
from ._conditions import Condition

_MOST_LABELS = 32
_MOST_FOR_EVERY_SUBSET = 4
_MOST_FLAGGED = 8
_MOST_COMPARED_ACTIONS = 4
_EDGE_ROWS = 20_000


class Order(NamedTuple):
    name: str
    column: Column
    bins: Array  # uint32
    common: Array | None  # the codes of the labels that a condition may list

    def condition(self, left: Array, right: Array) -> tuple[Condition, bool]:
        """Returns what tells these rows apart, and whether it holds for those on the left."""
        column = self.column
        is_filled = column.is_filled()
        sides = [rows[is_filled[rows]] for rows in (left, right)]
        missing = [len(sides[0]) < len(left), len(sides[1]) < len(right)]
        kind: str = "text" if isinstance(column, Labels) else column.kind
        if not (len(sides[0]) and len(sides[1])):
            return Condition(self.name, kind, None, True), not len(sides[0])
        if isinstance(column, Labels):
            codes = [np.unique(column.codes[rows]) for rows in sides]
            # Rare labels, like unseen ones, belong on the side that is not listed.
            assert self.common is not None
            ranks = [(not np.isin(of_side, self.common).all(), len(of_side)) for of_side in codes]
            side = ranks.index(min(ranks))
            labels = sorted(column.labels[code] for code in codes[side])
            if_missing = missing[side] if any(missing) else None
            return Condition(self.name, kind, labels, if_missing), side == 0
        low, high = float(column.values[sides[0]].max()), float(column.values[sides[1]].min())
        if kind == "numbers" and is_binary(column.values_present()):
            kind = "flags"
        cut = cut_between(low, high, kind, column.values.itemsize == 4)
        return Condition(self.name, kind, cut, missing[0] if any(missing) else None), True


def orders_of(
    name: str, column: Column, rewards: Floats, max_bins: int | None, min_label_rows: int
) -> Iterator[Order]:
    common = None
    if isinstance(column, Labels):
        column = column.without_blanks()
        common = _common_labels(column, min_label_rows)
        each = _of_labels(column, common, rewards)
    else:
        each = _of_numbers(column, max_bins)
    return (
        Order(name, column, bins.astype(np.uint32, copy=False), common)
        for bins in each
        if bins.min() < bins.max()
    )


def _of_numbers(column: Numbers, max_bins: int | None) -> Iterator[Array]:
    """Yields each row's bin. Missing cells come last, and in a second order first."""
    values = column.values.astype(np.float64)
    if max_bins is None:
        bins = np.unique(values, return_inverse=True)[1].astype(np.uint32)
    else:
        bins = _core.bins_of(values, _edges(values, column.kind, max_bins))
    yield bins
    if (is_missing := np.isnan(values)).any() and not is_missing.all():
        yield np.where(is_missing, 0, bins + 1)


def _edges(values: Floats, kind: str, max_bins: int) -> Floats:
    """Returns round edges of bins, so that the rule's numbers are round too."""
    some = values
    if len(values) > _EDGE_ROWS:
        some = np.random.default_rng(0).choice(values, _EDGE_ROWS)
    some = some[~np.isnan(some)]
    distinct = np.unique(some)
    if len(distinct) <= max_bins + 1:
        distinct = np.unique(values[~np.isnan(values)])  # with any that the sample missed
    if len(distinct) <= max_bins + 1:
        return distinct[:-1]
    marks = np.unique(
        np.quantile(some, np.arange(1, max_bins + 2) / (max_bins + 1), method="lower")
    )
    pairs = itertools.pairwise(marks.tolist())
    cuts = np.array([cut_between(low, min(high, np.finfo(float).max), kind) for low, high in pairs])
    return np.nextafter(cuts, -np.inf) if kind == "dates" else cuts


def _of_labels(column: Labels, common: Array, rewards: Floats) -> Iterator[Array]:
    """Yields every subset of a few labels; of more, each common one, and all in order of gain."""
    places = np.full(len(column.labels) + 1, len(common))
    places[common] = np.arange(len(common))
    place = places[column.codes]
    n_places = int(place.max()) + 1
    if n_places <= _MOST_FOR_EVERY_SUBSET:
        yield from (subset >> place & 1 for subset in range(1, 2 ** (n_places - 1)))
        return
    yield from (place == flagged for flagged in range(min(n_places, _MOST_FLAGGED)))
    means = np.array([np.bincount(place, action) for action in rewards.T]) / np.bincount(place)
    leading = np.argsort(-rewards.sum(0), kind="stable")[:_MOST_COMPARED_ACTIONS]
    for a, b in itertools.combinations(leading, 2):
        yield np.argsort(np.argsort(means[a] - means[b], kind="stable"))[place]


def _common_labels(column: Labels, min_rows: int) -> Array:
    """Returns their codes, commonest first, with -1 for missing. The others stay together."""
    counts = np.bincount(column.codes + 1)
    counts[1:] *= counts[1:] >= min_rows
    return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LABELS)] - 1
