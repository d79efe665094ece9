"""A fitted network, with all that it needs to score a raw table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._checks import Findings
from .._data import higher_is_better
from .._encoding import Encoder, Table
from .._inputs import Array
from .ensemble import members_of, runs_in_core, tensors_of
from .recipe import History, Recipe

_PREDICTION_CELLS = 2**21


class Scaling(NamedTuple):
    """The network learns `(y - centre) / spread`."""

    centre: float = 0.0
    spread: float = 1.0


class Calibration(NamedTuple):
    """Turns a predicted effect into `average + slope * (effect - centre)`."""

    average: float
    slope: float
    centre: float
    share: float  # treated


@dataclass(frozen=True)
class Model:
    """It knows only outcomes of which more is better."""

    recipe: Recipe
    encoder: Encoder
    scaling: Scaling
    outcome: str  # "binary" or "real"
    network: Any  # a torch module, or the ensemble's `_core.Members` where torch is not wanted
    history: History
    calibration: Calibration | None = None
    provenance: dict[str, Any] | None = None  # what `milift fit` knows of the training file
    findings: Findings = field(default_factory=Findings)  # of the training rows

    @property
    def is_binary(self) -> bool:
        return self.outcome == "binary"

    @property
    def lower_is_better(self) -> bool:
        """Whether `milift fit` reversed the recorded outcome."""
        return bool((self.provenance or {}).get("options", {}).get("lower_is_better"))

    @property
    def needs_torch(self) -> bool:
        return not isinstance(self.network, _core.Members)

    @cached_property
    def outputs(self) -> _core.Outputs:
        return _core.Outputs(self.is_binary, self.calibration, self.scaling)

    def uplift(self, table: Table) -> Array:
        treated, control = self.outcomes(table)
        return treated - control  # type: ignore[no-any-return]

    def uplift_of_record(self, record: Any) -> float:
        if not isinstance(record, Mapping):
            raise TypeError(f"record is a {type(record).__name__}; pass a dict by column name")
        if isinstance(self.network, _core.Members) and isinstance(record, dict):
            uplift = self.outputs.uplift_of_record(self.encoder.kernel, self.network, record)
            if uplift is not None:
                return uplift
        return float(self.uplift(Table([record]))[0])

    def recorded_outcomes(self, table: Table) -> tuple[Array, Array]:
        outcomes = higher_is_better(self.outcomes(table), self.lower_is_better, self.is_binary)
        return outcomes[0], outcomes[1]

    def outcomes(self, table: Table) -> Array:  # (2, n)
        """Each row's expected outcome if treated, and if not. Rows are encoded in batches."""
        step, raw = max(_PREDICTION_CELLS // self.encoder.width, 1), raw_predictor(self.network)
        outcomes = np.empty((2, table.n_rows))
        for start in range(0, max(table.n_rows, 1), step):
            rows = slice(start, start + step)
            outcomes[:, rows] = self.outputs.of(raw(self.encoder.encode(table, rows))).reshape(
                2, -1
            )
        return outcomes

    def outcomes_of_encoded(self, x: Array) -> Array:  # (2, n)
        return self.outputs.of(raw_predictor(self.network)(x)).reshape(2, -1)


def raw_predictor(network: Any) -> Callable[[Array], Array]:
    """From encoded rows to logits or scaled amounts, treated and control in turn."""
    if isinstance(network, _core.Members):
        return network.mean
    if runs_in_core(network):  # read anew each time, since users may change a module's weights
        return members_of(tensors_of(network), network.effect.scale).mean
    return network._predictions  # type: ignore[no-any-return]
