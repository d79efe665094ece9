"""An experiment's arms, outcomes and money, as the options name them, read in batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._checks import (
    CHECKED_MONEY_ROWS,
    Names,
    baseline_findings,
    dominance_findings,
    dominant_value_findings,
    is_sampled,
    money_findings,
)
from .._data import Baseline, Rows
from .._inputs import Array
from .._io import FileTable, columns
from .._report import capped
from .arms import is_labelled, of_each_arm, read_arms
from .groups import GroupColumn, Split
from .missing import with_outcomes
from .money import MoneyColumns, read_money
from .notes import Notes
from .options import Design, Prices, UsageError

if TYPE_CHECKING:
    import pandas as pd


class Estimated(NamedTuple):
    """Cross-fitted columns of `Rows`, for the file's rows with these numbers."""

    numbers: Array
    propensity: Array
    offset: Array


@dataclass(frozen=True)
class Experiment:
    """The rows of the arms, or those of them on one side of a split."""

    table: FileTable
    names: Names
    roles: dict[str, str]  # SQL for the fields of `Rows`, under padded names that no column has
    money: MoneyColumns | None
    lower_is_better: bool
    is_binary: bool
    arm_sizes: list[int]  # of the whole experiment, as is `n_responders`
    n_responders: list[int]
    n_rows: int
    labels: tuple[Any, ...] | None  # of the arms, from the control on
    named: set[str]  # the columns that describe the design, and so are no features
    groups: GroupColumn | None = None
    baseline: str | None = None  # SQL
    line: Baseline | None = None
    estimated: Estimated | None = None
    split: Split | None = None

    @property
    def arms(self) -> Sequence[Any]:
        return self.labels[1:] if self.labels else (1,)

    def side(self, split: Split) -> "Experiment":
        frames = self._frames({" arm": self.roles[" arm"]}, split)
        return replace(self, split=split, n_rows=sum(map(len, frames)))

    def with_baseline(self, notes: Notes) -> "Experiment":
        """For judging: its rows then carry the offset that `--baseline` gives them."""
        if not self.baseline:
            return self
        rows, frame = self.sample({" before": self.baseline}, CHECKED_MONEY_ROWS)
        line = Baseline.of(rows, before := frame[" before"].to_numpy(float))
        notes.found(baseline_findings(replace(rows, offset=line.offset(before))))
        return replace(self, line=line)

    def look_for_dominant_rows(self, notes: Notes) -> None:
        if not self.is_binary or self.estimated or {" weight", " propensity"} & self.roles.keys():
            notes.found(dominance_findings((rows for rows, _ in self.batches({})), self.names))
        is_known = any(finding.kind == "dominant_rows" for finding in notes.findings)
        if (money := self.money) and isinstance(money.value, str) and not is_known:
            batches = self.batches(money.columns)
            notes.found(dominant_value_findings((rows, money.in_rows(f)[0]) for rows, f in batches))

    def batches(self, others: Mapping[str, str]) -> Iterator[tuple[Rows, "pd.DataFrame"]]:
        """Rows as they were recorded, beside these other columns."""
        wanted = self.roles | ({" groups": self.groups.sql} if self.groups else {})
        wanted |= {" baseline": self.baseline} if self.baseline and self.line else {}
        for frame in self._frames(wanted | dict(others), self.split):
            fields: dict[str, Any] = {role.strip(): np.asarray(frame[role]) for role in self.roles}
            if len(self.arms) > 1:
                fields |= {"n_arms": len(self.arm_sizes), "labels": self.labels}
                if chances := [role for role in self.roles if role.strip() == "propensity"]:
                    fields["propensity"] = frame[chances].to_numpy(float)
            if self.groups:
                fields["groups"] = self.groups.numbers(frame[" groups"])
            if self.line:
                fields["offset"] = self.line.offset(frame[" baseline"].to_numpy(float))
            if self.estimated:
                numbers, propensity, offset = self.estimated
                at = numbers.searchsorted(frame.index.to_numpy())
                fields |= {"propensity": propensity[at], "offset": offset[at]}
            yield Rows(**fields), frame[list(others)]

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
        for frame in self.table.frames({**wanted, **(split.columns if split else {})}):
            is_in = is_among(frame, split)
            if is_in.any():
                yield frame if is_in.all() else frame[is_in]


def is_among(frame: "pd.DataFrame", split: Split | None) -> Array:
    """Whether each row is in an arm, and on this side of the split."""
    is_in = frame[" arm"].to_numpy() >= 0
    if split:
        is_in[is_in] = split.holds(frame[list(split.columns)][is_in])
    return np.asarray(is_in)


def read_experiment(
    table: FileTable,
    given: Design,
    prices: Prices,
    notes: Notes,
    of_model: Sequence[Any] | None = None,
) -> Experiment:
    """`of_model` are the treated arms of a model that is to be judged."""
    if given.outcome is None or given.treatment is None:
        raise UsageError(
            f"Missing option '--{'outcome' if given.outcome is None else 'treatment'}'."
        )
    if given.observational and (given.propensity or given.baseline):
        raise UsageError(
            "--observational estimates the propensity and the baseline from the features; give "
            "neither --propensity nor --baseline"
        )
    outcome, treatment = table.find(given.outcome), table.find(given.treatment)
    for flag, name in (("group", given.group), ("baseline", given.baseline)):
        if name and table.find(name) in (outcome, treatment):
            raise ValueError(
                f"--{flag} is {name!r}, the outcome or the treatment; name another column"
            )
    if outcome == treatment:
        raise ValueError(f"--outcome and --treatment are both {outcome!r}; name two columns")
    found = read_arms(table, treatment, given, notes, of_model)
    arm, sizes, labels = with_outcomes(table, outcome, found, given.drop_missing, notes)
    roles, needed, arms = {" arm": arm}, f"{arm} >= 0", labels[1:] if labels else (1,)
    if given.weight:
        roles[" weight"] = columns.checked(table, given.weight, "weights", needed)
    chances = _chance_columns(table, given.propensity, arms, needed)
    roles |= {" propensity" + " " * at: sql for at, (_, sql) in enumerate(chances)}
    weighting = [table.find(name) for name in (given.weight, *dict(chances)) if name]
    described = " with ".join(f"its {name!r}" for name in weighting)
    names = Names(outcome, treatment, described or "its estimated propensity")
    y = columns.numbers(table, outcome, needed, flags=True)
    if given.cap is not None:
        if not 0 < given.cap < np.inf:
            raise UsageError("--cap must be a number above 0")
        ((n_capped,),) = table.fetch(
            f"SELECT count_if(abs({y}) > {given.cap}) FROM cells WHERE {needed}"
        )
        notes.note(capped(n_capped, given.cap))
        y = f"least(greatest({y}::DOUBLE, {-given.cap}), {given.cap})"
    by_arm = ", ".join(f"count_if(arm = {number})" for number in range(len(sizes)))
    lowest, highest, *n_responders = table.fetch(
        f"SELECT min(y), max(y), {by_arm} FROM "
        f"(SELECT {y} AS y, {arm} AS arm FROM cells WHERE {y} <> 0) WHERE arm >= 0"
    )[0]
    if lowest is None or (lowest == highest and n_responders == sizes):
        raise ValueError(f"column {outcome!r} is the same in every row; check --outcome")
    is_binary = lowest == highest == 1
    roles[" outcome"] = f"try_cast({y} AS TINYINT)" if is_binary else y
    money = read_money(table, prices, arms, needed)
    if money and money.is_value_negative:
        raise ValueError("--value is negative; give a positive one, with --lower-is-better")
    facts = given.lower_is_better, is_binary, sizes, n_responders, sum(sizes), labels
    named = {outcome, treatment, *weighting, *([table.find(given.group)] if given.group else [])}
    groups = GroupColumn.of(table, given.group, arm, labels) if given.group else None
    baseline = given.baseline and columns.numbers(table, given.baseline, needed, flags=True)
    experiment = Experiment(table, names, roles, money, *facts, named, groups, baseline)
    if money and money.columns:
        rows, frame = experiment.sample(money.columns, CHECKED_MONEY_ROWS)
        for name in frame:
            notes.found(money_findings({name.strip(): np.asarray(frame[name])}, rows, names))
    return experiment


def _chance_columns(
    table: FileTable, given: Sequence[str], arms: Sequence[Any], needed: str
) -> list[tuple[str, str]]:
    """The name and the SQL of each treated arm's propensity."""
    if not given:
        return []
    if len(arms) > 1 and not all(is_labelled(text, table) for text in given):
        raise UsageError("give each treated arm's own chance, as --propensity LABEL=COL")
    names = of_each_arm("--propensity", given, arms, table)
    each = [columns.checked(table, name, "chances", needed) for name in names]
    if each[1:] and table.fetch(f"FROM cells WHERE {needed} AND {' + '.join(each)} >= 1 LIMIT 1"):
        raise ValueError(
            "the columns of --propensity add up to 1 or more in some rows; leave the control a "
            "chance above 0"
        )
    return list(zip(names, each, strict=True))
