"""A tally's sums by cell, arm and group, of which only those that occur are kept."""

from typing import NamedTuple

import numpy as np

from ..._data import MOST_GROUPS
from ..._inputs import Array
from ..._results import Floats


class GroupSums(NamedTuple):
    slot: Array  # cell * n_arms + arm
    group: Array
    sums: Floats  # (entries, columns)

    @classmethod
    def merged(cls, *parts: "GroupSums") -> "GroupSums":
        slot, group, sums = map(np.concatenate, zip(*parts, strict=True))
        keys, entries = np.unique(slot * MOST_GROUPS + group, return_inverse=True)
        slot, group = np.divmod(keys, MOST_GROUPS)
        return cls(slot, group, _summed(entries, sums, len(keys)))

    def moved(self, new_slots: Array) -> "GroupSums":
        """Returns the entries in other slots, without those whose new slot is negative."""
        slot = new_slots[self.slot]
        is_kept = slot >= 0
        return GroupSums(slot[is_kept], self.group[is_kept], self.sums[is_kept])

    @property
    def n_groups(self) -> int:
        return int(self.group.max(initial=0)) + 1

    def dense(self, n_slots: int, groups: slice) -> Floats:
        """Returns the sums of some groups, shaped (slots, groups, columns)."""
        n_groups = min(groups.stop, self.n_groups) - groups.start
        is_in = (self.group >= groups.start) & (self.group < groups.stop)
        places = self.slot[is_in] * n_groups + self.group[is_in] - groups.start
        return _summed(places, self.sums[is_in], n_slots * n_groups).reshape(n_slots, n_groups, -1)


def _summed(places: Array, terms: Floats, size: int) -> Floats:
    return np.stack([np.bincount(places, column, size) for column in terms.T], 1)
