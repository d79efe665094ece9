"""An experiment's arms, outcomes and money, as the options name them, read in batches."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import click
import numpy as np

from .._hashes import row_draws
from .._inputs import Array
from .._report.rows import Outcomes, Part, joined
from .._tables import FileTable, columns
from .arms import read_arms
from .money import Money, read_money
from .notes import Notes
from .options import Options

if TYPE_CHECKING:
    import pandas as pd

EXPERIMENT_OPTIONS = ("outcome", "treatment", "treated", "control", "propensity", "weight")

# For each target: which rows are on its true side, and the words for false and for true.
Sides = list[tuple[Array, tuple[str, str]]]

_CHECKED_MONEY_ROWS = 200_000
# Padded, so that no feature has one of these names.
_ROLES = (" outcome", " arm", " weight", " propensity")


class Split(NamedTuple):
    """Which of a file's rows are held out follows from their numbers alone."""

    seed: int
    share: float
    is_held_out: bool = True  # which side this stands for

    def holds(self, rows: Array) -> Array:
        return np.asarray((row_draws(rows, self.seed) < self.share) == self.is_held_out)


class Arm(NamedTuple):
    n_rows: int
    n_responders: int


@dataclass(frozen=True)
class Experiment:
    """The rows of the two arms, or those of them on one side of a split."""

    table: FileTable
    outcome: str
    roles: dict[str, str]  # SQL
    money: Money | None
    lower_is_better: bool
    is_binary: bool
    arms: dict[str, Arm]  # of the whole experiment
    n_rows: int
    split: Split | None = None

    def side(self, split: Split) -> "Experiment":
        side = replace(self, split=split)
        n_rows = sum(len(frame) for frame in side._frames({" arm": self.roles[" arm"]}))
        return replace(side, n_rows=n_rows)

    def batches(self, others: Mapping[str, str]) -> Iterator[tuple[Part, "pd.DataFrame"]]:
        """Parts with no scores yet, each beside these other columns."""
        wanted = self.roles | (self.money.columns if self.money else {}) | dict(others)
        for frame in self._frames(wanted):
            found = [np.asarray(frame[role]) if role in frame else None for role in _ROLES]
            outcomes = Outcomes._make([*found, self.lower_is_better, self.is_binary])
            money = self.money.in_rows(frame) if self.money else ()
            # The narrowest type, since an exact evaluation holds these for every row.
            numbers = frame.index.to_numpy(np.min_scalar_type(self.table.n_rows))
            yield Part(numbers, outcomes, {}, *money), frame[list(others)]

    def sample(self, features: Mapping[str, str], n_rows: int) -> tuple[Outcomes, "pd.DataFrame"]:
        """About this many rows from all over the file, or all of them if there are no more."""
        import pandas as pd

        random, parts, frames = np.random.default_rng(0), [], []
        for part, frame in self.batches(features):
            is_kept = random.random(len(frame)) * self.n_rows < n_rows
            rows = (own[is_kept] if isinstance(own, np.ndarray) else own for own in part.outcomes)
            parts.append(Part(part.numbers[is_kept], Outcomes._make(rows), {}))
            frames.append(frame[is_kept])
        return joined(parts).outcomes, pd.concat(frames)

    def sides(self, rows: Outcomes) -> Sides:
        """What no column known beforehand should settle."""
        zero = f"have {self.outcome!r} 0", f"have {self.outcome!r} other than 0"
        sides = [
            (rows.recorded != 0, zero),
            (rows.treatment == 1, ("are in the control arm", "are treated")),
        ]
        return sides if rows.propensity is None else sides[:1]

    def _frames(self, wanted: Mapping[str, str]) -> Iterator["pd.DataFrame"]:
        for frame in self.table.frames(wanted):
            is_in = frame[" arm"].to_numpy() >= 0
            if self.split:
                is_in &= self.split.holds(frame.index.to_numpy())
            if is_in.any():
                yield frame if is_in.all() else frame[is_in]


def read_experiment(table: FileTable, given: Options, notes: Notes) -> Experiment:
    for name in ("outcome", "treatment"):
        if getattr(given, name) is None:
            raise click.UsageError(f"Missing option '--{name}'.")
    outcome = table.find(given.outcome)
    if outcome == table.find(given.treatment):
        raise ValueError(f"--outcome and --treatment are both {outcome!r}; name two columns")
    arm, sizes = read_arms(table, given, notes)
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
    money = read_money(table, given, needed)
    if money and money.is_value_negative:
        raise ValueError("--value is negative; give a positive one, with --lower-is-better")
    arms = {"treated": Arm(sizes[1], n_treated), "control": Arm(sizes[0], n_control)}
    turned, n_rows = given.lower_is_better, sum(sizes)
    experiment = Experiment(table, outcome, roles, money, turned, is_binary, arms, n_rows)
    if money and money.columns:
        _warn_of_leaking_money(experiment, money, notes)
    return experiment


def _warn_of_leaking_money(experiment: Experiment, money: Money, notes: Notes) -> None:
    from .._checks import leak_evidence

    rows, frame = experiment.sample(money.columns, _CHECKED_MONEY_ROWS)
    for name, side in itertools.product(frame, experiment.sides(rows)):
        if evidence := leak_evidence(frame[name], *side):
            notes.warn(
                f"--{name.strip()} looks as if it was recorded after the campaign: {evidence}. If "
                "so, the profits are wrong; use what was known of each customer beforehand"
            )
