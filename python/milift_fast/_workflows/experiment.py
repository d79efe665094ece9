"""An experiment's arms, outcomes and money, as the options name them, read in batches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._checks import CHECKED_MONEY_ROWS, Names, is_sampled, money_findings
from .._data import Rows, row_draws
from .._inputs import Array
from .._tables import FileTable, columns
from .arms import read_arms
from .money import MoneyColumns, read_money
from .notes import Notes
from .options import Design, Prices, UsageError

if TYPE_CHECKING:
    import pandas as pd


class Split(NamedTuple):
    """Which of a file's rows are held out follows from their numbers alone."""

    seed: int
    share: float
    is_held_out: bool = True  # which side this stands for

    def holds(self, rows: Array) -> Array:
        return np.asarray((row_draws(rows, self.seed) < self.share) == self.is_held_out)


@dataclass(frozen=True)
class Experiment:
    """The rows of the two arms, or those of them on one side of a split."""

    table: FileTable
    names: Names
    roles: dict[str, str]  # SQL for the fields of `Rows`, under padded names that no column has
    money: MoneyColumns | None
    lower_is_better: bool
    is_binary: bool
    arm_sizes: list[int]  # of the whole experiment, as is `n_responders`
    n_responders: list[int]
    n_rows: int
    split: Split | None = None

    def side(self, split: Split) -> "Experiment":
        frames = self._frames({" arm": self.roles[" arm"]}, split)
        return replace(self, split=split, n_rows=sum(map(len, frames)))

    def batches(self, others: Mapping[str, str]) -> Iterator[tuple[Rows, "pd.DataFrame"]]:
        """Rows as they were recorded, beside these other columns."""
        for frame in self._frames(self.roles | dict(others), self.split):
            fields = {role.strip(): np.asarray(frame[role]) for role in self.roles}
            yield Rows(**fields), frame[list(others)]  # type: ignore[arg-type]

    def sample(self, others: Mapping[str, str], n_rows: int) -> tuple[Rows, "pd.DataFrame"]:
        """About this many rows from all over the file, or all of them if there are no more."""
        import pandas as pd

        parts, frames, start = [], [], 0
        for rows, frame in self.batches(others):
            is_kept = is_sampled(
                np.arange(start, start := start + len(frame)), n_rows / self.n_rows
            )
            parts.append(rows.take(is_kept))
            frames.append(frame[is_kept])
        return Rows.joined(parts), pd.concat(frames)

    def _frames(self, wanted: Mapping[str, str], split: Split | None) -> Iterator["pd.DataFrame"]:
        for frame in self.table.frames(wanted):
            is_in = frame[" arm"].to_numpy() >= 0
            if split:
                is_in &= split.holds(frame.index.to_numpy())
            if is_in.any():
                yield frame if is_in.all() else frame[is_in]


def read_experiment(table: FileTable, given: Design, prices: Prices, notes: Notes) -> Experiment:
    if given.outcome is None or given.treatment is None:
        raise UsageError(
            f"Missing option '--{'outcome' if given.outcome is None else 'treatment'}'."
        )
    outcome, treatment = names = Names(table.find(given.outcome), table.find(given.treatment))
    if outcome == treatment:
        raise ValueError(f"--outcome and --treatment are both {outcome!r}; name two columns")
    arm, sizes = read_arms(table, treatment, given, notes)
    roles, needed = {" arm": arm}, f"{arm} >= 0"
    if given.weight:
        roles[" weight"] = columns.checked(table, given.weight, "weights", needed)
    if given.propensity:
        roles[" propensity"] = columns.checked(table, given.propensity, "chances", needed)
    y = columns.numbers(table, outcome, needed, flags=True)
    n_control, n_treated, lowest, highest = table.fetch(
        "SELECT count_if(arm = 0), count_if(arm = 1), min(y), max(y) FROM "
        f"(SELECT {y} AS y, {arm} AS arm FROM cells WHERE {y} <> 0) WHERE arm >= 0"
    )[0]
    if lowest is None or (lowest == highest and [n_control, n_treated] == sizes):
        raise ValueError(f"column {outcome!r} is the same in every row; check --outcome")
    is_binary = lowest == highest == 1
    roles[" outcome"] = f"try_cast({y} AS TINYINT)" if is_binary else y
    money = read_money(table, prices, needed)
    if money and money.is_value_negative:
        raise ValueError("--value is negative; give a positive one, with --lower-is-better")
    facts = given.lower_is_better, is_binary, sizes, [n_control, n_treated], sum(sizes)
    experiment = Experiment(table, names, roles, money, *facts)
    if money and money.columns:
        rows, frame = experiment.sample(money.columns, CHECKED_MONEY_ROWS)
        amounts = {name.strip(): np.asarray(frame[name]) for name in frame}
        notes.found(money_findings(amounts, rows, names))
    return experiment
