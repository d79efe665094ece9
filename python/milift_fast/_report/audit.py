"""Who gets an offer, and what it does for them, by columns that need not be features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array
from .._metrics import Money, Tally, profit_of_tally, shares_of
from .._results import Estimate, Result, estimate_columns
from .._stats import LEVEL, effective_count, estimate
from ..policy import printable
from .earnings import Lists
from .sections import Block, Cells, Figure, Paragraph, Section
from .wording import percent, with_interval


class Group(NamedTuple):
    """`gain` is the list's effect on the outcome, per customer of the group, or `None` if few."""

    size: float  # its share of the customers
    offered: Estimate  # the share of it that is on the list
    gain: Estimate | None


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """One column's groups. `audit[label]` has a group's `size`, share `offered` and `gain`."""

    column: str
    groups: dict[Any, Group]
    notes: tuple[str, ...] = ()

    def __getitem__(self, label: Any) -> Group:
        return self.groups[label]

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column} | self._columns() | {"label": list(map(_shown, self.groups))}

    def _columns(self) -> dict[str, Any]:
        unknown = Estimate(np.nan, np.nan, np.nan, np.nan, np.nan)
        sizes, offered, gains = zip(*self.groups.values(), strict=True)
        columns = {"label": list(self.groups), "size": list(sizes)}
        for name, each in (("offered", offered), ("gain", [gain or unknown for gain in gains])):
            ends = estimate_columns(each)
            columns |= {
                name: ends["value"],
                f"{name}_low": ends["low"],
                f"{name}_high": ends["high"],
            }
        return columns

    def table_cells(self) -> list[list[str]]:
        cells = [[printable(self.column), "share", "offered, %", "gain per 1,000"]]
        for label, (size, offered, gain) in self.groups.items():
            gained = "{} ({})".format(*with_interval(gain)) if gain else "too few"
            share = "{} ({})".format(*with_interval(offered, 100))
            cells.append([_shown(label), percent(size), share, gained])
        return cells


def audits_of(lists: Lists, actions: Array, labels: Mapping[str, list[Any]]) -> dict[str, Audit]:
    n_arms = lists.n_treated + 1
    given = shares_of(np.arange(n_arms), lists.n_treated)
    audits = {}
    for place, (name, names) in enumerate(labels.items()):
        tallies = (
            Tally.of(
                rows,
                Money.of(1, 0, rows.n_rows),
                part.audited[place] * n_arms + actions[span],
                len(names) * n_arms,
            )
            for span, rows, part in lists.parts_with_rows()
        )
        tally = reduce(add, tallies)
        groups = {}
        for code, label in enumerate(names):
            own = tally.take(np.arange(len(tally.sums)) // n_arms == code)
            if not own.n_customers:
                continue
            gain = None
            if own.counts[:, :, 0].sum((0, 2)).min() >= 2:
                gain = profit_of_tally(
                    own, given, LEVEL, paid=np.zeros((n_arms, 1)), is_difference=True
                )
            groups[label] = Group(own.n_customers / tally.n_customers, _share_offered(own), gain)
        audits[name] = Audit(name, groups)
    return audits


def _share_offered(tally: Tally) -> Estimate:
    share = 1 - tally.customers[0] / tally.n_customers
    n_rows = effective_count(*tally.counts.sum((0, 1, 3))[1:])
    found = estimate(share, max(share * (1 - share) / n_rows, 0) ** 0.5, LEVEL)
    return Estimate(found.value, found.se, max(found.low, 0), min(found.high, 1), found.p_value)


def audit_section(audits: Mapping[str, Audit], outcome: str, has_money: bool) -> Section:
    whose = "the list" if has_money else "a list of all whose predicted effect is above 0"
    text = f"Each group's share that is on {whose}, and what that does for its {outcome!r}."
    blocks: list[Block] = [Paragraph(text)] if audits else []
    blocks += [Cells(audit.table_cells()) for audit in audits.values()]
    figures = [
        Figure("model", f"{measure}_where_{name}_is_{label}", figure)
        for name, audit in audits.items()
        for label, group in audit.groups.items()
        for measure, figure in (("offered", group.offered), ("gain", group.gain))
        if figure
    ]
    data = {"audit": [audit.to_dict() for audit in audits.values()]} if audits else {}
    return Section("Who gets the offer, by group", blocks, data, figures)


def _shown(label: Any) -> str:
    return "missing" if label is None else printable(str(label))
