"""How alike the arms are, before and after weighting by the propensity."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._crossfit import share_without_overlap
from .._data import Encoder, Rows, Table
from .._inputs import silenced
from .._results import Floats, Result
from .._stats import effective_count
from ._table import shown

_N_BINS = 40
_SHOWN_FEATURES = 10


@dataclass(frozen=True, repr=False, eq=False)
class Overlap(Result):
    """Its table is the features' balance, worst first. Differences are in standard deviations.

    Attributes:
        lowest: With `highest`, the range of the propensities.
        share_without: Of rows whose chance of one arm is under 0.02, or a fifth of a rare arm's
            share.
        effective_treated: With `effective_control`, the unweighted rows that an arm is worth.
        treated: With `control`, the arm's share in each of 40 equal steps of the propensity.
        feature: Names, which are absent without `X`.
        before: Each feature's treated mean less its control mean; `after` is that once weighted.
    """

    __module__ = "milift_fast.effects"

    lowest: float
    highest: float
    share_without: float
    effective_treated: float
    effective_control: float
    treated: Floats
    control: Floats
    feature: tuple[str, ...]
    before: Floats
    after: Floats
    notes: tuple[str, ...] = ()

    def _columns(self) -> dict[str, Any]:
        return {"feature": self.feature, "before": self.before, "after": self.after}

    def table_cells(self) -> list[list[str]]:
        rows = zip(self.feature[:_SHOWN_FEATURES], self.before, self.after, strict=False)
        body = [[shown(name), f"{before:+z.2f}", f"{after:+z.2f}"] for name, before, after in rows]
        return [["difference between arms", "before weighting", "after"], *body]


def overlap_of(rows: Rows, table: Table | None) -> Overlap:
    """Returns the overlap of two arms, whose rows carry their propensities."""
    propensity = np.asarray(rows.propensity)
    plain = rows.weights() * (rows.arm == np.arange(2)[:, None])
    weighted = rows.arm_weights()
    control, treated = (
        np.histogram(propensity, _N_BINS, (0, 1), weights=arm / arm.sum())[0] for arm in plain
    )
    n_control, n_treated = effective_count(weighted.sum(1), np.square(weighted).sum(1))
    share = share_without_overlap(rows, np.column_stack([1 - propensity, propensity]))
    names: list[str] = []
    x = np.empty((rows.n_rows, 0))
    if table:
        with silenced():  # of rare labels, which the checks name
            encoder = Encoder.learn(table, linear=True)
            names = encoder.input_names
            x = encoder.encode(table)
    spread = x.std(0)

    def standardised_differences(weights: Floats) -> Floats:
        of_control, of_treated = weights / weights.sum(1, keepdims=True) @ x
        return np.asarray((of_treated - of_control) / np.where(spread, spread, 1))

    before, after = standardised_differences(plain), standardised_differences(weighted)
    order = np.argsort(-np.maximum(abs(before), abs(after)), kind="stable")
    lowest, highest = float(propensity.min()), float(propensity.max())
    summary = (
        f"propensities run from {lowest:.2g} to {highest:.2g}, and {share:.1%} of rows "
        f"have next to no chance of one arm. Once weighted, the arms count as {n_treated:,.0f} "
        f"treated and {n_control:,.0f} control rows"
    )
    return Overlap(
        lowest=lowest,
        highest=highest,
        share_without=float(share),
        effective_treated=float(n_treated),
        effective_control=float(n_control),
        treated=treated,
        control=control,
        feature=tuple(names[place] for place in order),
        before=before[order],
        after=after[order],
        notes=(summary,),
    )
