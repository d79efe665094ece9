"""Measures a treatment's average effect, with no uplift model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._data import Labels, tidied
from .._inputs import located
from .._messages import option
from .._report import Observed, Report, effect_report
from .checking import check_design, checked_features, findings_of_influence
from .design import named_columns
from .job import Job
from .nuisances import cross_fitted_effects

_BYTES_PER_ROW = 300
_BYTES_PER_CELL = 60


def effect(job: Job, by: Sequence[str], seed: int) -> Report:
    """A randomised test needs no features, and uses only those that the design names."""
    from ..effects import from_means, segments_of

    source, design, trial, notes = job.source, job.design, job.trial, job.notes
    named = named_columns(source, by)
    if clash := named & {trial.names.outcome, trial.names.treatment}:
        raise ValueError(
            f"{option('by')} is {clash.pop()!r}, the outcome or the treatment; name another column"
        )
    fields = source.fields(source.kinds(name for name in source.names if name in named))
    n_bytes = trial.n_rows * (_BYTES_PER_ROW + _BYTES_PER_CELL * len(fields))
    may_tally = trial.is_counted and not (design.weight or (trial.groups and trial.groups.strata))
    is_tallied = may_tally and not job.memory.holds(n_bytes)
    if not is_tallied:
        job.memory.require(n_bytes, "measuring the effect")
    modelled = None
    is_observed = design.observational
    if is_observed or design.features:
        if design.features and design.baseline:
            design = replace(design, features=[*design.features, design.baseline])
        features = checked_features(source, trial, design, notes, estimating_in=job.memory)
        is_observed |= features.is_confounded
        modelled, trial = cross_fitted_effects(
            trial,
            features.fields,
            is_observed=is_observed,
            seed=seed,
            memory=job.memory,
            notes=notes,
        )
    else:
        check_design(source, trial, design, [], notes)
    trial = trial.with_baseline()
    if trial.strata and not is_observed:
        modelled = None  # the rows carry the models' offset, and their strata's on top of it
    notes.found(findings_of_influence(trial))
    rows, _, columns = trial.tally(fields) if is_tallied else trial.sample(fields)
    rows.checked("y").require_both_arms(2)
    whole = modelled or from_means(rows)
    effects = {arm: whole.arm(arm).plain_ate() for arm in whole.arms}
    for ate in effects.values():
        for note in ate.notes:
            notes.warn(note)
    tables: dict[Any, dict[str, Any]] = {arm: {} for arm in effects}
    for field, column in columns.items():
        if isinstance(column, Labels):  # spellings that look the same are one segment
            column = Labels.of_distinct(column.codes, list(map(tidied, column.labels)))
        with located(f"for {option('by', field.name)}"):
            codes, labels = segments_of(column.to_array(), rows.n_rows, rows=rows)
            within = modelled or from_means(rows, codes)
            for arm, by_column in tables.items():
                by_column[field.name] = table = within.arm(arm).by_code(field.name, codes, labels)
                for note in table.notes:
                    notes.warn(f"by {field.name!r}, {note}")
    background = notes.background(
        trial.names.outcome, f"From {trial.n_rows:,} rows of {source.name}."
    )
    observed = Observed.of(whole) if is_observed else None
    return effect_report(effects, tables, background, observed=observed)
