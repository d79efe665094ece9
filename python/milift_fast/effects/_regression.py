"""Effects that are coefficients of weighted least squares, with grf's sandwich errors."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .. import _inputs, _values
from .._data import Labels, Table, listed
from .._inputs import Array
from .._results import Estimate, Floats
from .._stats import estimate
from ._sample import Sample
from ._table import EffectTable, shown, table_of

_MOST_TERMS = 200
_COLLINEAR = 1e-7  # of a column's length that those before it leave unexplained, as in R's lm

# "HC3" is the sandwich package's. It equals "jackknife" unless weights vary within groups.
_Sandwich = Literal["HC1", "HC3", "jackknife"]


def overlap_effect(pair: Sample, level: float) -> Estimate:
    """Returns the effect weighted by `e (1 - e)`: the slope of one residual on the other."""
    treatment, outcome = _partialled_out(pair)
    terms = {"(intercept)": np.ones(len(treatment)), "treatment": treatment}
    groups = pair.rows.groups
    slopes, se = _regression(
        terms, outcome, pair.weight, groups, "HC3" if groups is None else "HC1"
    )
    return pair.row_errors.errors.estimate(slopes[1], se[1], level)


def projection_of(
    sample: Sample, terms: dict[str, Floats], on_overlap: bool, level: float
) -> EffectTable:
    """Returns the best linear projection of the CATE on these terms."""
    weight = sample.weight
    if on_overlap:
        control = sample.predictions.chances[:, 0]
        weight = weight * sample.propensity * control / (sample.propensity + control)
    values, se = _regression(terms, sample.scores, weight, sample.rows.groups, "jackknife")
    return _coefficients(list(terms), values, se, sample, level)


def calibration_of(pair: Sample, predicted: Floats, level: float) -> EffectTable:
    """Returns the coefficients of the predictions' mean and spread, with one-sided p-values."""
    if not np.ptp(predicted) or not (mean := pair.mean(predicted)):
        raise ValueError(
            "uplift is constant or has a mean of 0, so it has no calibration; use ate()"
        )
    treatment, outcome = _partialled_out(pair)
    terms = {"mean": treatment * mean, "differential": treatment * (predicted - mean)}
    values, se = _regression(terms, outcome, pair.weight, pair.rows.groups, "HC3")
    table = _coefficients(list(terms), values, se, pair, level)
    tail = table.p_value / 2
    return replace(table, p_value=np.where(table.value > 0, tail, 1 - tail))


def _partialled_out(pair: Sample) -> tuple[Floats, Floats]:
    """Returns the treatment and the outcome, each less what the features predict of it."""
    treatment = pair.rows.arm - pair.propensity
    return treatment, pair.residual + treatment * pair.predicted_effect


def _coefficients(
    names: list[str], values: Floats, se: Floats, sample: Sample, level: float
) -> EffectTable:
    _inputs.require_share("level", level)
    dof = sample.rows.n_rows - len(names)
    terms = zip(names, values, se, strict=True)
    estimates = {name: estimate(value, error, level, dof=dof) for name, value, error in terms}
    return table_of("term", estimates, level=level, notes=sample.notes)


def _regression(
    columns: dict[str, Floats], y: Floats, weight: Floats, groups: Array | None, sandwich: _Sandwich
) -> tuple[Floats, Floats]:
    """Returns the coefficients and their standard errors."""
    x = np.column_stack(list(columns.values()))
    weight = weight / weight.mean()
    # In an orthonormal basis, no column's unit or level costs digits.
    basis = np.linalg.inv(_triangular_factor(x * np.sqrt(weight)[:, None], list(columns)))
    x = x @ basis
    weighted = x * weight[:, None]
    gram = weighted.T @ x
    bread = np.linalg.inv(gram)
    coefficients = bread @ (weighted.T @ y)
    terms = weighted * (y - x @ coefficients)[:, None]
    if groups is None:
        leverage = np.einsum("ij,ij->i", weighted @ bread, x)
        changes = terms @ bread / (1 - leverage).clip(1e-12)[:, None]
    else:
        changes = _changes_by_group(x, weight, terms, gram, groups, sandwich)
    return basis @ coefficients, np.linalg.norm(changes @ basis.T, axis=0)


def _triangular_factor(x: Floats, names: list[str]) -> Floats:
    """Returns the R of a QR decomposition. Raises an error that names any collinear columns."""
    if len(x) <= len(names):
        raise ValueError(f"the {len(names)} terms outnumber the rows; leave some columns out")
    factor = np.asarray(np.linalg.qr(x, mode="r"))
    lengths = np.linalg.norm(factor, axis=0)
    for place in np.flatnonzero(abs(factor.diagonal()) <= _COLLINEAR * lengths)[:1]:
        parts = np.linalg.solve(factor[:place, :place], factor[:place, place]) * lengths[:place]
        others = [names[other] for other in np.flatnonzero(abs(parts) > 1e-5 * lengths[place])]
        if others in ([], ["(intercept)"]):
            raise ValueError(f"column {names[place]!r} is constant, or all but; leave it out")
        raise ValueError(
            f"column {names[place]!r} is collinear with {listed(others)}, so they repeat each "
            "other; leave one out"
        )
    return factor


def _changes_by_group(
    x: Floats, weight: Floats, terms: Floats, gram: Floats, groups: Array, sandwich: _Sandwich
) -> Floats:
    """Returns each group's influence on the coefficients, shaped (groups, columns)."""
    group = np.unique(groups, return_inverse=True)[1]

    def summed(by_row: Floats) -> Floats:
        return np.stack([np.bincount(group, column) for column in by_row.T], 1)

    def products(factor: Floats | float) -> Floats:  # (groups, p, p)
        return np.stack([summed(x * (column * factor)[:, None]) for column in x.T], 1)

    sums = summed(terms)
    if sandwich == "HC1":
        n_rows, n_columns = x.shape
        factor = len(sums) / (len(sums) - 1) * (n_rows - 1) / (n_rows - n_columns)
        return np.asarray(sums @ np.linalg.inv(gram) * factor**0.5)
    # A pseudo-inverse, since a column may be 0 outside one group.
    without = np.linalg.pinv(gram - products(weight), 1e-10, hermitian=True)
    if sandwich == "jackknife":
        return np.asarray(np.matvec(without, sums))
    added = np.matvec(products(1.0) @ without, summed(terms * weight[:, None]))
    return np.asarray((sums + added) @ np.linalg.inv(gram))


def terms_of(columns: Any, n_rows: int) -> dict[str, Floats]:
    """Returns an intercept, each number, and a flag for each label but a column's first."""
    if isinstance(columns, dict) or np.ndim(columns) == 1:
        import pandas as pd

        columns = pd.DataFrame(
            columns if isinstance(columns, dict | pd.Series) else {"x0": columns}
        )
    table = Table(columns)
    terms = {"(intercept)": np.ones(n_rows)}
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
        codes = set(column.codes.tolist())
        for code in sorted(codes, key=lambda code: (code < 0, column.labels[code]))[1:]:
            label = shown(column.labels[code] if code >= 0 else None)
            terms[f"{name} = {label}"] = (column.codes == code).astype(float)
    return terms
