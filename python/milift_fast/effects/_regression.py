"""Weighted least squares, with errors that allow for unequal variances and for groups."""

from typing import Any, Literal

import numpy as np

from .. import _values
from .._data import Labels, Table
from .._results import Floats
from ._sample import Sample
from ._table import shown

_MOST_TERMS = 200

# "HC3" is the sandwich package's. It equals "jackknife" unless weights vary within groups.
Errors = Literal["HC1", "HC3", "jackknife"]


def regression(
    x: Floats, y: Floats, weight: Floats, sample: Sample, errors: Errors
) -> tuple[Floats, Floats]:
    """The coefficients and their standard errors."""
    scale = np.sqrt(np.square(x).mean(0))
    x = x / np.where(scale, scale, 1)
    (n_rows, n_columns), weighted = x.shape, x * weight[:, None]
    gram = weighted.T @ x
    if n_rows <= n_columns or np.linalg.matrix_rank(gram, hermitian=True) < n_columns:
        raise ValueError(
            "the columns are constant, repeat each other or outnumber the rows; leave some out"
        )
    bread = np.linalg.inv(gram)
    coefficients = bread @ (weighted.T @ y)
    terms = weighted * (y - x @ coefficients)[:, None]
    if errors == "HC1":
        factor = sample.n_units / (sample.n_units - 1) * (n_rows - 1) / (n_rows - n_columns)
        changes = sample.by_unit(terms) @ bread * factor**0.5
    elif sample.units is None:
        leverage = np.einsum("ij,ij->i", weighted @ bread, x)
        changes = terms @ bread / (1 - leverage).clip(1e-12)[:, None]
    else:
        changes = _changes_by_group(x, weight, terms, gram, sample, errors)
    return coefficients / scale, np.sqrt(np.square(changes).sum(0)) / scale


def _changes_by_group(
    x: Floats, weight: Floats, terms: Floats, gram: Floats, sample: Sample, errors: Errors
) -> Floats:
    def products(factor: Floats | float) -> Floats:  # (groups, p, p)
        return np.stack([sample.by_unit(x * (column * factor)[:, None]) for column in x.T], 1)

    # A pseudo-inverse, since a column may be 0 outside one group.
    without = np.linalg.pinv(gram - products(weight), hermitian=True)
    if errors == "jackknife":
        return np.asarray(np.matvec(without, sample.by_unit(terms)))
    added = np.matvec(products(1.0) @ without, sample.by_unit(terms * weight[:, None]))
    return np.asarray((sample.by_unit(terms) + added) @ np.linalg.inv(gram))


def terms_of(columns: Any, n_rows: int) -> dict[str, Floats]:
    """An intercept, each number, and a flag for each label but a column's first."""
    if isinstance(columns, dict) or np.ndim(columns) == 1:
        import pandas as pd

        columns = pd.DataFrame(
            columns if isinstance(columns, dict | pd.Series) else {"x0": columns}
        )
    table, terms = Table(columns), {"(intercept)": np.ones(n_rows)}
    for name in table.names:
        column = table.column(name)
        if not isinstance(column, Labels):
            terms[name] = _values.numbers(f"column {name!r}", column.values, n_rows)
            continue
        if len(terms) + len(column.labels) > _MOST_TERMS:
            raise ValueError(
                f"column {name!r} takes the terms past {_MOST_TERMS}; merge its labels"
            )
        _values.require_rows("columns", column.codes, n_rows)
        for code in sorted(
            set(column.codes.tolist()), key=lambda code: (code < 0, column.labels[code])
        )[1:]:
            terms[f"{name} = {shown(column.labels[code] if code >= 0 else None)}"] = 1.0 * (
                column.codes == code
            )
    return terms
