"""A fitted network, with all that it needs to score a raw table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from .._encoding import Encoder, Table
from .._inputs import Array
from ..nn import Network
from .calibration import Calibration
from .recipe import History, Recipe

_PREDICTION_CELLS = 2**22


class Scaling(NamedTuple):
    """The network learns `(y - centre) / spread`."""

    centre: float = 0.0
    spread: float = 1.0


@dataclass(frozen=True)
class Model:
    """It knows only outcomes of which more is better."""

    recipe: Recipe
    encoder: Encoder
    scaling: Scaling
    network: Network
    history: History
    calibration: Calibration | None = None
    provenance: dict[str, Any] | None = None  # what `milift fit` knows of the training file

    @property
    def is_binary(self) -> bool:
        return self.network.outcome == "binary"

    @property
    def lower_is_better(self) -> bool:
        """Whether `milift fit` reversed the recorded outcome."""
        return bool((self.provenance or {}).get("options", {}).get("lower_is_better"))

    def uplift(self, table: Table) -> Array:
        treated, control = self.outcomes(table)
        return treated - control

    def outcomes(self, table: Table) -> tuple[Array, Array]:
        """Each row's expected outcome if treated, and if not. Rows are encoded in batches."""
        step = max(_PREDICTION_CELLS // self.encoder.width, 1)
        outcomes = np.empty((2, table.n_rows))
        for start in range(0, max(table.n_rows, 1), step):
            rows = slice(start, start + step)
            outcomes[:, rows] = self.outcomes_of_encoded(self.encoder.encode(table, rows))
        return outcomes[0], outcomes[1]

    def outcomes_of_encoded(self, x: Array) -> Array:  # (2, n)
        inputs = torch.from_numpy(x).to(next(self.network.parameters()).device)
        scaled = self.network._outcomes(inputs).numpy()
        if self.calibration:
            scaled = np.stack(self.calibration.apply(*scaled, binary=self.is_binary))
        return np.asarray(scaled * self.scaling.spread + self.scaling.centre)
