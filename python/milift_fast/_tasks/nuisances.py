"""Propensities and expected outcomes, cross-fitted from the features.

Past the memory limit they are cross-fitted on a sample, whose models then score the other rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .._crossfit import ROWS_FOR_THE_DEFAULT_MODEL, Nuisances, Predictions
from .._data import Batch, Field, Rows
from .._metrics import average_effects
from .._report import Observed
from .._stats import LEVEL
from .adjustments import Adjustments
from .memory import Memory
from .notes import Notes
from .split import Split
from .trial import Sample, Trial

if TYPE_CHECKING:
    from ..effects import Effects

_LEAST_SAMPLE = 2 * ROWS_FOR_THE_DEFAULT_MODEL
_LEAST_SAMPLED_GROUPS = 100
_SAMPLE_SEED = 2**36  # no seed of a split


def cross_fitted_effects(
    trial: Trial,
    features: Sequence[Field],
    *,
    is_observed: bool,
    seed: int,
    memory: Memory,
    notes: Notes,
) -> tuple["Effects", Trial]:
    """The AIPW scores, perhaps of a sample, and the trial with doubly robust figures of its own."""
    from ..effects import cross_fitted

    sample = sample_to_fit(trial, features, memory)
    table = sample.table()
    nuisances = Nuisances(table, table, sample.rows, seed=seed)
    effects = cross_fitted(nuisances, sample.rows, is_observed)
    notes.found(effects.findings)
    if is_streamed := sample.rows.n_rows < trial.n_rows:
        notes.note(
            f"to stay within the memory limit, the outcomes and propensities were learnt from "
            f"{sample.rows.n_rows:,} of the rows; the effects are of all"
        )

    def adjusted() -> Iterator[tuple[Rows, Batch]]:
        for rows, batch in trial.every_batch(features if is_streamed else []):
            places = sample.numbers.searchsorted(batch.numbers).clip(max=len(sample.numbers) - 1)
            chances, outcomes = (each[places] for each in effects.predictions)
            if (is_new := sample.numbers[places] != batch.numbers).any():
                new = nuisances.for_new_rows(batch.where(is_new).table(features), rows.take(is_new))
                chances[is_new], outcomes[is_new] = new
            yield Predictions(chances, outcomes).adjusted(rows), batch

    return effects, replace(trial, nuisances=Adjustments(adjusted(), len(trial.arms)))


def adjusted_for_confounding(
    trial: Trial, features: Sequence[Field], *, seed: int, memory: Memory, notes: Notes
) -> tuple[Trial, Observed]:
    """For data that nobody randomised: the trial, and what its report must state."""
    effects, trial = cross_fitted_effects(
        trial, features, is_observed=True, seed=seed, memory=memory, notes=notes
    )
    observed = Observed.of(effects)
    if effects.rows.n_rows < trial.n_rows:
        of_all = average_effects((rows for rows, _ in trial.batches()), LEVEL)
        observed = observed._replace(ate=dict(zip(trial.arms, of_all, strict=True)))
    return trial, observed


def sample_to_fit(
    trial: Trial, fields: Sequence[Field], memory: Memory, most_rows: float = np.inf
) -> Sample:
    """All the rows if memory holds them, and otherwise a sample that keeps groups whole."""
    bytes_per_row = 300 + 30 * len(fields) + 100 * len(trial.arms)
    n_rows = min(max(memory.n_rows_held(bytes_per_row), _LEAST_SAMPLE), most_rows)
    share = n_rows / trial.n_rows
    if share < 1 and trial.groups and not trial.split:
        if not 0 < share * len(trial.groups.known) < _LEAST_SAMPLED_GROUPS:
            split = Split(_SAMPLE_SEED, share, trial.groups)
            return replace(trial, split=split, is_held_out=True).sample(fields)
        memory.require(trial.n_rows * bytes_per_row, "cross-fitting on so few groups")
    return trial.sample(fields, int(min(n_rows, trial.n_rows)))
