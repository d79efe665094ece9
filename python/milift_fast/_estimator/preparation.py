"""Checks, splits and encodes an experiment for the trainer."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import _core, _inputs
from .._encoding import Encoder, Table
from .._inputs import Array, Rows
from .._splits import stratified_folds, stratified_split
from ..nn._batch import Batch
from ..nn._network import Outcome

_MIN_ROWS_PER_ARM = 2


class Sample(NamedTuple):
    """An experiment whose values have been checked."""

    table: Table
    rows: Rows
    binary: bool

    @classmethod
    def of(
        cls, X: Any, y: Any, treatment: Any, sample_weight: Any = None, propensity: Any = None
    ) -> "Sample":
        if treatment is None:
            raise TypeError(
                "treatment is missing; pass 1 for treated rows and 0 for control rows. In "
                "scikit-learn's model selection, call sklearn.set_config("
                "enable_metadata_routing=True) and pass it by name"
            )
        weighting = {"sample_weight": sample_weight, "propensity": propensity}
        _inputs.require_same_index({"X": X, "y": y, "treatment": treatment, **weighting})
        table = Table(X)
        _, rows = _inputs.experiment({}, y, treatment, sample_weight, propensity, outcome_name="y")
        if table.n_rows != len(rows.outcome):
            raise ValueError(
                f"X has {table.n_rows} rows but y has {len(rows.outcome)}; pass the same rows"
            )
        tag_counts = _core.check_rows(np.zeros(table.n_rows, np.float32), rows, "y")
        counted = rows.treatment if rows.weight is None else rows.treatment[rows.weight > 0]
        for arm, name in ((1, "treated"), (0, "control")):
            if (count := int((counted == arm).sum())) < _MIN_ROWS_PER_ARM:
                raise ValueError(
                    f"treatment has {count or 'no'} {name} rows (with a weight above 0); uplift "
                    f"needs at least {_MIN_ROWS_PER_ARM} treated (1) and control (0) rows"
                )
        _inputs.warn_if_swapped(tag_counts)
        return cls(table, rows, bool(((rows.outcome == 0) | (rows.outcome == 1)).all()))

    def counted_rows(self) -> Array:
        """Rows of weight 0 are as good as absent."""
        weight = self.rows.weight
        return np.arange(self.table.n_rows) if weight is None else np.flatnonzero(weight)


class Folds(NamedTuple):
    """Every row trains all members of an ensemble but one, and validates that one."""

    n_folds: int


class Scaling(NamedTuple):
    """The network learns `(y - centre) / spread`."""

    centre: float = 0.0
    spread: float = 1.0


@dataclass(frozen=True)
class Prepared:
    encoder: Encoder
    outcome: Outcome
    scaling: Scaling
    training: Batch
    validation: Batch


def prepare(
    sample: Sample,
    validation: Sample | Folds | float,
    seed: int,
    *,
    rows: Array | None = None,
    outcome: str = "auto",
    device: torch.device | str = "cpu",
) -> Prepared:
    """Prepares `rows` of the sample. `validation` is other rows, or a share or folds of these."""
    rows = sample.counted_rows() if rows is None else rows
    if isinstance(validation, Sample):
        if isinstance(sample.rows.propensity, np.ndarray) and validation.rows.propensity is None:
            raise ValueError(
                "validation has no propensity, though the training rows do; pass "
                "(X, y, treatment, sample_weight or None, propensity)"
            )
        held_out, held_out_rows = validation, validation.counted_rows()
    elif isinstance(validation, Folds):
        held_out, held_out_rows = sample, rows
    else:
        y, treatment = sample.rows.outcome[rows], sample.rows.treatment[rows]
        kept, set_aside = stratified_split(y, treatment, validation, seed)
        held_out, held_out_rows, rows = sample, rows[set_aside], rows[kept]
    binary = sample.binary and held_out.binary
    if outcome == "binary" and not binary:
        raise ValueError("outcome is 'binary' but y holds more than 0 and 1; use outcome='real'")
    kind: Outcome = "binary" if binary and outcome != "real" else "real"
    scaling = Scaling()
    if kind == "real":
        amounts = sample.rows.outcome[rows].astype(np.float64)
        scaling = Scaling(float(amounts.mean()), float(amounts.std()) or 1.0)
    encoder = Encoder.learn(sample.table, rows)

    def batch(source: Sample, rows: Array) -> Batch:
        y, treatment, weight, propensity, _ = source.rows
        if weight is not None:
            weight = weight[rows] / weight[rows].mean(dtype=np.float64)
        if propensity is not None:
            propensity = np.broadcast_to(propensity, len(y))[rows]
        scaled = (y[rows].astype(np.float64) - scaling.centre) / scaling.spread
        x = encoder.encode(source.table, rows)
        return Batch.of(x, scaled, treatment[rows], weight, propensity, device=device)

    if isinstance(validation, Folds):
        y, treatment = sample.rows.outcome[rows], sample.rows.treatment[rows]
        fold = torch.from_numpy(stratified_folds(y, treatment, validation.n_folds, seed))
        every_row = batch(sample, rows)._replace(fold=fold.to(device))
        return Prepared(encoder, kind, scaling, every_row, every_row)
    with _inputs.located("in validation"):
        checked_on = batch(held_out, held_out_rows)
    return Prepared(encoder, kind, scaling, batch(sample, rows), checked_on)
