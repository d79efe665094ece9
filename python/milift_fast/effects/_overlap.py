"""How alike the arms are, before and after weighting by the propensity."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._crossfit import share_without_overlap
from .._data import Encoder, Rows, Table
from .._results import Floats, Result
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
    """Of two arms, with each row's propensity."""
    chance, weighted = np.asarray(rows.propensity), rows.arm_weights()
    plain = rows.weights() * (rows.arm == np.arange(2)[:, None])
    control, treated = (
        np.histogram(chance, _N_BINS, (0, 1), weights=w / w.sum())[0] for w in plain
    )
    n_control, n_treated = weighted.sum(1) ** 2 / np.square(weighted).sum(1)
    share = share_without_overlap(rows, np.column_stack([1 - chance, chance]))
    names, x = [], np.empty((rows.n_rows, 0))
    if table:
        with warnings.catch_warnings(action="ignore"):  # of rare labels, which the checks name
            encoder = Encoder.learn(table, linear=True)
            names, x = encoder.input_names, encoder.encode(table)
    spread = x.std(0)
    before, after = (
        np.diff(own / own.sum(1, keepdims=True) @ x, axis=0)[0] / np.where(spread, spread, 1)
        for own in (plain, weighted)
    )
    order = np.argsort(-np.maximum(abs(before), abs(after)), kind="stable")
    summary = (
        f"propensities run from {chance.min():.2g} to {chance.max():.2g}, and {share:.1%} of rows "
        f"have next to no chance of one arm. Once weighted, the arms count as {n_treated:,.0f} "
        f"treated and {n_control:,.0f} control rows"
    )
    figures = map(float, (chance.min(), chance.max(), share, n_treated, n_control))
    features = tuple(names[at] for at in order)
    return Overlap(*figures, treated, control, features, before[order], after[order], (summary,))  # type: ignore[call-arg,arg-type]
