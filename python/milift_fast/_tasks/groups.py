"""A file's groups, and which of its rows are held out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._data import MOST_GROUPS, GroupDraws, group_ids, require_two_groups, row_draws
from .._inputs import Array
from .._io import FileTable, columns

if TYPE_CHECKING:
    import pandas as pd


class GroupColumn(NamedTuple):
    sql: str
    known: Array  # sorted ids; none, if there are too many to keep
    mean_arm: Array
    has_arm: dict[str, Array]  # by what messages call each arm

    @classmethod
    def of(
        cls, table: FileTable, name: str, arm: str, labels: Sequence[Any] | None
    ) -> "GroupColumn":
        sql = columns.labels(table, name, f"{arm} >= 0")
        rows = f"(SELECT {sql} AS g, {arm} AS arm FROM cells) WHERE arm >= 0"
        by_arm = table.fetch(
            f"SELECT min(g) <> max(g), approx_count_distinct(g) FROM {rows} GROUP BY "
            "arm ORDER BY arm"
        )
        require_two_groups(
            [1 + are_two for are_two, _ in by_arm], f"column {table.find(name)!r}", labels
        )
        found = []
        # The estimate only spares the exact count where that would be large.
        if max(count for _, count in by_arm) < 4 * MOST_GROUPS:
            found = table.fetch(
                f"SELECT g, avg(arm), bit_or(1::BIGINT << arm) FROM {rows} GROUP BY g "
                f"LIMIT {MOST_GROUPS + 1}"
            )
        if not 0 < len(found) <= MOST_GROUPS:
            return cls(sql, np.empty(0, np.int64), np.empty(0), {})
        groups, mean_arm, bits = zip(*found, strict=True)
        order = (ids := group_ids(np.array(groups, object), len(groups))).argsort()
        names = map(repr, labels) if labels else ("control", "treated")
        has_arm = {name: np.array(bits)[order] >> at & 1 == 1 for at, name in enumerate(names)}
        return cls(sql, ids[order], np.array(mean_arm)[order], has_arm)

    def numbers(self, labels: "pd.Series") -> Array:
        """The same in every batch."""
        ids = group_ids(labels, len(labels))
        return self.known.searchsorted(ids) if len(self.known) else ids


class Split(NamedTuple):
    """Whether a row is held out follows from its number in the file, or from its group."""

    seed: int
    share: float
    groups: GroupColumn | None = None
    is_held_out: bool = True  # which side this stands for

    @property
    def columns(self) -> dict[str, str]:
        return {" split": self.groups.sql} if self.groups else {}

    def holds(self, frame: "pd.DataFrame") -> Array:
        """Of rows that are in an arm, with `columns`."""
        if self.groups:
            evenly = GroupDraws.of(self.groups.known, self.groups.mean_arm, self.seed)
            draws = evenly.of_rows(group_ids(frame[" split"], len(frame)))
        else:
            draws = row_draws(frame.index.to_numpy(), self.seed)
        return np.asarray((draws < self.share) == self.is_held_out)

    def require_two_groups_on_each_side(self) -> None:
        if not self.groups or not len(self.groups.known):
            return
        known, mean_arm = self.groups.known, self.groups.mean_arm
        is_held_out = GroupDraws.of(known, mean_arm, self.seed).draws < self.share
        for name, has_arm in reversed(self.groups.has_arm.items()):
            if min((has_arm & side).sum() for side in (is_held_out, ~is_held_out)) < 2:
                raise ValueError(
                    f"the {name} arm has {has_arm.sum()} groups, too few to train on two and hold "
                    "out two; use --folds 2, or milift effect for the average effect alone"
                )
