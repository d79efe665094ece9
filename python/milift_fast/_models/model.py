"""A fitted network, with all that it needs to score a raw table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._checks import Findings, drift_findings
from .._data import Encoder, Table, higher_is_better, per_arm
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
    share: float  # of the rows in this arm


@dataclass(frozen=True)
class Model:
    """It knows only outcomes of which more is better."""

    recipe: Recipe
    encoder: Encoder
    scaling: Scaling
    outcome: str  # "binary" or "real"
    network: Any  # a torch module, or the ensemble's `_core.Members` where torch is not wanted
    history: History
    calibration: tuple[Calibration, ...] = ()  # for each treated arm, or none
    provenance: dict[str, Any] | None = None  # what `milift fit` knows of the training file
    findings: Findings = field(default_factory=Findings)  # of the training rows
    labels: tuple[Any, ...] | None = None  # as in `Rows`
    parameters: dict[str, Any] = field(default_factory=dict)  # of the estimator that fitted it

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

    @property
    def arms(self) -> tuple[Any, ...]:
        return self.labels[1:] if self.labels else (1,)

    @cached_property
    def outputs(self) -> _core.Outputs:
        return _core.Outputs(len(self.arms) + 1, self.is_binary, self.calibration, self.scaling)

    def uplift(self, table: Table) -> Array:
        return _uplift(self._outcomes(table))

    def uplift_of_encoded(self, x: Array) -> Array:
        return _uplift(self._of_raw(raw_predictor(self.network)(x)))

    def uplift_of_record(self, record: Any) -> float | list[float]:
        if not isinstance(record, Mapping):
            raise TypeError(f"record is a {type(record).__name__}; pass a dict by column name")
        uplifts = None
        if isinstance(self.network, _core.Members) and isinstance(record, dict):
            uplifts = self.outputs.uplift_of_record(self.encoder.kernel, self.network, record)
        uplifts = uplifts or self.uplift(Table([record])).ravel().tolist()
        return uplifts if len(uplifts) > 1 else uplifts[0]

    def drift(self, table: Table) -> Findings:
        return Findings(drift_findings(self.encoder, table))

    def recorded_outcomes(self, table: Table) -> tuple[Array, Array]:
        outcomes = higher_is_better(self._outcomes(table), self.lower_is_better, self.is_binary)
        return per_arm(outcomes[:, :-1]).copy(), outcomes[:, -1].copy()

    def _outcomes(self, table: Table) -> Array:
        """Each row's in every treated arm, and then in the control. Rows are encoded in batches."""
        step, raw = max(_PREDICTION_CELLS // self.encoder.width, 1), raw_predictor(self.network)
        outcomes = np.empty((table.n_rows, len(self.arms) + 1))
        for start in range(0, max(table.n_rows, 1), step):
            rows = slice(start, start + step)
            outcomes[rows] = self._of_raw(raw(self.encoder.encode(table, rows)))
        return outcomes

    def _of_raw(self, raw: Array) -> Array:
        return self.outputs.of(raw).reshape(-1, len(self.arms) + 1)


def _uplift(outcomes: Array) -> Array:
    return per_arm(outcomes[:, :-1] - outcomes[:, -1:])


def raw_predictor(network: Any) -> Callable[[Array], Array]:
    """From encoded rows to logits or scaled amounts: each row's treated arms, then its control."""
    if isinstance(network, _core.Members):
        return network.mean
    if runs_in_core(network):  # read anew each time, since users may change a module's weights
        return members_of(tensors_of(network), network.effect.scale).mean
    return network.raw_predictions  # type: ignore[no-any-return]
