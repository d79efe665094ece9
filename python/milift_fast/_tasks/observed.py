"""`--observational`: propensities and expected outcomes, cross-fitted from the features."""

from dataclasses import replace
from typing import TYPE_CHECKING

from .._data import Table
from . import memory
from .experiment import Estimated, Experiment
from .notes import Notes
from .options import Reading

if TYPE_CHECKING:
    from ..effects import Effects


def cross_fitted_effects(
    experiment: Experiment,
    features: dict[str, str],
    is_observed: bool,
    seed: int,
    reading: Reading,
    notes: Notes,
) -> tuple["Effects", Experiment]:
    """Also the experiment, whose rows then carry what makes its figures doubly robust."""
    from ..effects import cross_fitted

    n_bytes = experiment.n_rows * (300 + 60 * len(features))
    memory.require(reading.memory_limit, n_bytes, "cross-fitting", with_torch=False)
    rows, X = experiment.sample(features, experiment.n_rows)
    with notes.catching_warnings():
        effects = cross_fitted(X, Table(X), rows, is_observed, seed=seed)
    notes.found(effects.findings)
    adjusted = effects.adjusted_rows
    estimated = Estimated(X.index.to_numpy(), adjusted.propensity, adjusted.offset)  # type: ignore[arg-type]
    return effects, replace(experiment, estimated=estimated)
