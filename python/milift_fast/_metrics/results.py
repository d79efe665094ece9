"""Results with intervals, from rows or from a stream alike."""

from typing import Any

import numpy as np

from .. import _core, _inputs
from .._results import Curve, Estimate, Evaluation, Floats, QuantileTable
from .._stats import Errors, Support
from .grouped import Blocks, evaluated_by_group
from .source import Source, Streamed, for_core, has, measured

_MAX_POINTS = 10_000_000
_MAX_QUANTILES = 10_000
_MAX_GROUPED_QUANTILES = 50
_GROUPED_POINTS = 257  # between which a grouped band's width is interpolated
_BLOCKS_PER_SLICE = 25
_MIN_SLICE_RESPONDERS = 10
_GAIN = 2  # the core's figures are AUUC, the average effect and the gain over random


def evaluation_of(source: Source, level: float) -> tuple[Evaluation, Support]:
    _inputs.require_share("level", level)
    groups = None
    grouped = [None] * 3
    if has(source, "groups"):
        figures, support, groups, sums = evaluated_by_group(source)
        grouped = groups.variance(sums)
    else:
        figures, support = measured(_core.evaluate(for_core(source)), source)
    errors = Errors.of(support, groups)
    auuc, ate, gain = (
        errors.estimate_of_sums(value, np.array(by_arm), level, grouped=variance)
        for (value, by_arm), variance in zip(figures, grouped, strict=True)
    )
    n_groups = groups.n_groups if groups else 0
    result = Evaluation(auuc, ate, gain, errors.notes, _n_rows=support.n_rows, _n_groups=n_groups)
    return result, support


def difference_of(first: Source, second: Source, level: float) -> Estimate:
    """Returns the paired difference in AUUC of two scores of the same rows."""
    _inputs.require_share("level", level)
    if isinstance(first, Streamed) and isinstance(second, Streamed):
        (value, by_arm), support = _streamed_difference(first, second)
    else:
        assert isinstance(first, tuple)
        assert isinstance(second, tuple)
        answer = _core.compare(first[0], second[0], first[1].net())
        (value, by_arm), support = measured(answer, first)
    groups = grouped = None
    if has(first, "groups"):
        of_first, of_second = evaluated_by_group(first), evaluated_by_group(second)
        groups = of_first.groups
        grouped = groups.variance(of_first.sums[_GAIN] - of_second.sums[_GAIN])
    errors = Errors.of(support, groups)
    return errors.estimate_of_sums(value, np.array(by_arm), level, grouped=grouped)


def curve_of(source: Source, joint: str | None, n_points: int | None, level: float) -> Curve:
    """Returns the curve that ranks each arm alone, or the `joint` one: "uplift" or "qini"."""
    _inputs.require_share("level", level)
    fractions = None
    if n_points is not None:
        n_steps = _inputs.whole_number("n_points", n_points, 2, _MAX_POINTS) - 1
        fractions = np.arange(n_steps + 1) / n_steps
    answer = _core.curve(for_core(source), joint, fractions)
    (fraction, value, by_arm), support = measured(answer, source)
    groups = grouped = None
    if has(source, "groups"):
        blocks = Blocks(source, sum(support.rows), _GROUPED_POINTS)
        knots = fraction if len(fraction) <= _GROUPED_POINTS else np.linspace(0, 1, _GROUPED_POINTS)
        sums = blocks.on_joint_curve(knots, joint) if joint else blocks.on_separate_curve(knots)
        groups = blocks.groups
        grouped = np.interp(fraction, knots, groups.variance(sums))
    errors = Errors.of(support, groups)
    low, high = errors.band(value, errors.se(by_arm.reshape(-1, 2), grouped=grouped), level)
    return Curve(fraction, value, low, high, level, errors.notes, kind=joint or "uplift")


def quantile_table_of(source: Source, n_quantiles: int, level: float) -> QuantileTable:
    _inputs.require_share("level", level)
    most = _MAX_GROUPED_QUANTILES if has(source, "groups") else _MAX_QUANTILES
    n_quantiles = _inputs.whole_number("n_quantiles", n_quantiles, 1, most)
    slices, support = measured(_core.quantiles(for_core(source), n_quantiles), source)
    n_treated, n_control, treated, control, uplift, *by_arm = np.array(slices).T.copy()
    groups = grouped = None
    if has(source, "groups"):
        n_blocks = max(_BLOCKS_PER_SLICE * n_quantiles, _GROUPED_POINTS)
        blocks = Blocks(source, sum(support.rows), n_blocks)
        sums = np.diff(blocks.on_separate_curve(np.linspace(0, 1, n_quantiles + 1)), axis=0)
        groups = blocks.groups
        grouped = groups.variance(n_quantiles * sums)
    errors = Errors.of(support, groups)
    se = errors.se(np.transpose(by_arm), grouped=grouped)
    low, high = errors.band(uplift, se, level)
    notes = errors.notes + _thin_slice_notes(support, {"treated": treated, "control": control})
    return QuantileTable(
        n_treated, n_control, treated, control, uplift, se, low, high, level, notes
    )


def _streamed_difference(first: Streamed, second: Streamed) -> tuple[Any, Support]:
    """Returns what `_core.compare` does. A second pass looks up each row's two influences."""
    first_figures, support = measured(_core.evaluate(first.stream), first)
    second_figures, _ = measured(_core.evaluate(second.stream), second)
    on_first, on_second = _core.Influences(first.stream), _core.Influences(second.stream)
    by_arm = np.zeros(2)
    for (first_scores, rows), (second_scores, _) in zip(first.batches, second.batches, strict=True):
        net = rows.net()
        influences = on_first.of(first_scores, net) - on_second.of(second_scores, net)
        by_arm += np.bincount(rows.arm != 0, influences**2, 2)
    return (first_figures[_GAIN][0] - second_figures[_GAIN][0], by_arm), support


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
