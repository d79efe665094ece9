"""The rows that an assessment reads: all at once, or in parts."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array, Rows


class Outcomes(NamedTuple):
    """An experiment's columns, other than features and scores."""

    recorded: Array
    treatment: Array
    weight: Array | None = None
    propensity: Array | None = None
    lower_is_better: bool = False
    is_binary: bool = False  # in the whole experiment

    @property
    def y(self) -> Array:
        """The outcome, turned so that more is better. 0/1 stays 0/1."""
        if not self.lower_is_better:
            return self.recorded
        return 1 - self.recorded if self.is_binary else self.gain

    @property
    def gain(self) -> Array:
        """The same with no offset, which would only add noise to a profit."""
        return -1.0 * self.recorded if self.lower_is_better else self.recorded

    @property
    def weighting(self) -> dict[str, Any]:
        return {"sample_weight": self.weight, "propensity": self.propensity}

    def beside(self, outcome: Array) -> Rows:
        return Rows(outcome, self.treatment, self.weight, self.propensity)


class Part(NamedTuple):
    numbers: Array  # of the rows, in their file
    outcomes: Outcomes
    scores: dict[str, Array]
    value: Any = None  # a number, or one per row
    cost: Any = None


class Limit(NamedTuple):
    budget: float | None = None
    max_contacts: int | None = None

    @property
    def total(self) -> float | None:
        return self.max_contacts if self.budget is None else self.budget

    def for_share(self, share: float) -> "Limit":
        """What falls to this share of the customers."""
        budget, most = self
        return Limit(budget and budget * share, most and round(most * share))


def joined(parts: Iterable[Part]) -> Part:
    def join(pieces: tuple[Any, ...]) -> Any:
        return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else pieces[0]

    numbers, outcomes, scores, value, cost = zip(*parts, strict=True)
    return Part(
        join(numbers),
        Outcomes._make(map(join, zip(*outcomes, strict=True))),
        {name: join(tuple(own[name] for own in scores)) for name in scores[0]},
        join(value),
        join(cost),
    )
