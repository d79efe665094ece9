"""Divides rows into segments, by labels or by the quantiles of a number, and measures each."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _inputs, _values
from .._data import MIN_ROWS_TO_SHOW, Rows, equal_count_edges, listed
from .._inputs import Array
from .._results import Estimate, Floats
from .._stats import cut_between
from ._sample import Sample
from ._table import EffectTable, shown, table_of

if TYPE_CHECKING:
    import pandas as pd

MOST_SEGMENTS = 200
_MOST_NUMBERS = 20
_N_RANGES = 5
_SLACK = 0.02  # the share of the rows by which a cut may move, to be rounder
_OTHER = "(other)"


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
    labels: Any, n_rows: int, most_numbers: int = _MOST_NUMBERS, rows: Rows | None = None
) -> tuple[Array, list[Any]]:
    """Returns each row's segment, and their labels in order.

    Many numbers become five ranges with round bounds, and rare labels become "(other)". Give the
    experiment's `rows` if one may stand for many customers.
    """
    import pandas as pd

    column = _inputs.to_numpy("labels", labels)
    if column.ndim != 1:
        raise ValueError(f"labels has shape {column.shape}; pass one label per row")
    _values.require_rows("labels", column, n_rows)
    series = labels if isinstance(labels, pd.Series) else pd.Series(column)
    codes, distinct = series.factorize(sort=True)
    copies = rows.weights() if rows and rows.frequency_weights else np.ones(n_rows)
    counts: Array = np.bincount(codes + 1, copies)[1:]
    if len(distinct) > most_numbers and series.dtype.kind in "iufMm":
        range_of, names = _ranges_of(distinct, counts)
        ranges = range_of(distinct)
        codes = np.append(ranges, -1)[codes]
        counts = np.bincount(ranges, counts)
    else:
        names = distinct.tolist()
        if series.dtype.kind == "f" and all(name.is_integer() for name in names):
            names = list(map(int, names))  # a file's whole numbers are read as floats
    is_named = (counts >= MIN_ROWS_TO_SHOW) & np.array([name != _OTHER for name in names], bool)
    if not is_named.all():
        names = [*itertools.compress(names, is_named), _OTHER]
        codes = np.append(np.where(is_named, is_named.cumsum() - 1, len(names) - 1), -1)[codes]
    if len(names) > MOST_SEGMENTS:
        raise ValueError(
            f"labels has {len(names):,} values, and at most {MOST_SEGMENTS} can be segments; "
            "merge the rare ones"
        )
    return (codes % (len(names) + 1), [*names, None]) if (codes < 0).any() else (codes, names)


def segmenter(sample: Array) -> tuple[Callable[[Array], Array], list[Any]]:
    """Returns what gives any rows the segments that this sample of them calls for, and the labels.

    The last two are for rare and for missing values, and may stay empty.
    """
    import pandas as pd

    codes, distinct = pd.Series(sample).factorize(sort=True)
    if len(distinct) > _MOST_NUMBERS and sample.dtype.kind in "iufMm":
        code_of, names = _ranges_of(distinct, np.bincount(codes + 1)[1:].astype(float))
    else:
        names = [name for name in segments_of(sample, len(sample))[1] if name not in (_OTHER, None)]
        known = pd.Index(names)

        def code_of(values: "pd.Index") -> Array:
            return np.asarray(known.get_indexer(values) % (len(known) + 1))

    def segments(values: Array) -> Array:
        codes, distinct = pd.Series(values).factorize()
        return np.asarray(np.append(code_of(distinct), len(names) + 1)[codes], np.intp)

    return segments, [*names, _OTHER, None]


def _ranges_of(
    distinct: "pd.Index", counts: Floats
) -> tuple[Callable[["pd.Index"], Array], list[Any]]:
    """Returns what gives the range of any such values, and the ranges' names."""
    if distinct.dtype.kind == "M":

        def seconds(dates: "pd.Index") -> Floats:
            since_epoch = dates.tz_localize(None).to_numpy() - np.datetime64(0, "s")
            return np.asarray(since_epoch / np.timedelta64(1, "s"))

        cuts = _round_cuts(seconds(distinct), counts, "dates")
        dates = (str(np.datetime64(round(cut), "s")) for cut in cuts)
        texts = [date.replace("T", " ").removesuffix(" 00:00:00") for date in dates]
        names = _range_names(texts, "before", "from")
        return lambda values: cuts.searchsorted(seconds(values), "right"), names
    is_duration = distinct.dtype.kind == "m"

    def amounts(values: "pd.Index") -> Floats:
        return np.asarray(values / np.timedelta64(1, "D") if is_duration else values, np.float64)

    is_single = distinct.dtype == np.float32
    cuts = _round_cuts(amounts(distinct), counts, "numbers", is_single=is_single)
    texts = [f"{cut:z,.15g}{' days' if is_duration else ''}" for cut in cuts]
    return lambda values: cuts.searchsorted(amounts(values)), _range_names(texts, "up to", "over")


def _round_cuts(values: Floats, counts: Floats, kind: str, is_single: bool = False) -> Floats:
    """Returns the roundest cuts near those that would make ranges of equal size."""
    reached = counts.cumsum()
    n_ranges = int(np.clip(reached[-1] // (2 * MIN_ROWS_TO_SHOW), 2, _N_RANGES))
    slack = _SLACK * reached[-1]
    cuts = []
    for first_above in values.searchsorted(equal_count_edges(values, counts, n_ranges), "right"):
        below = reached[first_above - 1]
        low, high = values[
            reached.searchsorted([below - slack, below + slack]).clip(max=len(values) - 1)
        ]
        cuts.append(cut_between(float(low), float(high), kind, is_single))
    return np.unique(cuts)


def _range_names(cuts: list[str], below: str, above: str) -> list[str]:
    between = (f"{above} {low}, {below} {high}" for low, high in itertools.pairwise(cuts))
    return [f"{below} {cuts[0]}", *between, f"{above} {cuts[-1]}"]


def quantiles_of(scores: Floats, weight: Floats, fold: Array | None, n_quantiles: int) -> Array:
    """Returns each row's slice within its fold, from 0 for the highest scores."""
    slices = np.empty(len(scores), int)
    fold = np.zeros(len(scores)) if fold is None else fold
    for number in np.unique(fold):
        in_fold = fold == number
        keys = -scores[in_fold]
        slices[in_fold] = equal_count_edges(keys, weight[in_fold], n_quantiles).searchsorted(keys)
    return slices
