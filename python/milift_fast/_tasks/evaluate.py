"""Judges a model, or anyone's scores, on an experiment."""

from collections.abc import Sequence
from dataclasses import replace

from .._checks import OBSERVED, UNUSABLE, Finding
from .._messages import option
from .._models import Model
from .._report import Report
from .arms import score_columns
from .checking import NOT_CHECKED, check_design, checked_features, findings_of_influence
from .held_out import split_as_fitted
from .job import Job
from .judging import Judging, in_groups
from .logs import recommendations
from .nuisances import adjusted_for_confounding
from .prices import GivenPrices
from .provenance import Recogniser, currency_of
from .scoring import Scorer
from .split import Split

MOST_SCORES = 10

_MOST_TWINS = 0.05
# These are looked for again, with the options that are given now.
_FOUND_AGAIN = "observational", "dominant_rows", "baseline", "missing_outcomes"


def evaluate(
    job: Job,
    model: Model | None,
    score_names: Sequence[str],
    given: GivenPrices,
    *,
    are_unseen: bool,
    in_detail: bool,
    audit: Sequence[str],
) -> Report:
    source, design, trial, notes = job.source, job.design, job.trial, job.notes
    prices = job.prices(given._replace(currency=given.currency or currency_of(model)))
    scores = {
        name: [source.field(column, "numbers", trial.among) for column in columns]
        for name, columns in score_columns(source, score_names, trial.arms).items()
    }
    score_fields = [field for of_arms in scores.values() for field in of_arms]
    scorer = Scorer(model, source) if model else None
    split = _held_out_rows(job, scorer, are_unseen) if scorer else None
    if model and split:
        scorer = Scorer(model.as_judged, source)
    if model and split and OBSERVED in model.findings and not design.propensity:
        design = replace(design, observational=True)
    features = scorer.fields if scorer else []
    check_design(source, trial, design, [*score_fields, *features], notes)
    needs_confounders = design.observational and (design.ignore or not features)
    if needs_confounders or (design.features and (design.observational or in_detail)):
        taken = [field.name for field in score_fields]
        features = checked_features(source, trial, design, notes, taken).fields
    observed = None
    if design.observational:
        trial, observed = adjusted_for_confounding(
            trial, features, seed=split.seed if split else 0, memory=job.memory, notes=notes
        )
    notes.found(findings_of_influence(trial, prices))
    scope = f"Scored on {trial.n_rows:,} rows{in_groups(trial)} of {source.name}."
    whole = trial
    if split:
        _, trial = trial.sides(split)
        is_refitted = model and model.judged
        scope = (
            f"The model was fitted on {source.name}, so only its {trial.n_rows:,} held-out rows"
            f"{in_groups(trial)} are scored{', by a fit on the others' if is_refitted else ''}."
        )
    judging = Judging(
        trial=trial,
        prices=prices,
        whole=whole,
        scores=scores,
        scorer=scorer,
        in_detail=in_detail,
        described=features,
        observed=observed,
        memory=job.memory,
        ranked=source.ranked,
        audited=job.audited(audit),
        logged=recommendations(source, job.trial) if job.design.log else None,
    )
    return judging.report(scope, NOT_CHECKED if in_detail else None, notes)


def _held_out_rows(job: Job, scorer: Scorer, are_unseen: bool) -> Split | None:
    """`None` if this is not the model's training table. Brings back the fit's findings."""
    provenance = scorer.model.provenance
    saved = [finding for finding in scorer.model.findings if finding.kind not in UNUSABLE]
    recogniser = None
    if provenance and not are_unseen:
        recogniser = Recogniser(provenance)
        for batch in job.source.batches(scorer.fields):
            recogniser.add(batch.table(scorer.fields))
        if recogniser.is_training_table:
            job.notes.found(_still_standing(saved, job))
            return split_as_fitted(provenance, job)
    # They concern the model, and not these rows.
    job.notes.found(
        replace(finding, message=f"in the training rows, {finding.message}", is_serious=False)
        for finding in saved
    )
    if not are_unseen:
        job.notes.found(_of_training_rows(recogniser))
    return None


def _still_standing(saved: Sequence[Finding], job: Job) -> list[Finding]:
    mended = set(_FOUND_AGAIN)
    if job.design.propensity or job.design.observational:
        mended |= {"randomisation", "uneven_shares"}
    return [
        replace(finding, message=f"{finding.message} when you fit the model again")
        if finding.kind == "groups"
        else finding
        for finding in saved
        if finding.kind not in mended
    ]


def _of_training_rows(recogniser: Recogniser | None) -> list[Finding]:
    unseen = option("unseen", True)
    if_new_test = f"If these are the same customers in a new test, pass {unseen}"
    share = recogniser.share_found if recogniser else None
    if share is None:
        reason = "this model was fitted on arrays"
        if recogniser:
            reason = "too many rows look alike in the model's features"
        message = (
            f"{reason}, so its training rows cannot be told from these. If it has seen any of "
            f"them, the result is too good; {unseen} says that it has not"
        )
        return [Finding("training_rows", None, message)]
    if share == 1:
        raise ValueError(
            "this table holds all of the model's training rows, reordered or among others, and "
            "they would flatter it; use the training table as it was, or rows that the model has "
            f"not seen. {if_new_test}"
        )
    if share <= _MOST_TWINS:
        return []
    message = (
        f"about {share:.0%} of the model's training rows have twins here. If they are the same "
        f"rows, the result is too good; use the training table as it was, or new rows. "
        f"{if_new_test}"
    )
    return [Finding("training_rows", None, message, is_serious=True)]
