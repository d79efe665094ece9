"""What a loader or a simulator returns."""

from dataclasses import dataclass
from typing import Any

from .._inputs import Array


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The arrays of an A/B test.

    Attributes:
        X: Features: a pandas data frame from a loader, a float32 matrix from a simulator.
        y: Outcomes.
        treatment: 1 for treated rows, 0 for control rows.
        description: What the rows are, and whether they are real or simulated.
        effect: Each row's true treatment effect, where that is known.
    """

    __module__ = "milift_fast.datasets"

    X: Any
    y: Array
    treatment: Array
    description: str
    effect: Array | None = None

    def __repr__(self) -> str:
        return f"<Dataset: {self.description}; {len(self.y):,} rows, {self.X.shape[1]} features>"
