"""Propensities and expected outcomes, cross-fitted from the features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .._data import Field
from .._report import Observed
from .memory import Memory
from .notes import Notes
from .trial import Nuisances, Trial

if TYPE_CHECKING:
    from ..effects import Effects


def cross_fitting_bytes(trial: Trial, n_features: int) -> int:
    return trial.n_rows * (300 + 60 * n_features)


def cross_fitted_effects(
    trial: Trial,
    features: Sequence[Field],
    *,
    is_observed: bool,
    seed: int,
    memory: Memory,
    notes: Notes,
) -> tuple["Effects", Trial]:
    """The AIPW scores, and the trial with what makes its own figures doubly robust."""
    from ..effects import cross_fitted

    memory.require(cross_fitting_bytes(trial, len(features)), "cross-fitting")
    sample = trial.sample(features)
    table = sample.table()
    effects = cross_fitted(table, table, sample.rows, is_observed, seed=seed)
    notes.found(effects.findings)
    adjusted = effects.adjusted_rows
    nuisances = Nuisances(
        sample.numbers, np.asarray(adjusted.propensity), np.asarray(adjusted.offset)
    )
    return effects, replace(trial, nuisances=nuisances)


def adjusted_for_confounding(
    trial: Trial, features: Sequence[Field], *, seed: int, memory: Memory, notes: Notes
) -> tuple[Trial, Observed]:
    """For data that nobody randomised: the trial, and what its report must state."""
    effects, trial = cross_fitted_effects(
        trial, features, is_observed=True, seed=seed, memory=memory, notes=notes
    )
    return trial, Observed.of(effects)
