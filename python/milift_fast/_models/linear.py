"""A linear or logistic regression on encoded rows, served by the core."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import _core
from .._data import Encoder
from .._inputs import Array
from .._results import Floats
from .formula import Path, Stored
from .inputs import Inputs


@dataclass(frozen=True, eq=False)
class Linear:
    """Gives `intercept + x @ coefficients`, or with `is_logistic` its sigmoid.

    With a `log_link_cap` it gives the exponential, up to that cap.
    """

    encoder: Encoder
    coefficients: Floats
    intercept: float
    is_logistic: bool
    log_link_cap: float | None = None

    n_outputs = 1

    @cached_property
    def kernel(self) -> _core.Linear:
        return _core.Linear(self.coefficients, self.intercept, self.is_logistic, self.log_link_cap)

    def predict(self, inputs: Inputs) -> Floats:
        return self.kernel.predict(inputs.encoded(self.encoder))[:, None]

    def along(self, x: Array, path: Path) -> Floats:
        """The outputs at each point of each encoded row's path."""
        order = path.steps.argsort(kind="stable")
        changes = ((x - path.reference.astype(np.float64)) * self.coefficients)[:, order]
        n_changed = path.steps[order].searchsorted(np.arange(path.n_points), "right")
        scores = np.c_[np.zeros(len(x)), changes.cumsum(1)][:, n_changed].reshape(-1, 1)
        start = self.intercept + float(np.sum(self.coefficients * path.reference))
        link = _core.Linear(np.ones(1), start, self.is_logistic, self.log_link_cap)
        return link.predict(scores)[:, None]

    def stored(self) -> Stored:
        description = {
            "intercept": self.intercept,
            "is_logistic": self.is_logistic,
            "log_link_cap": self.log_link_cap,
        }
        return Stored("linear", description, {"coefficients": self.coefficients})

    @classmethod
    def restored(cls, encoder: Encoder, stored: Stored) -> "Linear":
        return cls(encoder, stored.tensors["coefficients"], **stored.description)
