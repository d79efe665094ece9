"""Reads an experiment's arms, outcomes and money, as the options name them."""

import contextlib
from typing import Any, NamedTuple

import click
import numpy as np

from .. import _values
from .._inputs import Array
from .._report.assessment import Money, Outcomes
from .._tables import FileTable
from .files import Notes
from .options import Options

EXPERIMENT_OPTIONS = ("outcome", "treatment", "treated", "control", "propensity", "weight")

_MOST_ARMS = 100
_FLAGS = {"true": 1.0, "false": 0.0}


class Experiment(NamedTuple):
    rows: Array  # the file's rows that are in one of the two arms
    outcomes: Outcomes
    money: Money | None
    outcome_name: str


def read_experiment(table: FileTable, given: Options, notes: Notes) -> Experiment:
    for name in ("outcome", "treatment"):
        if getattr(given, name) is None:
            raise click.UsageError(f"Missing option '--{name}'.")
    outcome = table.find(given.outcome)
    if outcome == table.find(given.treatment):
        raise ValueError(f"--outcome and --treatment are both {outcome!r}; name two columns")
    arm = _arms(table, given, notes)
    rows = np.flatnonzero(arm >= 0)
    counted = slice(None) if len(rows) == len(arm) else rows
    weight, propensity = read_weight(table, given), None
    if given.propensity:
        propensity = table.numbers(given.propensity, arm >= 0)
        is_valid = (arm < 0) | ((propensity > 0) & (propensity < 1))
        require(table, given.propensity, propensity, is_valid, "chances strictly between 0 and 1")
    columns = table.flags(outcome, arm >= 0), arm, weight, propensity
    outcomes = Outcomes(*columns, given.lower_is_better).take(counted)
    if outcomes.recorded.min() == outcomes.recorded.max():
        raise ValueError(f"column {outcome!r} is the same in every row; check --outcome")
    money = read_money(table, given, arm >= 0)
    if money and np.all(np.asarray(money.value) < 0):
        raise ValueError("--value is negative; give a positive one, with --lower-is-better")
    return Experiment(rows, outcomes, money and money.take(counted), outcome)


def read_weight(table: FileTable, given: Options) -> Array | None:
    if not given.weight:
        return None
    weight = table.numbers(given.weight)
    require(table, given.weight, weight, weight >= 0, "weights of 0 or more")
    return weight


def read_money(table: FileTable, given: Options, needed: Array | None = None) -> Money | None:
    if given.budget is not None and given.max_contacts is not None:
        raise click.UsageError("give --budget or --max-contacts, not both")
    if all(own is None for own in (given.value, given.cost, given.budget, given.max_contacts)):
        return None
    if given.value is None or given.cost is None:
        raise click.UsageError("profit needs both --value and --cost")
    value, cost = (_number_or_column(table, given, name, needed) for name in ("value", "cost"))
    if np.ndim(cost):
        require(table, given.cost, cost, ~(cost < 0), "costs of 0 or more")
    else:
        _values.costs(cost, 1)
    budget = given.budget and float(_values.money("--budget", given.budget, 1))
    return Money(value, cost, budget, given.max_contacts)


def _number_or_column(table: FileTable, given: Options, name: str, needed: Array | None) -> Any:
    text, number = getattr(given, name), None
    with contextlib.suppress(ValueError):
        number = float(text)
    if number is not None:
        return float(_values.money(f"--{name}", number, 1))
    if text not in table and not any(letter.isalpha() for letter in text):
        raise ValueError(f"--{name} is {text!r}; write a number as 1234.5, or name a column")
    return table.numbers(text, needed)


def require(table: FileTable, name: str, values: Array, valid: Array, expected: str) -> None:
    if not valid.all():
        row = int(np.argmin(valid))
        raise ValueError(
            f"column {table.find(name)!r} of {table.source} is {values[row]:g} in data row "
            f"{row + 1:,}; it must hold {expected}"
        )


def _arms(table: FileTable, given: Options, notes: Notes) -> Array:
    """1 for treated rows, 0 for control rows, and -1 for the rest."""
    name, counts = (
        table.find(given.treatment),
        dict(table.commonest(given.treatment, _MOST_ARMS + 1)),
    )
    holds = f"column {name!r} holds {_listed(counts)}"
    if len(counts) > _MOST_ARMS:
        raise ValueError(f"{holds}, too many to be arms; check --treatment")
    if len(counts) == 1:
        raise ValueError(f"{holds}, so one arm is missing. With no control group, use milift mail")
    labels = [given.control, given.treated]
    if labels == [None, None] and set(map(_meaning, counts)) == {0, 1}:
        labels = ["0", "1"]
    elif None in labels:
        raise ValueError(f"{holds}; say which are the arms with --treated and --control")
    if _meaning(labels[0]) == _meaning(labels[1]):
        raise ValueError("--treated and --control are the same label; name two arms")
    groups = [
        [own for own in counts if own and _meaning(own) == _meaning(label)] for label in labels
    ]
    for flag, label, group in zip(("--control", "--treated"), labels, groups, strict=True):
        if not group:
            raise ValueError(f"{flag} is {label!r}, but {holds}; use one of those")
    if others := {own: n for own, n in counts.items() if own not in groups[0] + groups[1]}:
        notes.note(f"left out {sum(others.values()):,} rows of other arms: {_listed(others)}")
    return table.which_of(name, groups)


def _meaning(label: str | None) -> float | str | None:
    """`1`, `1.0` and `True` are one label, and so are `Yes` and `yes`."""
    if label is None:
        return None
    word = " ".join(label.split()).casefold()
    is_number = word.removeprefix("-").replace(".", "", 1).isdecimal()
    return float(word) if is_number else _FLAGS.get(word, word)


def _listed(counts: dict[str | None, int]) -> str:
    shown = [f"{repr(own[:60]) if own else 'empty cells'} ({n:,})" for own, n in counts.items()]
    return ", ".join(shown[:8]) + (", ..." if shown[8:] else "")
