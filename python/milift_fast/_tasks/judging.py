"""Scores an experiment's rows, prints the result and writes any report."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._data import Table
from .._inputs import Array, score_column
from .._models import Model, permutation_importance
from .._report import (
    Observed,
    Part,
    Passes,
    Question,
    Report,
    Terms,
    assess,
    described_rows,
    reported,
    summary,
)
from .._results import Importance
from . import memory
from .experiment import Experiment
from .notes import Notes
from .options import Reading
from .spool import spooled

if TYPE_CHECKING:
    import pandas as pd

    from .._crossfit import OutOfFold

_IMPORTANCE_CELLS = 1_000_000
_MIN_IMPORTANCE_ROWS = 5_000


class Fitted(NamedTuple):
    model: Model
    features: dict[str, str]  # SQL

    def uplift(self, frame: "pd.DataFrame") -> Array:
        return self.model.uplift(Table(frame[list(self.features)]))


def judge(
    experiment: Experiment,
    scores: dict[str, list[str]],
    scorer: "Fitted | OutOfFold | None",
    scope: str,
    described: dict[str, str] | None,
    reading: Reading,
    notes: Notes,
    observed: Observed | None,
) -> Report:
    """`scores` is SQL for each arm's score columns, and `scope` says which rows these are.

    `described` is SQL for the features that say who is on the list; `None` if no page is wanted.
    """
    model_name, money = "the model" if "model" in scores else "model", experiment.money
    fitted, out_of_fold = (scorer, None) if isinstance(scorer, Fitted) else (None, scorer)
    experiment = experiment.with_baseline(notes)

    def read() -> Iterator[Part]:
        wanted = {
            f"{name}{' ' * (at + 1)}": sql  # unlike any feature's name
            for name, each in scores.items()
            for at, sql in enumerate(each)
        }
        wanted |= (fitted.features if fitted else {}) | (money.columns if money else {})
        for rows, frame in experiment.batches(wanted):
            found = {model_name: fitted.uplift(frame)} if fitted else {}
            for name, each in scores.items():
                own = [score_column(name, frame[name + " " * (at + 1)]) for at in range(len(each))]
                found[name] = np.column_stack(own) if own[1:] else own[0]
            yield Part(rows, found, *(money.in_rows(frame) if money else ()))

    names = [model_name, *scores] if scorer else list(scores)
    facts = experiment.names.outcome, experiment.lower_is_better, experiment.is_binary
    in_detail, features = described is not None, None
    if described:
        features = Table(experiment.sample(described, described_rows(len(described)))[1])
    terms = terms_of(experiment, notes)
    question = Question(*facts, experiment.n_rows, names, terms, in_detail, out_of_fold, features)
    table, n_bytes = experiment.table, experiment.n_rows * _bytes_per_row(experiment, question)
    with notes.catching_warnings(), table.reading(table.source), tempfile.TemporaryFile() as spool:
        if out_of_fold:
            result = assess(
                question, Part.joined(read())._replace(scores={model_name: out_of_fold.uplift})
            )
        elif memory.holds(
            reading.memory_limit, n_bytes, with_torch=bool(fitted and fitted.model.needs_torch)
        ):
            result = assess(question, Part.joined(notes.by_majority(read())))
        else:
            parts = Passes(spooled(notes.by_majority(read()), spool) if fitted else read)
            result = assess(question, parts, table.workspace.ranked)
        importance = _importance(experiment, fitted) if fitted and in_detail else None
    return reported(result, scope, notes.findings, notes.lines, importance, observed)


def present(report: Report, page: Path | None, notes: Notes, *, as_json: bool = False) -> None:
    for text in report.notes:
        notes.add(text)
    notes.say(json.dumps(report.to_dict(), indent=1) if as_json else summary(report))
    if page:
        report.save(page)


def _bytes_per_row(experiment: Experiment, question: Question) -> int:
    """At the peak of an exact assessment: the columns, twice while they are joined, and a sort."""
    n_treated = len(experiment.arms)
    n_amounts = len(experiment.roles) - 1 - experiment.is_binary + n_treated * len(question.names)
    n_amounts += bool(experiment.groups) + 2 * bool(experiment.line or experiment.estimated)
    pairs, profits = 16 * (len(question.names) > 1), (140 + 60 * n_treated) * bool(experiment.money)
    return (2 + (n_treated > 1)) * (6 + 8 * n_amounts) + 12 + pairs + profits


def terms_of(experiment: Experiment, notes: Notes) -> Terms:
    """With the share of the limit that falls to these rows."""
    if not (money := experiment.money):
        return Terms(experiment.labels)
    share = experiment.n_rows / sum(experiment.arm_sizes)
    if share < 1 and money.limit.total:
        notes.note(
            f"the scored rows are {share:.0%} of the experiment, and get as much of the limit"
        )
    return Terms(experiment.labels, money.limit.for_share(share), money.currency)


def _importance(experiment: Experiment, fitted: Fitted) -> Importance:
    n_rows = max(_IMPORTANCE_CELLS // len(fitted.features), _MIN_IMPORTANCE_ROWS)
    rows, X = experiment.sample(fitted.features, n_rows)
    return permutation_importance(fitted.model, Table(X), rows)
