"""Scores an experiment's rows, prints the result and writes any report."""

import json
import pickle
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING, NamedTuple

import click
import numpy as np

from .._files import write_atomically
from .._inputs import Array
from .._report import words
from .._report.assessment import Assessment, Question
from .._report.rows import Limit, Part, joined
from .._results import Importance
from . import memory
from .experiment import Experiment
from .notes import Notes
from .options import Options

if TYPE_CHECKING:
    import pandas as pd

    from .._estimator.model import Model

_IMPORTANCE_CELLS = 1_000_000
_MIN_IMPORTANCE_ROWS = 5_000


class Fitted(NamedTuple):
    model: "Model"
    features: dict[str, str]  # SQL

    def uplift(self, frame: "pd.DataFrame") -> Array:
        from .._encoding import Table

        return self.model.uplift(Table(frame[list(self.features)]))


def present(
    experiment: Experiment,
    scores: dict[str, str],
    fitted: Fitted | None,
    scope: str,
    notes: Notes,
    given: Options,
) -> None:
    """`scores` is SQL for the score columns, and `scope` says which rows these are."""
    model_name = "the model" if "model" in scores else "model"

    def read() -> Iterator[Part]:
        padded = {f"{name} ": own for name, own in scores.items()}  # unlike any feature's name
        for part, frame in experiment.batches(padded | (fitted.features if fitted else {})):
            found = {model_name: fitted.uplift(frame)} if fitted else {}
            found |= {name: np.asarray(frame[f"{name} "]) for name in scores}
            yield part._replace(scores=found)

    names = [model_name, *scores] if fitted else list(scores)
    facts = experiment.outcome, experiment.lower_is_better, experiment.n_rows
    question = Question(*facts, names, _limit(experiment, notes), bool(given.report))
    table, n_bytes = experiment.table, experiment.n_rows * _bytes_per_row(experiment, question)
    with notes.catching_warnings(), table.reading(table.source), tempfile.TemporaryFile() as spool:
        if memory.holds(given.memory_limit, n_bytes, with_torch=bool(fitted)):
            rows: Part | _Passes = joined(notes.by_majority(read()))
        else:  # a model's predictions cost too much to make again
            rows = _Passes(_spooled(notes.by_majority(read()), spool) if fitted else read)
        result = Assessment.of(question, rows, table.workspace.ranked)
    for caution in words.cautions(result):
        notes.warn(caution)
    if getattr(given, "json", False):
        click.echo(json.dumps(result.to_dict() | {"scope": scope, "notes": notes}, indent=1))
    else:
        click.echo(f"{scope}\n\n{words.summary(result)}")
    if given.report:
        from .._report.page import page

        with notes.catching_warnings():
            importance = fitted and _importance(experiment, fitted)
        write_atomically(given.report, page(result, scope, notes, importance))


class _Passes:
    def __init__(self, read: Callable[[], Iterator[Part]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[Part]:
        return self._read()


def _spooled(parts: Iterator[Part], file: IO[bytes]) -> Callable[[], Iterator[Part]]:
    for part in parts:
        pickle.dump(part, file)
    end = file.tell()

    def read() -> Iterator[Part]:
        file.seek(0)
        while file.tell() < end:
            yield pickle.load(file)

    return read


def _bytes_per_row(experiment: Experiment, question: Question) -> int:
    """At the peak of an exact assessment: the columns, twice while they are joined, and a sort."""
    n_amounts = len(experiment.roles) - 1 - experiment.is_binary + len(question.names)
    pairs, profits = 16 * (len(question.names) > 1), 200 * (question.limit is not None)
    return 2 * (6 + 8 * n_amounts) + 12 + pairs + profits


def _limit(experiment: Experiment, notes: Notes) -> Limit | None:
    if not experiment.money:
        return None
    limit = experiment.money.limit
    share = experiment.n_rows / sum(arm.n_rows for arm in experiment.arms.values())
    if share < 1 and limit.total:
        notes.note(
            f"the scored rows are {share:.0%} of the experiment, and get as much of the limit"
        )
    return limit.for_share(share)


def _importance(experiment: Experiment, fitted: Fitted) -> Importance:
    from .._estimator.importance import permutation_importance
    from .._estimator.sample import Sample

    n_rows = max(_IMPORTANCE_CELLS // len(fitted.features), _MIN_IMPORTANCE_ROWS)
    rows, X = experiment.sample(fitted.features, n_rows)
    return permutation_importance(
        fitted.model, Sample.of(X, rows.y, rows.treatment, rows.weight, rows.propensity)
    )
