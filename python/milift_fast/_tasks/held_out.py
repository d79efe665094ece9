"""The rows that a model was judged on: finding them again, and giving them with their scores."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data import Batch, uplift_names
from .._inputs import Array
from .._io import Extended, NewCells, NewColumn, Source
from .._messages import option
from .counts import CountedSource
from .design import Design
from .job import Job
from .notes import Notes
from .reading import read_groups, read_trial
from .scoring import Scorer
from .split import Split
from .trial import Trial

if TYPE_CHECKING:
    from .._crossfit import OutOfFold


def split_as_fitted(provenance: Mapping[str, Any], job: Job) -> Split:
    """The split of a model's fit, on its training table."""
    seed, share = provenance["held_out"]
    if not share:
        raise ValueError(
            f"this is the model's training table, and with {option('folds')} it was fitted on "
            "every row; quote the fit's own report, or use rows that the model has not seen"
        )
    fitted = Design(**provenance["options"])
    trial = job.trial
    if fitted.strata:
        # Small strata were kept whole, whatever options are given now.
        trial = read_trial(job.source, fitted, Notes(job.notes))
        groups = trial.groups
    else:
        groups = read_groups(job.source, fitted.group, trial) if fitted.group else None
    split = Split(seed, share, groups)
    if groups and trial.sides(split)[0].n_rows != provenance["n_trained"]:
        raise ValueError(
            f"this is the model's training table, but its arms or {groups.field.name!r} differ, so "
            "the held-out groups cannot be found again; use the table and the arms as they were"
        )
    return split


def scored_rows(
    source: Source, trial: Trial, scorer: Scorer, out_of_fold: "OutOfFold | None"
) -> Any:
    """The trial's rows of the table, as a frame with their uplifts."""
    names = uplift_names("uplift", trial.arms)
    while any(name in source for name in names):
        names = [f"new_{name}" for name in names]
    scored = _scored_batches(trial, scorer, out_of_fold)
    if isinstance(source, CountedSource):
        return _row_for_each_customer(source, names, scored)

    def cells() -> Iterator[NewCells]:
        for batch, uplift in scored:
            is_kept = np.zeros(len(batch.span), bool)
            is_kept[batch.numbers - batch.span.start] = True
            columns = np.zeros((len(names), len(batch.span)))
            columns[:, is_kept] = uplift.T
            yield NewCells(list(columns), is_kept)

    return Extended(source, list(map(NewColumn, names)), cells()).to_frame()


def _scored_batches(
    trial: Trial, scorer: Scorer, out_of_fold: "OutOfFold | None"
) -> Iterator[tuple[Batch, Array]]:
    n_scored = 0
    for _, batch in trial.every_batch(scorer.fields):
        if out_of_fold:
            uplift = out_of_fold.uplift[n_scored : n_scored + batch.n_rows]
        else:
            uplift = scorer.uplift(batch)
        n_scored += batch.n_rows
        yield batch, uplift.reshape(batch.n_rows, len(trial.arms))


def _row_for_each_customer(
    source: CountedSource, names: list[str], scored: Iterator[tuple[Batch, Array]]
) -> Any:
    """Each has a count of 1, since a row's customers may differ in their side and their fold."""
    import narwhals.stable.v2 as nw

    parts = [(batch.table_rows, uplift) for batch, uplift in scored]
    table_rows, uplifts = map(np.concatenate, zip(*parts, strict=True))
    summary = source.summary
    blanks = NewCells([np.zeros(summary.n_rows)] * len(names))
    whole = Extended(summary, list(map(NewColumn, names)), iter([blanks])).to_frame()
    frame = nw.from_native(whole, eager_only=True)[table_rows]
    count = next(name for name in frame.columns if str(name).strip() == source.count.name)
    columns = {count: np.ones(len(frame), np.int64), **dict(zip(names, uplifts.T, strict=True))}
    backend = frame.implementation
    return frame.with_columns(
        nw.new_series(name, values, backend=backend) for name, values in columns.items()
    ).to_native()
