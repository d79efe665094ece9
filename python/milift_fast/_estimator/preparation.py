"""Splits and encodes an experiment for the trainer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from .. import _inputs
from .._encoding import Encoder
from .._inputs import Array
from .._splits import stratified_folds, stratified_split
from .._training.feed import Parts
from ..nn._batch import Batch
from ..nn._network import Outcome
from .sample import Sample, Scaling


class Folds(NamedTuple):
    """Every row trains all members of an ensemble but one, and validates that one."""

    n_folds: int


@dataclass(frozen=True)
class Prepared:
    encoder: Encoder
    outcome: Outcome
    scaling: Scaling
    training: Batch  # every training row, or a uniform sample of them
    validation: Batch
    parts: Parts  # what this process trains on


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
        chances = sample.rows.propensity
        if chances is not None and np.ptp(chances) and validation.rows.propensity is None:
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
    training = sample.encoded(rows, encoder, scaling, device=device)
    if isinstance(validation, Folds):
        y, treatment = sample.rows.outcome[rows], sample.rows.treatment[rows]
        fold = torch.from_numpy(stratified_folds(y, treatment, validation.n_folds, seed))
        every_row = training._replace(fold=fold.to(device))
        return Prepared(encoder, kind, scaling, every_row, every_row, [every_row])
    with _inputs.located("in validation"):
        checked_on = held_out.encoded(held_out_rows, encoder, scaling, device=device)
    return Prepared(encoder, kind, scaling, training, checked_on, [training])
