"""The average dose-response curve and its slope, by least squares within strata."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import Rows
from .._inputs import Array
from .._results import Estimate, Floats, Result, aligned, interval_title
from .._stats import LEVEL, estimate, variance


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DoseResponse(Result):
    """The average effect of each level or band of a dose, against the control's, by rising dose.

    Attributes:
        title: The dose's column.
        dose: Each band's mean, between its `lowest` and `highest`.
        outcome: The mean outcome if everyone got that dose.
        slope: The change in the outcome for one more unit, along the best straight line.
    """

    __module__ = "milift_fast.effects"

    title: str
    dose: Floats
    lowest: Floats
    highest: Floats
    n_rows: Array
    outcome: Floats
    value: Floats
    se: Floats
    low: Floats
    high: Floats
    p_value: Floats
    slope: Estimate
    level: float = LEVEL
    notes: tuple[str, ...] = ()

    @property
    def effects(self) -> dict[Any, Estimate]:
        """By dose, without the control's."""
        columns = self.value, self.se, self.low, self.high, self.p_value
        lines = zip(self.dose.tolist(), np.column_stack(columns).tolist(), strict=True)
        return {dose: Estimate(*line[:5]) for dose, line in lines if line[1]}

    def table_cells(self) -> list[list[str]]:
        cells = [[self.title, "rows", "outcome", "effect", interval_title(self.level)]]
        for row, ends in enumerate(zip(self.lowest, self.highest, strict=True)):
            figures = [each[row] for each in (self.outcome, self.value, self.low, self.high)]
            outcome, value, low, high = aligned(figures, float(self.se.max()))
            band = " to ".join(dict.fromkeys(f"{end:.4g}" for end in ends))
            effect = [value, f"{low} to {high}"] if self.se[row] else ["control", ""]
            cells.append([band, f"{self.n_rows[row]:,}", outcome, *effect])
        return cells


def dose_response(title: str, rows: Rows, doses: Floats, strata: Array) -> DoseResponse:
    """`rows` have bands as their arms, and `strata` numbers each one's stratum from 0."""
    arm = rows.arm.astype(np.intp)
    weight = rows.weights()
    flags = 1.0 * (arm[:, None] == np.arange(1, rows.n_arms))
    effects = [estimate(0, 0, LEVEL), *_within(rows, flags, strata)]
    (slope,) = _within(rows, doses[:, None], strata)
    values = np.array([effect.value for effect in effects])
    means = np.bincount(arm, weight * doses) / np.bincount(arm, weight)
    order = means.argsort()
    lowest, highest = np.array([(doses[arm == n].min(), doses[arm == n].max()) for n in order]).T
    return DoseResponse(
        title=title,
        dose=means[order].clip(lowest, highest),
        lowest=lowest,
        highest=highest,
        n_rows=np.bincount(arm)[order],
        outcome=np.average(rows.outcome - values[arm], weights=weight) + values[order],
        value=values[order],
        se=np.array([effects[number].se for number in order]),
        low=np.array([effects[number].low for number in order]),
        high=np.array([effects[number].high for number in order]),
        p_value=np.array([effects[number].p_value for number in order]),
        slope=slope,
    )


def _within(rows: Rows, x: Floats, strata: Array) -> list[Estimate]:
    weight = rows.weights()
    totals = np.bincount(strata, weight).clip(1e-300)

    def centred(column: Floats) -> Floats:
        return np.asarray(column - (np.bincount(strata, weight * column) / totals)[strata])

    x = np.column_stack([centred(column) for column in x.T])
    y = centred(rows.net().outcome.astype(np.float64))
    gram = np.einsum("i,ij,ik->jk", weight, x, x)
    n_free = rows.n_rows - len(totals) - x.shape[1]
    if n_free < 1 or np.linalg.matrix_rank(gram) < len(gram):
        raise ValueError(
            "some doses never share a stratum with the others, so they cannot be compared; name "
            "only the columns within which the dose was drawn"
        )
    terms = np.einsum("i,ij,jk->ki", weight, x, np.linalg.inv(gram))
    slopes = np.einsum("ki,i->k", terms, y)
    residual = y - np.einsum("ik,k->i", x, slopes)
    dof, factor = math.inf, rows.n_rows / n_free
    if rows.groups is not None:
        dof, factor = len(np.unique(rows.groups)) - 1, 1
    errors = ((factor * variance(line * residual, rows.groups, weight)) ** 0.5 for line in terms)
    return [estimate(value, se, LEVEL, dof=dof) for value, se in zip(slopes, errors, strict=True)]
