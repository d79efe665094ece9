"""An experiment's raw features beside its checked outcomes and arms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import _core, _inputs
from .._encoding import Encoder, Table
from .._inputs import Array, Rows
from ..nn._batch import Batch

_MIN_ROWS_PER_ARM = 2


class Scaling(NamedTuple):
    """The network learns `(y - centre) / spread`."""

    centre: float = 0.0
    spread: float = 1.0


class Sample(NamedTuple):
    """An experiment whose values have been checked."""

    table: Table
    rows: Rows
    binary: bool

    @classmethod
    def of(cls, *columns: Any) -> "Sample":
        sample = cls.of_part(*columns)
        sample.require_both_arms()
        return sample

    @classmethod
    def of_tuple(cls, columns: Any) -> "Sample":
        if not isinstance(columns, tuple | list) or not 3 <= len(columns) <= 5:
            raise TypeError("the rows must be a tuple; give (X, y, treatment)")
        return cls.of_part(*columns)

    @classmethod
    def of_part(
        cls, X: Any, y: Any, treatment: Any, sample_weight: Any = None, propensity: Any = None
    ) -> "Sample":
        """Some of an experiment's rows, which may lack an arm."""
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
        _core.check_rows(np.zeros(table.n_rows, np.float32), rows, "y")
        return cls(table, rows, _inputs.is_binary(rows.outcome))

    def require_both_arms(self) -> None:
        rows = self.rows
        counted = rows.treatment if rows.weight is None else rows.treatment[rows.weight > 0]
        for arm, name in ((1, "treated"), (0, "control")):
            if (count := int((counted == arm).sum())) < _MIN_ROWS_PER_ARM:
                raise ValueError(
                    f"treatment has {count or 'no'} {name} rows (with a weight above 0); uplift "
                    f"needs at least {_MIN_ROWS_PER_ARM} treated (1) and control (0) rows"
                )
        tags = 2 * (rows.treatment == 1) + (rows.outcome != 0)
        _inputs.warn_if_swapped(np.bincount(tags, minlength=4).tolist())

    def counted_rows(self) -> Array:
        """Rows of weight 0 are as good as absent."""
        weight = self.rows.weight
        return np.arange(self.table.n_rows) if weight is None else np.flatnonzero(weight)

    def take(self, rows: Array) -> "Sample":
        columns = (
            None if own is None else np.broadcast_to(own, self.table.n_rows)[rows]
            for own in self.rows[:4]
        )
        return Sample(self.table.take(rows), Rows._make([*columns, False]), self.binary)

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        """Of parts that came from `take`."""
        for part in parts:
            part.require_columns_of(parts[0])
        pieces = zip(*(part.rows[:4] for part in parts), strict=True)
        columns = (None if own[0] is None else np.concatenate(own) for own in pieces)
        table = Table.joined([part.table for part in parts])
        return cls(table, Rows._make([*columns, False]), all(part.binary for part in parts))

    def require_columns_of(self, other: "Sample") -> None:
        ours, theirs = (
            [*own.table.names, *(column is None for column in own.rows[2:4])]
            for own in (self, other)
        )
        if ours != theirs:
            raise ValueError(
                "the batches differ in their columns, or in whether they have weights or "
                "propensities; give every batch the same ones, in the same order"
            )

    def encoded(
        self,
        rows: Array,
        encoder: Encoder,
        scaling: Scaling,
        unit_weight: float | None = None,
        device: torch.device | str = "cpu",
    ) -> Batch:
        """Weights are divided by `unit_weight`, or else by their mean."""
        y, treatment, weight, propensity, _ = self.rows
        if weight is not None:
            weight = weight[rows] / np.float64(unit_weight or weight[rows].mean(dtype=np.float64))
        if propensity is not None:
            propensity = np.broadcast_to(propensity, len(y))[rows]
        scaled = (y[rows].astype(np.float64) - scaling.centre) / scaling.spread
        x = encoder.encode(self.table, rows)
        return Batch.of(x, scaled, treatment[rows], weight, propensity, device=device)
