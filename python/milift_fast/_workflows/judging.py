"""Scores an experiment's rows, prints the result and writes any report."""

import json
import pickle
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from .._encoding import Table
from .._inputs import Array, score_column
from .._profit import Limit
from .._report import Observed, Part, Passes, Question, Report, assess, reported, summary
from .._results import Importance
from .._serving import Model, permutation_importance
from . import memory
from .experiment import Experiment
from .notes import Notes
from .options import Reading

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
    scores: dict[str, str],
    scorer: "Fitted | OutOfFold | None",
    scope: str,
    in_detail: bool,
    reading: Reading,
    notes: Notes,
    observed: Observed | None,
) -> Report:
    """`scores` is SQL for the score columns, and `scope` says which rows these are."""
    model_name, money = "the model" if "model" in scores else "model", experiment.money
    fitted, out_of_fold = (scorer, None) if isinstance(scorer, Fitted) else (None, scorer)
    experiment = experiment.with_baseline(notes)

    def read() -> Iterator[Part]:
        wanted = {f"{name} ": sql for name, sql in scores.items()}  # unlike any feature's name
        wanted |= (fitted.features if fitted else {}) | (money.columns if money else {})
        for rows, frame in experiment.batches(wanted):
            found = {model_name: fitted.uplift(frame)} if fitted else {}
            found |= {name: score_column(name, frame[f"{name} "]) for name in scores}
            yield Part(rows, found, *(money.in_rows(frame) if money else ()))

    names = [model_name, *scores] if scorer else list(scores)
    facts = experiment.names.outcome, experiment.lower_is_better, experiment.is_binary
    question = Question(
        *facts, experiment.n_rows, names, _limit(experiment, notes), in_detail, out_of_fold
    )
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
        else:  # a model's predictions cost too much to make again
            parts = Passes(_spooled(notes.by_majority(read()), spool) if fitted else read)
            result = assess(question, parts, table.workspace.ranked)
        importance = _importance(experiment, fitted) if fitted and in_detail else None
    return reported(result, scope, notes.findings, notes.lines, importance, observed)


def present(report: Report, page: Path | None, notes: Notes, *, as_json: bool = False) -> None:
    for text in report.notes:
        notes.add(text)
    notes.say(json.dumps(report.to_dict(), indent=1) if as_json else summary(report))
    if page:
        report.save(page)


def _spooled(parts: Iterator[Part], file: IO[bytes]) -> Callable[[], Iterator[Part]]:
    for part in parts:
        pickle.dump(part, file)
    end = file.tell()

    def read() -> Iterator[Part]:
        place = 0
        while place < end:
            file.seek(place)
            part, place = pickle.load(file), file.tell()
            yield part

    return read


def _bytes_per_row(experiment: Experiment, question: Question) -> int:
    """At the peak of an exact assessment: the columns, twice while they are joined, and a sort."""
    n_amounts = len(experiment.roles) - 1 - experiment.is_binary + len(question.names)
    n_amounts += bool(experiment.groups) + 2 * bool(experiment.line or experiment.estimated)
    pairs, profits = 16 * (len(question.names) > 1), 200 * (question.limit is not None)
    return 2 * (6 + 8 * n_amounts) + 12 + pairs + profits


def _limit(experiment: Experiment, notes: Notes) -> Limit | None:
    if not experiment.money:
        return None
    limit = experiment.money.limit
    share = experiment.n_rows / sum(experiment.arm_sizes)
    if share < 1 and limit.total:
        notes.note(
            f"the scored rows are {share:.0%} of the experiment, and get as much of the limit"
        )
    return limit.for_share(share)


def _importance(experiment: Experiment, fitted: Fitted) -> Importance:
    n_rows = max(_IMPORTANCE_CELLS // len(fitted.features), _MIN_IMPORTANCE_ROWS)
    rows, X = experiment.sample(fitted.features, n_rows)
    return permutation_importance(fitted.model, Table(X), rows)
