"""A table's groups, and which of its rows are held out."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data import MOST_GROUPS, Batch, Field, GroupDraws, require_two_groups, row_draws
from .._inputs import Array
from .._messages import option
from .strata import Strata


class Groups(NamedTuple):
    """The stores or customers that rows share.

    Attributes:
        known: Their sorted ids; none, if there are too many to keep.
        sizes: The rows of each of those in each arm.
        strata: Given if the small ones among them are groups too.
    """

    field: Field
    known: Array
    sizes: Array
    strata: Strata | None = None

    @classmethod
    def of(
        cls,
        field: Field,
        batches: Iterable[tuple[Array, Batch]],
        labels: Sequence[Any] | None,
        strata: Strata | None = None,
    ) -> "Groups":
        """Beside each batch is the arm of each of its rows."""
        n_arms = len(labels) if labels else 2
        known = np.empty(0, np.int64)
        sizes = np.empty((0, n_arms), np.int64)
        ends_in_arm: list[set[int]] = [set() for _ in range(n_arms)]
        for arm, batch in batches:
            ids = strata.group_ids(batch) if strata else batch.array(field)
            for number, ends in enumerate(ends_in_arm):
                if len(ends) < 2 and len(in_arm := ids[arm == number]):
                    ends |= {in_arm.min(), in_arm.max()}
            if len(known) <= MOST_GROUPS:
                merged = np.union1d(known, ids)
                cells = merged.searchsorted(ids) * n_arms + arm
                added = np.bincount(cells, minlength=len(merged) * n_arms).reshape(-1, n_arms)
                added[merged.searchsorted(known)] += sizes
                known = merged
                sizes = added
        require_two_groups([len(ends) for ends in ends_in_arm], f"column {field.name!r}", labels)
        n_kept = len(known) if len(known) <= MOST_GROUPS else 0
        return cls(field, known[:n_kept], sizes[:n_kept], strata)

    @property
    def needed(self) -> list[Field]:
        """The fields that a batch must hold for the methods here."""
        return self.strata.needed if self.strata else [self.field]

    def ids(self, batch: Batch) -> Array:
        return self.strata.group_ids(batch) if self.strata else batch.array(self.field)

    def numbers(self, batch: Batch) -> Array:
        """Each row's group, numbered alike in every batch."""
        ids = self.ids(batch)
        return self.known.searchsorted(ids) if len(self.known) else ids

    def draws(self, seed: int) -> GroupDraws:
        mean_arm = self.sizes @ np.arange(self.sizes.shape[1]) / self.sizes.sum(1)
        return GroupDraws.of(self.known, mean_arm, seed)


class Split(NamedTuple):
    """Whether a row is held out follows from its number in the table, or from its group."""

    seed: int
    share: float
    groups: Groups | None = None

    def is_held_out(self, batch: Batch) -> Array:
        if self.groups:
            draws = self.groups.draws(self.seed).of_rows(self.groups.ids(batch))
        else:
            draws = row_draws(batch.numbers, self.seed)
        return np.asarray(draws < self.share)

    def require_two_groups_on_each_side(self, arm_names: Sequence[str]) -> None:
        if not self.groups or not len(self.groups.known):
            return
        is_held_out = self.groups.draws(self.seed).draws < self.share
        for name, sizes in reversed(list(zip(arm_names, self.groups.sizes.T, strict=True))):
            if min(np.count_nonzero(sizes[side]) for side in (is_held_out, ~is_held_out)) < 2:
                raise ValueError(
                    f"the {name} arm has {np.count_nonzero(sizes)} groups, too few to train on two "
                    f"and hold out two; use {option('folds', 2)}, or measure the average effect "
                    "alone"
                )
