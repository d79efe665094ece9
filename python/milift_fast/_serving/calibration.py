"""The last step of a prediction, which gives effects their right level and spread."""

from typing import NamedTuple

import numpy as np

from .._inputs import Array


class Calibration(NamedTuple):
    """Turns a predicted effect into `average + slope * (effect - centre)`."""

    average: float
    slope: float
    centre: float
    share: float

    def apply(self, treated: Array, control: Array, *, binary: bool) -> tuple[Array, Array]:
        effect = self.average + self.slope * (treated - control - self.centre)
        if binary:
            effect = effect.clip(-1, 1)
        control = control + self.share * (treated - control - effect)
        if binary:
            control = control.clip(np.maximum(-effect, 0), np.minimum(1 - effect, 1))
        return control + effect, control
