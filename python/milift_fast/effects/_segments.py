"""Divides rows into segments, by labels or by the quantiles of a number."""

import itertools
from typing import Any

import numpy as np

from .. import _inputs, _values
from .._data import equal_count_edges
from .._inputs import Array
from .._results import Floats

MOST_SEGMENTS = 200
_MOST_NUMBERS = 20
_N_RANGES = 5


def segments_of(
    labels: Any, n_rows: int, most_numbers: int = _MOST_NUMBERS
) -> tuple[Array, list[Any]]:
    """Each row's segment, and their labels in order. Many numbers become five ranges."""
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
        ends = [distinct[ranges == at][[0, -1]] for at in range(len(edges) + 1)]
        codes, names = np.append(ranges, -1)[codes], _range_names(ends, series.dtype.kind)
    if len(names) > MOST_SEGMENTS:
        raise ValueError(
            f"labels has {len(names):,} values, and at most {MOST_SEGMENTS} can be segments; "
            "merge the rare ones"
        )
    return (codes % (len(names) + 1), [*names, None]) if (codes < 0).any() else (codes, names)


def _range_names(ends: list[Any], kind: str) -> list[str]:
    """With as many digits as tell every end from the next range's start."""
    forms = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", ""] if kind == "M" else [",.6g", ",.12g", ","]
    for form in forms:
        texts = [(f"{low:{form}}", f"{high:{form}}") for low, high in ends]
        if all(a[1] != b[0] and "e+" not in b[1] for a, b in itertools.pairwise(texts)):
            break
    return [" to ".join(dict.fromkeys(pair)) for pair in texts]


def quantiles_of(scores: Floats, weight: Floats, fold: Array | None, n_quantiles: int) -> Array:
    """From 0 for the highest scores, within each fold."""
    found, fold = np.empty(len(scores), int), np.zeros(len(scores)) if fold is None else fold
    for at in (fold == number for number in np.unique(fold)):
        found[at] = equal_count_edges(-scores[at], weight[at], n_quantiles).searchsorted(
            -scores[at]
        )
    return found
