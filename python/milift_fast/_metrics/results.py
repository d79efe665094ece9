"""Results with intervals, from rows or from a stream alike."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _inputs
from .._results import Curve, Estimate, Evaluation, Floats, QuantileTable
from .._stats import GroupErrors, Support, band, estimate
from .grouped import Blocks, evaluated_by_group
from .source import Source, Streamed, for_core, has, measured

_MAX_POINTS = 10_000_000
_MAX_QUANTILES = 10_000
_MAX_GROUPED_QUANTILES = 50
_GROUPED_POINTS = 257  # between which a grouped band's width is interpolated
_BLOCKS_PER_SLICE = 25
_MIN_SLICE_RESPONDERS = 10


class _Errors(NamedTuple):
    se: Any
    dof: float
    notes: tuple[str, ...]


def evaluation_of(source: Source, level: float) -> tuple[Evaluation, Support]:
    _inputs.require_share("level", level)
    groups = by_group = None
    if has(source, "groups"):
        figures, support, groups, parts = evaluated_by_group(source)
        by_group = groups.variance(parts)
    else:
        figures, support = measured(_core.evaluate(for_core(source)), source)
    values, variances = zip(*figures, strict=True)
    se, dof, notes = _errors(np.array(variances), support, groups, by_group)
    auuc, ate, gain = (estimate(*pair, level, notes, dof) for pair in zip(values, se, strict=True))
    return Evaluation(auuc, ate, gain, notes, _n_rows=support.n_rows), support


def difference_of(first: Source, second: Source, level: float) -> Estimate:
    """Of two scores of the same rows."""
    _inputs.require_share("level", level)
    if isinstance(first, Streamed) and isinstance(second, Streamed):
        (value, variances), support = _streamed_difference(first, second)
    else:
        assert isinstance(first, tuple)
        assert isinstance(second, tuple)
        answer = _core.compare(first[0], second[0], first[1].net())
        (value, variances), support = measured(answer, first)
    groups = by_group = None
    if has(first, "groups"):
        (*_, groups, parts), (*_, others) = evaluated_by_group(first), evaluated_by_group(second)
        by_group = groups.variance(parts[2] - others[2])
    se, dof, notes = _errors(np.array(variances), support, groups, by_group)
    return estimate(value, se, level, notes, dof)


def curve_of(source: Source, joint: str | None, n_points: int | None, level: float) -> Curve:
    _inputs.require_share("level", level)
    fractions = None
    if n_points is not None:
        n_steps = _inputs.whole_number("n_points", n_points, 2, _MAX_POINTS) - 1
        fractions = np.arange(n_steps + 1) / n_steps
    answer = _core.curve(for_core(source), joint, fractions)
    (fraction, value, variances), support = measured(answer, source)
    groups = by_group = None
    if has(source, "groups"):
        blocks = Blocks(source, sum(support.rows), _GROUPED_POINTS)
        at = fraction if len(fraction) <= _GROUPED_POINTS else np.linspace(0, 1, _GROUPED_POINTS)
        parts = blocks.on_joint_curve(at, joint) if joint else blocks.on_separate_curve(at)
        groups, by_group = blocks.errors, np.interp(fraction, at, blocks.errors.variance(parts))
    se, dof, notes = _errors(variances.reshape(-1, 2), support, groups, by_group)
    kind = "qini" if joint == "qini" else "uplift"
    return Curve(fraction, value, *band(value, se, level, dof), level, notes, kind)


def quantile_table_of(source: Source, n_quantiles: int, level: float) -> QuantileTable:
    _inputs.require_share("level", level)
    most = _MAX_GROUPED_QUANTILES if has(source, "groups") else _MAX_QUANTILES
    n_quantiles = _inputs.whole_number("n_quantiles", n_quantiles, 1, most)
    rows, support = measured(_core.quantiles(for_core(source), n_quantiles), source)
    n_treated, n_control, treated, control, uplift, *variances = np.array(rows).T.copy()
    groups = by_group = None
    if has(source, "groups"):
        n_blocks = max(_BLOCKS_PER_SLICE * n_quantiles, _GROUPED_POINTS)
        blocks = Blocks(source, sum(support.rows), n_blocks)
        parts = np.diff(blocks.on_separate_curve(np.linspace(0, 1, n_quantiles + 1)), axis=0)
        groups, by_group = blocks.errors, blocks.errors.variance(n_quantiles * parts)
    se, dof, notes = _errors(np.transpose(variances), support, groups, by_group)
    notes += _thin_slice_notes(support, {"treated": treated, "control": control})
    low, high = band(uplift, se, level, dof)
    return QuantileTable(
        n_treated, n_control, treated, control, uplift, se, low, high, level, notes
    )


def _errors(by_arm: Floats, support: Support, groups: GroupErrors | None, by_group: Any) -> _Errors:
    """`by_arm` holds the variances that independent rows would give."""
    variance = by_arm[..., 0] + by_arm[..., 1] if groups is None else by_group
    se, notes = np.sqrt(variance + support.surplus(by_arm)), support.notes()
    return (
        _Errors(se, groups.dof, notes + groups.notes()) if groups else _Errors(se, math.inf, notes)
    )


def _streamed_difference(first: Streamed, second: Streamed) -> tuple[Any, Support]:
    """A second pass looks up each row's influence on both AUUCs."""
    (its_figures, support), (figures, _) = (
        measured(_core.evaluate(source.stream), source) for source in (first, second)
    )
    its_lookup, lookup = _core.Influences(first.stream), _core.Influences(second.stream)
    variances = np.zeros(2)
    for (its_scores, rows), (scores, _) in zip(first.batches, second.batches, strict=True):
        influences = its_lookup.of(its_scores, rows.net()) - lookup.of(scores, rows.net())
        variances += np.bincount(rows.arm != 0, influences**2, 2)
    return (its_figures[2][0] - figures[2][0], variances), support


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
