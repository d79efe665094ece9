"""Divides rows into segments, by labels or by the quantiles of a number, and measures each."""

import itertools
from typing import Any

import numpy as np

from .. import _inputs, _values
from .._data import equal_count_edges, listed
from .._inputs import Array
from .._results import Estimate, Floats
from ._sample import Sample
from ._table import EffectTable, shown, table_of

MOST_SEGMENTS = 200
_MOST_NUMBERS = 20
_N_RANGES = 5


def effects_by_segment(
    sample: Sample, title: str, codes: Array, names: list[Any], against: Any, level: float
) -> EffectTable:
    """Returns each segment's average effect, less that of `against` if it is given."""
    places = {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}
    segments = {name: sample.take(rows) for name, rows in places.items() if len(rows)}
    lacking = [name for name, segment in segments.items() if not segment.can_compare]
    segments = {name: segment for name, segment in segments.items() if name not in lacking}
    remedy = "two rows or groups of each arm; use larger segments"
    if against is not None and against not in segments:
        raise ValueError(f"against is {against!r}, no segment with {remedy}")
    if not segments:
        raise ValueError(f"no segment holds {remedy}")

    notes = list(sample.notes)
    if lacking:
        left_out = listed([shown(name) for name in lacking])
        notes.append(f"left out {left_out}, without two rows or groups of each arm")
    if thin := [shown(name) for name, segment in segments.items() if segment.notes]:
        notes.append(
            f"too few responders or groups in {listed(thin)} for an interval to be trusted"
        )

    def difference(name: Any) -> Estimate:
        """Segments that share groups are correlated, so their influences are summed together."""
        influences, corrected = np.zeros((2, len(codes)))
        for sign, side in ((1, name), (-1, against)):
            signed = sign * segments[side].influences
            influences[places[side]] = signed
            corrected[places[side]] = signed * segments[side].row_errors.leverage_factors
        value = segments[name].effect - segments[against].effect
        return sample.row_errors.estimate(value, influences, level, corrected)

    if against is None:
        estimates = {name: segment.ate(level) for name, segment in segments.items()}
    else:
        title = f"{title}, less {shown(against)}"
        estimates = {name: difference(name) for name in segments if name != against}
    n_rows = np.array([len(places[name]) for name in estimates])
    return table_of(title, estimates, n_rows=n_rows, level=level, notes=tuple(notes))


def segments_of(
    labels: Any, n_rows: int, most_numbers: int = _MOST_NUMBERS
) -> tuple[Array, list[Any]]:
    """Returns each row's segment, and their labels in order. Many numbers become five ranges."""
    import pandas as pd

    column = _inputs.to_numpy("labels", labels)
    if column.ndim != 1:
        raise ValueError(f"labels has shape {column.shape}; pass one label per row")
    _values.require_rows("labels", column, n_rows)
    series = labels if isinstance(labels, pd.Series) else pd.Series(column)
    codes, distinct = series.factorize(sort=True)
    names = distinct.tolist()
    if series.dtype.kind == "f" and all(name.is_integer() for name in names):
        names = list(map(int, names))  # a file's whole numbers are read as floats
    if len(names) > most_numbers and series.dtype.kind in "iufM":
        edges = equal_count_edges(codes[codes >= 0], np.ones((codes >= 0).sum()), _N_RANGES)
        ranges = edges.searchsorted(np.arange(len(names)))
        ends = [distinct[ranges == number][[0, -1]] for number in range(len(edges) + 1)]
        codes, names = np.append(ranges, -1)[codes], _range_names(ends, series.dtype.kind)
    if len(names) > MOST_SEGMENTS:
        raise ValueError(
            f"labels has {len(names):,} values, and at most {MOST_SEGMENTS} can be segments; "
            "merge the rare ones"
        )
    return (codes % (len(names) + 1), [*names, None]) if (codes < 0).any() else (codes, names)


def _range_names(ends: list[Any], kind: str) -> list[str]:
    """Returns names with as many digits as tell every end from the next range's start."""
    forms = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", ""] if kind == "M" else [",.6g", ",.12g", ","]
    for form in forms:
        texts = [(f"{low:{form}}", f"{high:{form}}") for low, high in ends]
        if all(a[1] != b[0] and "e+" not in b[1] for a, b in itertools.pairwise(texts)):
            break
    return [" to ".join(dict.fromkeys(pair)) for pair in texts]


def quantiles_of(scores: Floats, weight: Floats, fold: Array | None, n_quantiles: int) -> Array:
    """Returns each row's slice within its fold, from 0 for the highest scores."""
    slices = np.empty(len(scores), int)
    fold = np.zeros(len(scores)) if fold is None else fold
    for number in np.unique(fold):
        in_fold = fold == number
        keys = -scores[in_fold]
        slices[in_fold] = equal_count_edges(keys, weight[in_fold], n_quantiles).searchsorted(keys)
    return slices
