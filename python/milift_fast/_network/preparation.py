"""Splits and encodes an experiment for the trainer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import _inputs
from .._data import ALL_ROWS, Encoder, GroupDraws, Rows, Table, stratified_folds, stratified_split
from .._inputs import Array
from .._models import Scaling
from .encoded_rows import EncodedRows
from .feed import Parts


class Folds(NamedTuple):
    """Every row trains all members of an ensemble but one, and validates that one."""

    n_folds: int
    of_rows: Array | None = None  # by default, they are drawn


@dataclass(frozen=True, kw_only=True)
class Prepared:
    encoder: Encoder
    outcome: str  # "binary" or "real"
    scaling: Scaling
    training: EncodedRows  # every training row, or a uniform sample of them
    validation: EncodedRows
    parts: Parts  # what this process trains on
    n_folds: int  # 0 if rows have none
    groups: Array | None  # of the validation rows
    draws: GroupDraws | None  # which place whole groups in folds, or set them aside
    share_set_aside: float  # groups whose draw is at most this do not train
    labels: tuple[Any, ...] | None  # of the arms

    @property
    def is_binary(self) -> bool:
        return self.outcome == "binary"


def prepare(
    table: Table,
    rows: Rows,
    validation: tuple[Table, Rows] | Folds | float,
    seed: int,
    *,
    numbers: Array | None = None,
    outcome: str = "binary",
    style: Mapping[str, Any] | None = None,
) -> Prepared:
    """The rows with these `numbers`, or all that count, ready to train on.

    Args:
        validation: Other rows, or the folds or the share of these to validate on.
        style: The keywords of `Encoder.learn`.
    """
    if numbers is None:
        numbers = rows.counted()
    draws = None
    if rows.groups is not None:
        draws = GroupDraws.of(rows.groups[numbers], rows.arm[numbers], seed)

    fold = None
    share_set_aside = 0.0
    other_table, other_rows = table, rows
    if isinstance(validation, Folds):
        if validation.of_rows is None:
            fold = _folds(rows, numbers, draws, validation.n_folds, seed)
        else:
            fold = validation.of_rows[numbers]
        held_out = numbers
    elif isinstance(validation, float):
        numbers, held_out, share_set_aside = _split(rows, numbers, draws, validation, seed)
    else:
        other_table, other_rows = validation
        _require_propensity(rows, other_rows)
        held_out = other_rows.counted()

    scaling = scaling_of(rows.outcome[numbers].astype(np.float64), outcome)
    chosen = ALL_ROWS if len(numbers) == rows.n_rows else numbers  # a slice copies nothing
    encoder = Encoder.learn(table, chosen, **(style or {}))
    training = validated = encoded(table, rows, chosen, encoder, scaling)._replace(fold=fold)
    if fold is None:
        with _inputs.located("in validation"):
            validated = encoded(other_table, other_rows, held_out, encoder, scaling)
    return Prepared(
        encoder=encoder,
        outcome=outcome,
        scaling=scaling,
        training=training,
        validation=validated,
        parts=[training],
        n_folds=validation.n_folds if isinstance(validation, Folds) else 0,
        groups=None if other_rows.groups is None else other_rows.groups[held_out],
        draws=draws,
        share_set_aside=share_set_aside,
        labels=rows.labels,
    )


def scaling_of(amounts: Array, outcome: str) -> Scaling:
    if outcome != "real":
        return Scaling()
    return Scaling(float(amounts.mean()), float(amounts.std()) or 1.0)


def encoded(
    table: Table,
    rows: Rows,
    numbers: Array | slice,
    encoder: Encoder,
    scaling: Scaling,
    unit_weight: float | None = None,
) -> EncodedRows:
    """The rows with these numbers. Weights are divided by `unit_weight`, or else by their mean."""
    rows = rows.take(numbers)
    if (weight := rows.weight) is not None:
        weight = weight / np.float64(unit_weight or weight.mean(dtype=np.float64))
    scaled = (rows.outcome.astype(np.float64) - scaling.centre) / scaling.spread
    rows = replace(rows, outcome=scaled, weight=weight)
    return EncodedRows.of(encoder.encode(table, numbers), rows)


def _folds(rows: Rows, numbers: Array, draws: GroupDraws | None, n_folds: int, seed: int) -> Array:
    if draws and rows.groups is not None:
        return draws.folds(rows.groups[numbers], n_folds)
    return stratified_folds(rows.outcome[numbers], rows.arm[numbers], n_folds, seed)


def _split(
    rows: Rows, numbers: Array, draws: GroupDraws | None, share: float, seed: int
) -> tuple[Array, Array, float]:
    """The numbers of the rows kept and of those set aside, and the share of groups set aside."""
    arms = rows.arm[numbers]
    if not draws or rows.groups is None:
        kept, set_aside = stratified_split(rows.outcome[numbers], arms, share, seed)
        return numbers[kept], numbers[set_aside], 0.0
    drawn = draws.of_rows(rows.groups[numbers])
    # Every arm must have a group to validate on.
    share = max(share, *(drawn[arms == arm].min() for arm in range(rows.n_arms)))
    return numbers[drawn > share], numbers[drawn <= share], share


def _require_propensity(training: Rows, validation: Rows) -> None:
    propensity = training.propensity
    if propensity is not None and np.ptp(propensity) and validation.propensity is None:
        raise ValueError(
            "validation has no propensity, though the training rows do; pass "
            "(X, y, treatment, sample_weight or None, propensity)"
        )
