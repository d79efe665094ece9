"""The rows behind one comparison of arms, and the errors of means over them."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._data import Rows
from .._inputs import Array, require_share
from .._results import Estimate, Floats
from .._stats import GroupErrors, Support, estimate


class Sample:
    """Rows that all have a weight. A unit is a group, or a row where there are none.

    Attributes:
        weight: It sums to 1.
        units: Each row's, numbered from 0; `None` without groups.
    """

    def __init__(self, rows: Rows, arm: int, notes: tuple[str, ...] = ()) -> None:
        """`rows` carries every arm's propensity, and `arm` is the treated one that is compared."""
        self.rows, self._arm, self._cautions = rows, arm, notes
        self.weight = rows.weights() / rows.weights().sum()
        self.units = None if rows.groups is None else np.unique(rows.groups, return_inverse=True)[1]
        self.n_units = rows.n_rows if self.units is None else int(self.units.max()) + 1

    def take(self, at: Array) -> "Sample":
        return Sample(self.rows.take(at), self._arm)

    def mean(self, values: Floats) -> float:
        return float(np.einsum("i,i", self.weight, values))

    def by_unit(self, terms: Floats) -> Floats:
        """Sums the first axis."""
        if self.units is None:
            return terms
        sums = [np.bincount(self.units, column) for column in terms.reshape(len(terms), -1).T]
        return np.asarray(np.stack(sums, 1), float).reshape(-1, *terms.shape[1:])

    def variance(self, influences: Floats) -> float:
        squares = float(np.square(self.by_unit(influences)).sum())
        return squares * self.n_units / (self.n_units - 1)

    def surplus(self, influences: Floats) -> float:
        squares = np.bincount(self.rows.arm.astype(np.intp), influences**2, self.rows.n_arms)
        return float(self.support.surplus(np.asarray(squares[[0, self._arm]], float)))

    def estimate(self, value: float, influences: Floats, level: float) -> Estimate:
        """`influences` are already weighted."""
        require_share("level", level)
        se = (self.variance(influences) + self.surplus(influences)) ** 0.5
        return estimate(value, se, level, self.notes, self.dof)

    def mean_of(self, values: Floats, level: float) -> Estimate:
        mean = self.mean(values)
        return self.estimate(mean, self.weight * (values - mean), level)

    @property
    def can_compare(self) -> bool:
        """Whether each arm has two units."""
        rows = self._pair
        ids = np.arange(rows.n_rows) if rows.groups is None else rows.groups
        return all(len(own) and np.ptp(own) for own in (ids[rows.arm == arm] for arm in (0, 1)))

    @property
    def dof(self) -> float:
        return self._groups.dof if self._groups else math.inf

    @property
    def notes(self) -> tuple[str, ...]:
        of_groups = self._groups.notes() if self._groups else ()
        return (*self._cautions, *self.support.notes(), *of_groups)

    @cached_property
    def support(self) -> Support:
        y = self._pair.outcome.astype(np.float64)
        reach = np.abs(y - y.mean()).max() / spread if (spread := y.std()) else 0.0
        return Support.of([self._pair], float(reach))

    @cached_property
    def _pair(self) -> Rows:
        return replace(self.rows, groups=self.units).pair(self._arm)[1]

    @cached_property
    def _groups(self) -> GroupErrors | None:
        if (units := self._pair.groups) is None:
            return None
        return GroupErrors(
            np.column_stack([np.bincount(units, own) for own in self._pair.arm_weights()])
        )
