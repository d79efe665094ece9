"""A tally's sums by cell and group, of which only those that occur are kept."""

from typing import NamedTuple

import numpy as np

from ..._data import MOST_GROUPS
from ..._inputs import Array
from ..._results import Floats


class GroupSums(NamedTuple):
    cell: Array
    group: Array
    sums: Floats  # (entries, columns)

    @classmethod
    def merged(cls, *parts: "GroupSums") -> "GroupSums":
        cell, group, sums = map(np.concatenate, zip(*parts, strict=True))
        keys, entries = np.unique(cell * MOST_GROUPS + group, return_inverse=True)
        return cls(*np.divmod(keys, MOST_GROUPS), _summed(entries, sums, len(keys)))

    def take(self, cells: Array) -> "GroupSums":
        """`cells` is a mask."""
        is_kept = cells[self.cell]
        return GroupSums(
            cells.cumsum()[self.cell[is_kept]] - 1, self.group[is_kept], self.sums[is_kept]
        )

    @property
    def n_groups(self) -> int:
        return int(self.group.max(initial=0)) + 1

    def by_group(self, factors: Floats | None = None) -> Floats:  # (groups, columns)
        """`factors` multiply each cell's columns."""
        terms = self.sums if factors is None else self.sums * factors[self.cell]
        return _summed(self.group, terms, self.n_groups)

    def dense(self, n_cells: int, groups: slice) -> Floats:  # (cells, groups, columns)
        n_groups = min(groups.stop, self.n_groups) - groups.start
        is_in = (self.group >= groups.start) & (self.group < groups.stop)
        places = self.cell[is_in] * n_groups + self.group[is_in] - groups.start
        return _summed(places, self.sums[is_in], n_cells * n_groups).reshape(n_cells, n_groups, -1)


def _summed(places: Array, terms: Floats, size: int) -> Floats:
    return np.stack([np.bincount(places, column, size) for column in terms.T], 1)
