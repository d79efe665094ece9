"""Fits a model on an experiment, and judges it on rows that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from .._checks import OBSERVED, Findings
from .._files import through_links
from .._messages import UsageError, option
from .._models import Predictor, predictor_of
from .._report import Report
from .checking import CHECKED
from .held_out import scored_rows
from .intervals import bands_of
from .job import Job
from .judging import Judging, in_groups
from .logs import recommendations
from .notes import stage
from .prices import GivenPrices
from .provenance import provenance_of
from .scoring import Scorer
from .training import Training, rank_and_size


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """What `Experiment.fit` returns. It prints and shows as its report.

    Attributes:
        model: The `Predictor`, to save or to give to `decide`.
        report: Its result on the held-out rows.
    """

    model: Predictor
    report: Report
    _scored_rows: Callable[[], Any] = field(repr=False)

    @cached_property
    def held_out(self) -> Any:
        """The rows that the report judged, with `uplift`, or `uplift_LABEL` for several arms.

        It is a frame of the experiment's own kind; for a file, pandas', indexed by row number.
        The scores are by a fit that never saw these rows, and so are not quite `model`'s.
        With `folds` it has every row, scored by the model that did not see its fold.
        """
        return self._scored_rows()

    def __getstate__(self) -> dict[str, Any]:
        """The open table cannot be copied, so its held-out rows are."""
        return {"model": self.model, "report": self.report, "held_out": self.held_out}

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def fit(
    job: Job,
    given: GivenPrices,
    training: Training,
    *,
    holdout: float,
    folds: int | None,
    refit: bool,
    out: Path | None,
    in_detail: bool,
    audit: Sequence[str],
) -> Fitted:
    """The model is saved before it is judged, so that no fault there can lose it."""
    source = job.source
    with stage("Checking the columns", training.progress):
        prices = job.prices(given)
        audited = job.audited(audit)
        if prices and prices.on_outcome and (folds or training.learner not in (None, "auto")):
            raise UsageError(
                "a cost that is paid on the outcome needs the default model's outcomes; drop "
                f"{option('learner')} and {option('folds')}"
            )
        job, features = job.ready_to_fit(prices, training.seed)
    with stage("Training", training.progress):
        out_of_fold = None
        if folds:
            trained_on = judged_on = job.trial
            out_of_fold = training.out_of_fold(job.trial, features, job.memory, folds)
        else:
            trained_on, judged_on = job.sides(training.seed, holdout)
        trials = [trained_on, job.trial] if refit and not folds else [trained_on]
        models = training.models(trials, features, job.memory)
    provenance = provenance_of(
        source,
        trained_on,
        features.fields,
        seen=trials[-1],
        design=job.design,
        prices=prices,
        seed=training.seed,
    )
    model = replace(
        models[-1],
        provenance=provenance,
        findings=Findings([*job.notes.findings, *([OBSERVED] if job.observed else [])]),
        judged=models[0] if models[1:] else None,
    )
    scorer = Scorer(model.as_judged, source)
    model = replace(model, bands=bands_of(model, judged_on, scorer, out_of_fold))
    predictor = predictor_of(model)
    held_out = partial(scored_rows, source, judged_on, scorer, out_of_fold)
    scope = (
        f"Fitted on {trials[-1].n_rows:,} rows{in_groups(trials[-1])} and "
        f"{len(features.fields)} feature{'s' if features.fields[1:] else ''}"
    )
    if rank_and_size()[0]:
        background = job.notes.background(job.trial.names.outcome, f"{scope}; see the first rank.")
        return Fitted(predictor, Report(title="", background=background, sections=[]), held_out)
    if out and model.user_objects:  # which no file can hold, and an error would lose the fit
        job.notes.warn(
            f"{out} was not written, since the model holds a "
            f"{type(model.user_objects[0]).__name__} of yours; save the result's model with pickle"
        )
    elif out:
        predictor.save(out)
        scope += f"; saved as {out}"
        for checkpoint in filter(None, training.checkpoints[: len(trials)]):
            through_links(checkpoint).unlink()
    if folds:
        scope += (
            f". Scored on all {judged_on.n_rows:,} rows{in_groups(judged_on)} of {source.name}, "
            f"each by a model fitted without its fold, one of {folds}."
        )
    else:
        scope += (
            f". Scored on the {judged_on.n_rows:,} held-out rows{in_groups(judged_on)} of "
            f"{source.name}{', by a fit on the others' if model.judged else ''}."
        )
    judging = Judging(
        trial=judged_on,
        prices=prices,
        whole=job.trial,
        scorer=None if folds else scorer,
        out_of_fold=out_of_fold,
        in_detail=in_detail,
        described=features.fields,
        observed=job.observed,
        memory=job.memory,
        ranked=source.ranked,
        audited=audited,
        logged=recommendations(source, job.trial) if job.design.log else None,
    )
    with stage("Judging on held-out rows", training.progress):
        return Fitted(predictor, judging.report(scope, CHECKED, job.notes), held_out)
