"""`milift effect`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .._checks import Findings
from .._files import write_atomically
from .._inputs import located
from .._io import columns
from .._report import EffectReport, Observed
from ..effects import EffectTable, from_means, segments_of
from . import memory
from .checks import check_design, checked_features
from .experiment import read_experiment
from .features import named_columns
from .files import open_table, require_no_table, require_safe_outputs
from .notes import Notes
from .observed import cross_fitted_effects
from .options import Design, Features, Prices, Reading

_BYTES_PER_ROW = 300


def effect(
    file: Path,
    by: Sequence[str],
    page: Path | None,
    seed: int,
    design: Design,
    chosen: Features,
    reading: Reading,
    notes: Notes,
    *,
    as_json: bool = False,
) -> EffectReport:
    """A randomised test needs no features, and uses only those that `--features` names."""
    require_safe_outputs([page], [file])
    require_no_table(page)
    experiment = read_experiment(table := open_table(file, reading, notes), design, Prices(), notes)
    named = named_columns(table, by)
    if clash := named & set(experiment.names[:2]):
        raise ValueError(
            f"--by is {clash.pop()!r}, the outcome or the treatment; name another column"
        )
    segments = columns.as_kinds(
        table, {name: columns.kind_of(table, name) for name in table.names if name in named}
    )
    n_bytes = experiment.n_rows * (_BYTES_PER_ROW + 60 * len(segments))
    memory.require(reading.memory_limit, n_bytes, "milift effect", with_torch=False)
    modelled = None
    if design.observational or chosen.features:
        if chosen.features and design.baseline:
            chosen = replace(chosen, features=[*chosen.features, design.baseline])
        features, _ = checked_features(experiment, design, chosen, notes)
        options = design.observational, seed, reading, notes
        modelled, experiment = cross_fitted_effects(experiment, features, *options)
    else:
        check_design(experiment, design, chosen, {}, notes)
        experiment = experiment.with_baseline(notes)
    experiment.look_for_dominant_rows(notes)

    rows, frame = experiment.sample(segments, experiment.n_rows)
    rows.checked("y").require_both_arms(2)
    whole = modelled or from_means(rows)
    effects = {arm: whole.arm(arm).plain_ate() for arm in whole.arms}
    tables: dict[object, list[EffectTable]] = {arm: [] for arm in effects}
    for name in segments:
        with located(f"for --by {name!r}"):
            own = modelled or from_means(rows, segments_of(frame[name], rows.n_rows)[0])
            for arm in effects:
                tables[arm].append(own.arm(arm).by_segment(frame[name]))
    for arm, ate in effects.items():
        for note in ate.notes:
            notes.warn(note)
        for found in tables[arm]:
            for note in found.notes[len(whole.arm(arm)._sample.notes) :]:
                notes.warn(f"by {found.title!r}, {note}")
    observed = Observed.of(whole) if design.observational else None
    scope = f"From {rows.n_rows:,} rows of {file.name}."
    facts = observed, Findings(notes.findings), notes.lines
    report = EffectReport(experiment.names.outcome, scope, effects, tables, *facts)
    notes.say(json.dumps(report.to_dict(), indent=1) if as_json else report.summary())
    if page:
        write_atomically(page, report.page().encode())
    return report
