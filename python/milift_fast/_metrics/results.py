"""Results with intervals, from rows or from a stream alike."""

import numpy as np

from .. import _core, _inputs
from .._data import Rows
from .._inference import Support, band, estimate
from .._inputs import Array
from .._results import Curve, Estimate, Evaluation, Floats, QuantileTable
from .source import Source, measured

_MAX_POINTS = 10_000_000
_MAX_QUANTILES = 10_000
_MIN_SLICE_RESPONDERS = 10


def evaluation_of(source: Source, level: float) -> Evaluation:
    _inputs.require_share("level", level)
    pairs, support = measured(_core.evaluate(source))
    notes = support.notes()
    auuc, ate, over_random = (estimate(value, se, level, notes) for value, se in pairs)
    return Evaluation(auuc, ate, over_random, notes)


def difference_of(first: Array, second: Array, rows: Rows, level: float) -> Estimate:
    _inputs.require_share("level", level)
    (value, se), support = measured(_core.compare(first, second, rows))
    return estimate(value, se, level, support.notes())


def curve_of(source: Source, joint: str | None, n_points: int | None, level: float) -> Curve:
    _inputs.require_share("level", level)
    fractions = None
    if n_points is not None:
        n_steps = _inputs.whole_number("n_points", n_points, 2, _MAX_POINTS) - 1
        fractions = np.arange(n_steps + 1) / n_steps
    (fraction, value, se), support = measured(_core.curve(source, joint, fractions))
    kind = "qini" if joint == "qini" else "uplift"
    return Curve(fraction, value, *band(value, se, level), level, support.notes(), kind)


def quantile_table_of(source: Source, n_quantiles: int, level: float) -> QuantileTable:
    _inputs.require_share("level", level)
    n_quantiles = _inputs.whole_number("n_quantiles", n_quantiles, 1, _MAX_QUANTILES)
    rows, support = measured(_core.quantiles(source, n_quantiles))
    n_treated, n_control, treated, control, uplift, se = np.array(rows).T.copy()
    notes = support.notes() + _thin_slice_notes(support, {"treated": treated, "control": control})
    low, high = band(uplift, se, level)
    return QuantileTable(
        n_treated, n_control, treated, control, uplift, se, low, high, level, notes
    )


def _thin_slice_notes(support: Support, rates: dict[str, Floats]) -> tuple[str, ...]:
    n_slices = len(rates["treated"])
    is_thin = np.zeros(n_slices, bool)
    for arm, rate in rates.items():
        zeros, responders = support.effective(arm)
        count = (zeros + responders) * np.minimum(rate, 1 - rate) if support.binary else responders
        is_thin |= np.round(count / n_slices) < _MIN_SLICE_RESPONDERS
    if not is_thin.any():
        return ()
    thin = np.flatnonzero(is_thin) + 1
    which = f"slice {', '.join(map(str, thin[:10]))}{', ...' if len(thin) > 10 else ''}"
    return (
        f"too few rows in {'every slice' if is_thin.all() else which}: an arm there has under "
        f"{_MIN_SLICE_RESPONDERS} responders or non-responders, so the interval is unreliable; "
        "use fewer quantiles",
    )
