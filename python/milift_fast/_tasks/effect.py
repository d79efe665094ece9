"""Measures a treatment's average effect, with no uplift model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data import Batch, Field, Rows
from .._inputs import Array, located
from .._io import checked_numbers
from .._messages import option
from .._metrics import Measurer, Tally, effects_of_tally, tallies_by_segment
from .._report import Observed, Report, dose_report, effect_report
from .._results import Estimate
from .._stats import LEVEL
from .checking import check_design, checked_features, findings_of_influence
from .design import named_columns
from .job import Job
from .memory import Memory
from .nuisances import cross_fitted_effects
from .segments import segment_values, segmenters_of
from .strata import stratum_ids
from .trial import Sample, Trial

if TYPE_CHECKING:
    from ..effects import Effects, EffectTable

_BYTES_PER_ROW = 300
_BYTES_PER_CELL = 60
_WEAK = "sending hardly changed who got it (a weak instrument), so the interval is unbounded"

# By treated arm: its average effect, and its table for each column.
_Measured = tuple[dict[Any, Estimate], dict[Any, dict[str, "EffectTable"]]]


def effect(job: Job, by: Sequence[str], seed: int) -> Report:
    """A randomised test needs no features, and uses only those that the design names."""
    source, design, trial, notes = job.source, job.design, job.trial, job.notes
    named = named_columns(source, by)
    if clash := named & {trial.names.outcome, trial.names.treatment}:
        raise ValueError(
            f"{option('by')} is {clash.pop()!r}, the outcome or the treatment; name another column"
        )
    fields = source.fields(source.kinds(name for name in source.names if name in named))

    modelled = None
    is_observed = design.observational
    if is_observed or design.features:
        if design.features and design.baseline:
            design = replace(design, features=[*design.features, design.baseline])
        features = checked_features(source, trial, design, notes, can_estimate=True)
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
    observed = Observed.of(modelled) if modelled and is_observed else None
    is_sample = bool(modelled and modelled.rows.n_rows < trial.n_rows)
    trial = trial.with_baseline()
    if trial.strata and not is_observed:
        modelled = None  # the rows carry the models' offset, and their strata's on top of it
    notes.found(findings_of_influence(trial))

    n_bytes = trial.n_rows * (_BYTES_PER_ROW + _BYTES_PER_CELL * len(fields))
    may_tally = trial.is_counted and not (design.weight or (trial.groups and trial.groups.strata))
    if not is_sample and (modelled or job.memory.holds(n_bytes)):
        effects, tables = _in_memory(trial.sample(fields), modelled)
    elif may_tally and not trial.nuisances:
        effects, tables = _in_memory(trial.tally(fields), None)
    else:
        effects, tables = _streamed(trial, fields)
    for arm, ate in effects.items():
        for note in ate.notes:
            notes.warn(note)
        for name, table in tables[arm].items():
            for note in table.notes:
                notes.warn(f"by {name!r}, {note}")
    reached = _on_the_reached(trial, job.memory) if trial.received else {}
    background = notes.background(
        trial.names.outcome, f"From {trial.n_rows:,} rows of {source.name}."
    )
    return effect_report(effects, tables, background, observed=observed, reached=reached)


def _on_the_reached(trial: Trial, memory: Memory) -> dict[Any, Estimate]:
    """Each arm's effect on the outcome over that on receipt, with Anderson and Rubin's set."""
    assert trial.received
    memory.require(trial.n_rows * _BYTES_PER_ROW, option("received"))
    parts = [
        (rows, checked_numbers(batch, trial.received, trial.title, "flags"))
        for rows, batch in trial.batches([trial.received])
    ]
    rows = Rows.joined([rows for rows, _ in parts])
    got = np.concatenate([flags for _, flags in parts]).astype(np.float64)[rows.counted()]
    rows = rows.take(rows.counted())
    measurer = Measurer(rows)
    everyone = (np.tile(arm, (rows.n_rows, 1)) for arm in np.eye(len(trial.arms)))
    ratios = (
        measurer.ratio(measurer.effect(given, rows.net().outcome), measurer.effect(given, got))
        for given in everyone
    )
    return {
        label: replace(ratio, notes=(*ratio.notes, _WEAK)) if np.isinf(ratio.high) else ratio
        for label, ratio in zip(trial.arms, ratios, strict=True)
    }


def dose_effect(job: Job, strata_names: Sequence[str]) -> Report:
    from ..effects import dose_response

    source, trial, notes = job.source, job.trial.with_baseline(), job.notes
    assert trial.doses
    job.memory.require(trial.n_rows * _BYTES_PER_ROW, "a dose's curve")
    fields = [source.field(name, "ids") for name in sorted(named_columns(source, strata_names))]
    if fields:
        names = [field.name for field in fields]
        notes.note(f"the doses are compared within the strata of {' by '.join(map(repr, names))}")
    else:
        check_design(source, trial, job.design, [], notes)
    notes.found(findings_of_influence(trial))
    batches = [
        (rows, trial.doses.amounts(batch), stratum_ids(fields, batch))
        for rows, batch in trial.batches(fields)
    ]
    each_rows, doses, ids = zip(*batches, strict=True)
    strata = np.unique(np.concatenate(ids), return_inverse=True)[1]
    rows = Rows.joined(each_rows)
    curve = dose_response(trial.names.treatment, rows, np.concatenate(doses), strata)
    scope = f"From {trial.n_rows:,} rows of {source.name}."
    return dose_report(curve, notes.background(trial.names.outcome, scope))


def _in_memory(sample: Sample, modelled: "Effects | None") -> _Measured:
    from ..effects import from_means, segments_of

    rows = sample.rows
    rows.checked("y").require_both_arms(2)
    whole = modelled or from_means(rows)
    tables: dict[Any, dict[str, EffectTable]] = {arm: {} for arm in whole.arms}
    for field, column in sample.columns.items():
        with located(f"for {option('by', field.name)}"):
            codes, labels = segments_of(segment_values(column), rows.n_rows, rows=rows)
            within = modelled or from_means(rows, codes)
            for arm, by_column in tables.items():
                by_column[field.name] = within.arm(arm).by_code(field.name, codes, labels)
    return {arm: whole.arm(arm).plain_ate() for arm in whole.arms}, tables


def _streamed(trial: Trial, fields: Sequence[Field]) -> _Measured:
    """Differences of weighted means, after any offset."""
    segmenters = segmenters_of(trial, fields, "by")

    def cuts(batch: Batch) -> list[Array]:
        each = (cut.codes(batch.column(field)) for field, cut in segmenters.items())
        return [np.zeros(batch.n_rows, int), *each]

    batches = ((rows, cuts(batch)) for rows, batch in trial.batches(fields))
    n_segments = [len(labels) for _, labels in segmenters.values()]
    whole, *tallies = tallies_by_segment(batches, [1, *n_segments])
    tables = {
        label: {
            field.name: _table_of(tally, field.name, labels, arm)
            for tally, (field, (_, labels)) in zip(tallies, segmenters.items(), strict=True)
        }
        for arm, label in enumerate(trial.arms)
    }
    return dict(zip(trial.arms, effects_of_tally(whole, LEVEL), strict=True)), tables


def _table_of(tally: Tally, title: str, labels: list[Any], arm: int) -> "EffectTable":
    """`arm` counts the treated arms from 0."""
    from ..effects import table_of

    sizes = tally.counts[:, :, 0].sum(-1).astype(np.int64)  # of each arm in each segment
    is_measured = sizes.min(1) >= 2
    estimates = {
        labels[code]: effects_of_tally(tally.take(np.arange(len(labels)) == code), LEVEL)[arm]
        for code in np.flatnonzero(is_measured)
    }
    notes = []
    if n_lacking := np.count_nonzero(sizes[~is_measured].any(1)):
        notes.append(f"left out the segments without two rows of each arm ({n_lacking})")
    if thin := [str(label) for label, estimate in estimates.items() if estimate.notes]:
        notes.append(f"too few responders or groups in {thin} for an interval to be trusted")
    return table_of(title, estimates, n_rows=sizes[is_measured].sum(1), notes=tuple(notes))
