"""Splits and encodes an experiment for the trainer."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import _inputs
from .._data import ALL_ROWS, Encoder, GroupDraws, Rows, Table, stratified_folds, stratified_split
from .._inputs import Array
from .._models import Scaling
from ..nn import Batch
from .feed import Parts


class Folds(NamedTuple):
    """Every row trains all members of an ensemble but one, and validates that one."""

    n_folds: int


@dataclass(frozen=True)
class Prepared:
    encoder: Encoder
    outcome: str  # "binary" or "real"
    scaling: Scaling
    training: Batch  # every training row, or a uniform sample of them
    validation: Batch
    parts: Parts  # what this process trains on
    groups: Array | None = None  # of the validation rows
    draws: GroupDraws | None = None  # which place whole groups in folds, or set them aside
    share_set_aside: float = 0.0
    labels: tuple[Any, ...] | None = None  # of the arms


def prepare(
    table: Table,
    rows: Rows,
    validation: tuple[Table, Rows] | Folds | float,
    seed: int,
    *,
    at: Array | None = None,
    outcome: str = "binary",
    device: torch.device | str = "cpu",
) -> Prepared:
    """Prepares the rows numbered `at`. `validation` is other rows, or a share or folds of these."""
    at, held_out = rows.counted() if at is None else at, None
    groups, share = rows.groups, 0.0
    draws = None if groups is None else GroupDraws.of(groups[at], rows.arm[at], seed)
    if isinstance(validation, float):
        if draws and groups is not None:
            drawn = draws.of_rows(groups[at])
            share = max(
                validation, *(drawn[rows.arm[at] == arm].min() for arm in range(rows.n_arms))
            )
            kept, set_aside = drawn > share, drawn <= share
        else:
            kept, set_aside = stratified_split(rows.outcome[at], rows.arm[at], validation, seed)
        held_out, at = (table, rows, at[set_aside]), at[kept]
    elif not isinstance(validation, Folds):
        held_out = (*validation, validation[1].counted())
        chances = rows.propensity
        if chances is not None and np.ptp(chances) and validation[1].propensity is None:
            raise ValueError(
                "validation has no propensity, though the training rows do; pass "
                "(X, y, treatment, sample_weight or None, propensity)"
            )
    scaling = Scaling()
    if outcome == "real":
        amounts = rows.outcome[at].astype(np.float64)
        scaling = Scaling(float(amounts.mean()), float(amounts.std()) or 1.0)
    every = ALL_ROWS if len(at) == rows.n_rows else at  # a slice copies nothing
    encoder = Encoder.learn(table, every)
    training = encoded(table, rows, every, encoder, scaling, device=device)
    if isinstance(validation, Folds):
        if draws and groups is not None:
            folds = draws.folds(groups[at], validation.n_folds)
        else:
            folds = stratified_folds(rows.outcome[at], rows.arm[at], validation.n_folds, seed)
        training = training._replace(fold=torch.from_numpy(folds).to(device))
    with _inputs.located("in validation"):
        checked_on = encoded(*held_out, encoder, scaling, device=device) if held_out else training
    _, checked, checked_at = held_out or (table, rows, at)
    groups = None if checked.groups is None else checked.groups[checked_at]
    return Prepared(
        encoder,
        outcome,
        scaling,
        training,
        checked_on,
        [training],
        groups,
        draws,
        share,
        rows.labels,
    )


def encoded(
    table: Table,
    rows: Rows,
    at: Array | slice,
    encoder: Encoder,
    scaling: Scaling,
    unit_weight: float | None = None,
    device: torch.device | str = "cpu",
) -> Batch:
    """The rows numbered `at`. Weights are divided by `unit_weight`, or else by their mean."""
    rows = rows.take(at)
    if (weight := rows.weight) is not None:
        weight = weight / np.float64(unit_weight or weight.mean(dtype=np.float64))
    scaled = (rows.outcome.astype(np.float64) - scaling.centre) / scaling.spread
    return Batch.of(encoder.encode(table, at), replace(rows, outcome=scaled, weight=weight), device)
