"""A treatment that is an amount: its bands, which are arms, and one smooth curve through them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._inputs import Array
from .._results import Floats
from .column import MIN_ROWS_TO_SHOW
from .splits import equal_count_edges

_MOST_LEVELS = 12
_FEWEST_BANDS, _MOST_BANDS = 4, 8
_ROWS_PER_BAND = 500
_MOST_KNOTS = 5
_GRID_POINTS = 33


@dataclass(frozen=True, kw_only=True)
class Doses:
    """Its state is plain data.

    Attributes:
        labels: Each arm's mean dose, the control's first. A few levels are arms as they are.
        edges: Between the bands, of which `arms` has the arm.
        is_control_exact: Whether the control arm is the rows at exactly that dose, and no band.
        knots: Of a natural cubic spline.
        basis: Its functions' means in each treated arm, less those in the control.
        monotone: `"increasing"`, `"decreasing"` or `None`, of the uplift.
    """

    control: float
    lowest: float
    highest: float
    labels: list[Any]
    edges: list[float]
    arms: list[int]
    is_control_exact: bool
    knots: list[float]
    basis: list[list[float]]
    monotone: str | None = None

    @classmethod
    def of(cls, values: Floats, control: float, monotone: str | None) -> "Doses":
        """Of at least two distinct doses, between which the control lies."""
        is_exact = np.count_nonzero(values == control) >= max(MIN_ROWS_TO_SHOW, len(values) / 50)
        others = values[values != control] if is_exact else values
        distinct, sizes = np.unique(others, return_counts=True)
        n_bands = int(np.clip(len(others) // _ROWS_PER_BAND, _FEWEST_BANDS, _MOST_BANDS))
        if len(distinct) <= _MOST_LEVELS and sizes.min() >= MIN_ROWS_TO_SHOW:
            n_bands = _MOST_LEVELS
        edges = equal_count_edges(distinct, sizes.astype(float), n_bands)
        bands = np.arange(len(edges) + 1)
        own = -1 if is_exact else int(edges.searchsorted(control))
        arms = np.where(bands == own, 0, bands + (is_exact or bands < own))
        arm = _arms_of(values, edges, arms, control if is_exact else None)

        sizes = np.bincount(arm)
        means = np.bincount(arm, values) / sizes
        is_level = np.bincount(arm, np.abs(values - means[arm])) < 1e-9 * sizes * np.ptp(values)
        decimals = 2 - int(np.floor(np.log10(np.diff(np.sort(means)).min())))
        firsts = values[np.unique(arm, return_index=True)[1]]
        labels = np.where(is_level, firsts, means.round(decimals))
        knots = np.quantile(means, np.linspace(0, 1, min(len(means), _MOST_KNOTS)))
        basis = np.column_stack([np.bincount(arm, f) / sizes for f in _spline(values, knots).T])
        return cls(
            control=control,
            lowest=float(values.min()),
            highest=float(values.max()),
            labels=[int(dose) if dose.is_integer() else dose for dose in labels.tolist()],
            edges=edges.tolist(),
            arms=arms.tolist(),
            is_control_exact=bool(is_exact),
            knots=knots.tolist(),
            basis=(basis[1:] - basis[0]).tolist(),
            monotone=monotone,
        )

    def arms_of(self, values: Floats) -> Array:
        exact = self.control if self.is_control_exact else None
        return _arms_of(values, np.array(self.edges), np.array(self.arms), exact)

    def checked(self, doses: Any) -> Floats:
        """A user's doses, once they are known to have been tested."""
        try:
            amounts = np.array(doses, np.float64, ndmin=1)
        except (TypeError, ValueError):
            raise ValueError(f"the doses are {doses!r}; give numbers") from None
        if amounts.ndim != 1 or not len(amounts):
            raise ValueError(f"the doses have shape {amounts.shape}; give one, or a list of them")
        if len(outside := amounts[~((amounts >= self.lowest) & (amounts <= self.highest))]):
            raise ValueError(
                f"a dose of {outside[0]:g} was never tested; use one from {self.lowest:g} to "
                f"{self.highest:g}"
            )
        return amounts

    def curves(self, of_arms: Floats, doses: Floats, *, is_uplift: bool = False) -> Floats:
        """Each row's effects at these doses, given those of its treated arms."""
        if not (is_uplift and self.monotone):
            return np.asarray(np.einsum("ia,da->id", of_arms, self._weights(doses)))
        sign = 1 if self.monotone == "increasing" else -1
        grid = self._grid
        rising = sign * np.einsum("ia,da->id", of_arms, self._weights(grid))
        # The mean of the least rising curve above it and the greatest below, through 0.
        above = np.maximum.accumulate(rising, 1)
        below = np.minimum.accumulate(rising[:, ::-1], 1)[:, ::-1]
        side = np.sign(grid - self.control)
        rising = side * np.maximum(side * (above + below) / 2, 0)
        right = grid.searchsorted(doses).clip(1, len(grid) - 1)
        share = (doses - grid[right - 1]) / (grid[right] - grid[right - 1])
        low, high = rising[:, right - 1], rising[:, right]
        return np.asarray(sign * np.minimum(low + share * (high - low), high))

    def _weights(self, doses: Floats) -> Floats:
        functions = _spline(np.r_[self.control, doses], np.array(self.knots))
        return np.asarray((functions[1:] - functions[0]) @ np.linalg.pinv(np.array(self.basis)))

    @cached_property
    def _grid(self) -> Floats:
        even = np.linspace(self.lowest, self.highest, _GRID_POINTS)
        return np.unique(np.r_[even, self.control, self.labels])


def _arms_of(values: Floats, edges: Floats, arms: Array, exact: float | None) -> Array:
    arm = arms.astype(np.int8)[edges.searchsorted(values)]
    return arm if exact is None else np.where(values == exact, np.int8(0), arm)


def _spline(doses: Floats, knots: Floats) -> Floats:
    """The natural cubic spline's functions, without the constant. They are linear past the ends."""
    x, k = ((values - knots[0]) / np.ptp(knots) for values in (doses, knots))
    cubes = (x[:, None] - k).clip(0) ** 3
    differences = (cubes[:, :-1] - cubes[:, -1:]) / (k[-1] - k[:-1])
    return np.column_stack([x, differences[:, :-1] - differences[:, -1:]])
