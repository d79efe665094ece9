"""Each listed customer's main reasons, in words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data import Table
from .._inputs import Array, silenced, whole_number
from .._io import NewColumn
from .._messages import UsageError, option
from .._models import Model, explained
from .prices import Outlook

_MOST_REASONS = 20


class Reasons(NamedTuple):
    model: Model
    n_reasons: int
    doses: Sequence[float] | None

    @classmethod
    def of(cls, model: Model | None, n_reasons: int, outlook: Outlook) -> "Reasons | None":
        if not whole_number("reasons", n_reasons, 0, _MOST_REASONS):
            return None
        if not model:
            raise UsageError(f"{option('reasons')} needs a model; a score column gives none")
        return cls(model, n_reasons, outlook.arms if model.doses else None)

    def columns(self, prefix: str) -> list[NewColumn]:
        numbers = range(1, self.n_reasons + 1)
        return [NewColumn(f"{prefix}reason_{number}", is_text=True) for number in numbers]

    def cells(self, features: Table, actions: Array) -> list[Array]:
        """Blank for the rows that get no offer."""
        cells = np.full((self.n_reasons, len(actions)), "", object)
        if len(listed := np.flatnonzero(actions)):
            with silenced():  # the whole table has been scored already
                why = explained(self.model, features.take(listed), doses=self.doses)
            cells[:, listed] = why.reasons(self.n_reasons, actions[listed] - 1)
        return list(cells)
