"""Runs the checks on a sample of a file."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from .._checks import (
    CHECKED_MONEY_ROWS,
    arm_findings,
    checked_rows,
    design_findings,
    experiment_findings,
)
from .._data import MAX_CATEGORIES, Table
from .._io import FileTable, columns
from .experiment import Experiment
from .features import candidate_features, context_of, usable_features
from .notes import Notes
from .options import Design, Features

if TYPE_CHECKING:
    import pandas as pd

_MIN_ROWS_PER_ARM = 20
_MOST_ROWS_FOR_FLOATS = 1_000_000  # which seldom label a group or a wave, and take long to read


def check_arms(experiment: Experiment, notes: Notes) -> None:
    names = (
        list(map(repr, experiment.labels or ()))
        if len(experiment.arms) > 1
        else ["control", "treated"]
    )
    for name, n_rows in reversed(list(zip(names, experiment.arm_sizes, strict=True))):
        if n_rows < _MIN_ROWS_PER_ARM:
            raise ValueError(
                f"the {name} arm has {n_rows} rows, too few to fit and judge a model; it needs "
                f"at least {_MIN_ROWS_PER_ARM}, and usually thousands"
            )
    notes.found(arm_findings(experiment.n_responders, experiment.names))


def checked_features(
    experiment: Experiment,
    design: Design,
    chosen: Features,
    notes: Notes,
    scores: Iterable[str] = (),
) -> tuple[dict[str, str], float]:
    """SQL for the usable columns, and the memory that a row of them needs in a fit."""
    table, roles = experiment.table, {*experiment.named, *scores}
    kinds = candidate_features(table, chosen, roles, notes)
    candidates, others = columns.as_kinds(table, kinds), _others(table, {*roles, *kinds})
    rows, frame = experiment.sample(candidates | others, checked_rows(len(candidates)))
    context = context_of(table, chosen)._replace(
        names=experiment.names, is_observed=design.observational
    )
    findings = experiment_findings(
        Table(frame[list(kinds)]), rows, context, _table_of(frame, others)
    )
    X = frame[list(usable_features(table, kinds, findings, notes))]
    n_inputs = sum(
        min(X[name].nunique(), MAX_CATEGORIES) if X[name].dtype.kind == "O" else 1 for name in X
    )
    # The table twice while it is joined, its encoding, and the predictions that calibrate it.
    bytes_per_row = 2 * X.memory_usage(deep=True).sum() / len(X) + 4 * n_inputs + 200
    return {name: candidates[name] for name in X}, bytes_per_row


def check_design(
    experiment: Experiment, design: Design, chosen: Features, known: Mapping[str, str], notes: Notes
) -> None:
    """`known` is SQL for what surely came before the campaign: scores, or a model's features."""
    table = experiment.table
    others = _others(table, {*experiment.named, *known})
    n_rows = min(checked_rows(len(known) + len(others) or 1), CHECKED_MONEY_ROWS)
    rows, frame = experiment.sample({**known, **others}, n_rows)
    context = context_of(table, chosen)._replace(
        names=experiment.names, n_rows=experiment.n_rows, is_observed=design.observational
    )
    notes.found(design_findings(_table_of(frame, known), _table_of(frame, others), rows, context))


def _others(table: FileTable, taken: set[str]) -> dict[str, str]:
    skipped = ("float", "double") if table.n_rows > _MOST_ROWS_FOR_FLOATS else ()
    names = (
        name for name in table.names if name not in taken and table.type_of(name) not in skipped
    )
    return {name: columns.unchecked(table, name) for name in names}


def _table_of(frame: "pd.DataFrame", names: Iterable[str]) -> Table | None:
    """A file of text has no types, and a column that is no feature has not had its own found."""
    import pandas as pd

    frame = frame[list(names)].copy()
    for name in (name for name in frame if frame[name].dtype.kind == "O"):
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            if (numbers := pd.to_numeric(frame[name])).abs().max() < 2**53:
                frame[name] = numbers
    return Table(frame) if len(frame.columns) else None
