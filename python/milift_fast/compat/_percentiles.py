"""Response rates in slices of whole rows. Tied rows that straddle two slices are shared."""

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs
from .._data import scored_rows
from .._inputs import Array
from .._metrics import ScoredRows
from ._binary import of_binary

if TYPE_CHECKING:
    import pandas as pd


class _Slices(NamedTuple):
    """One arm's rows and responders in each slice."""

    rows: Array
    responders: Array

    @property
    def rate(self) -> Array:
        return self.responders / np.where(self.rows > 0, self.rows, np.nan)

    @property
    def variance(self) -> Array:
        return np.asarray(self.rate * (1 - self.rate) / self.rows)

    @property
    def sizes(self) -> Array:
        """Integers, unless ties split a row between slices."""
        whole = np.round(self.rows)
        return whole.astype(np.int64) if np.allclose(self.rows, whole, 0, 1e-6) else self.rows

    def with_total(self) -> "_Slices":
        """These slices, and a last one of all their rows."""
        rows = np.append(self.rows, self.rows.sum())
        return _Slices(rows, np.append(self.responders, self.responders.sum()))


def uplift_at_k(
    y_true: ArrayLike, uplift: ArrayLike, treatment: ArrayLike, strategy: str, k: float = 0.3
) -> float:
    """The effect among the top `k` rows (a share, or a count) `"overall"` or `"by_group"`."""

    def ends(n_rows: int) -> Array:
        if isinstance(k, numbers.Integral):
            return np.array([_inputs.whole_number("k", k, 1, n_rows)])
        _inputs.require_share("k", k)
        return np.array([int(n_rows * k)])

    treated, control = _slices(scored_rows(y_true, uplift, treatment), strategy, ends)
    if not (treated.rows[0] and control.rows[0]):
        arm = "control" if treated.rows[0] else "treated"
        raise ValueError(f"k is {k}, and those top rows hold no {arm} row; use a larger k")
    return float(treated.rate[0] - control.rate[0])


def response_rate_by_percentile(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    group: str,
    strategy: str = "overall",
    bins: int = 10,
) -> tuple[Array, Array, Array]:
    """The rate, its variance and the size of the `"treatment"` or `"control"` group, by bin."""
    _inputs.require_choice("group", group, ("treatment", "control"))
    treated, control = _bins(scored_rows(y_true, uplift, treatment), strategy, bins)
    arm = treated if group == "treatment" else control
    return arm.rate, arm.variance, arm.sizes


def uplift_by_percentile(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    strategy: str = "overall",
    bins: int = 10,
    std: bool = False,
    total: bool = False,
    string_percentiles: bool = True,
) -> "pd.DataFrame":
    """Sizes, rates and uplift by bin; `std` adds standard errors, and `total` a last row.

    As in scikit-uplift, the total row's `std_` cells are column sums, not standard errors.
    """
    import pandas as pd

    treated, control = _bins(scored_rows(y_true, uplift, treatment), strategy, bins)
    ends = [round(100 * end / bins) for end in range(1, bins + 1)]
    labels: list[int | str] = [*ends]
    if string_percentiles:
        labels = [f"{start}-{end}" for start, end in zip([0, *ends], ends, strict=False)]
    errors = np.sqrt([treated.variance, control.variance, treated.variance + control.variance])
    if total:
        labels.append("total")
        treated, control = treated.with_total(), control.with_total()
        errors = np.column_stack([errors, np.nansum(errors, axis=1)])
    columns = {
        "n_treatment": _as_int32_if_whole(treated.sizes),
        "n_control": _as_int32_if_whole(control.sizes),
        "response_rate_treatment": treated.rate,
        "response_rate_control": control.rate,
        "uplift": treated.rate - control.rate,
    }
    if std:
        columns.update(zip(("std_treatment", "std_control", "std_uplift"), errors, strict=True))
    return pd.DataFrame(columns, index=pd.Index(labels, name="percentile"))


def weighted_average_uplift(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    strategy: str = "overall",
    bins: int = 10,
) -> float:
    """The mean of the bins' uplifts, weighted by their treated rows."""
    treated, control = _bins(scored_rows(y_true, uplift, treatment), strategy, bins)
    return float(np.average(treated.rate - control.rate, weights=treated.rows))


def average_squared_deviation(
    y_true_train: ArrayLike,
    uplift_train: ArrayLike,
    treatment_train: ArrayLike,
    y_true_val: ArrayLike,
    uplift_val: ArrayLike,
    treatment_val: ArrayLike,
    strategy: str = "overall",
    bins: int = 10,
) -> float:
    """The mean squared gap between each bin's uplift on training and on validation rows."""

    def uplifts(name: str, y: ArrayLike, uplift: ArrayLike, treatment: ArrayLike) -> Array:
        with _inputs.located(f"in the {name} rows"):
            treated, control = _bins(scored_rows(y, uplift, treatment), strategy, bins)
        return np.asarray(treated.rate - control.rate)

    training = uplifts("training", y_true_train, uplift_train, treatment_train)
    validation = uplifts("validation", y_true_val, uplift_val, treatment_val)
    return float(np.mean((training - validation) ** 2))


def _as_int32_if_whole(sizes: Array) -> Array:
    return sizes.astype(np.int32 if sizes.dtype.kind == "i" else float)


def _bins(source: ScoredRows, strategy: str, bins: int) -> list[_Slices]:
    def ends(n_rows: int) -> Array:
        # The first bins take the odd rows.
        size, n_larger = divmod(n_rows, _inputs.whole_number("bins", bins, 1, len(source[0]) - 1))
        return np.cumsum(size + (np.arange(bins) < n_larger))

    return _slices(source, strategy, ends)


def _slices(source: ScoredRows, strategy: str, ends: Callable[[int], Array]) -> list[_Slices]:
    """The treated and the control slices; `ends(n)` says where slices of `n` rows end."""
    _inputs.require_choice("strategy", strategy, ("overall", "by_group"))
    _, support = of_binary(source, _core.auuc(source))

    def sums(arm: bool | None, n_rows: int) -> Array:  # (slice, arm, rows or responders)
        tops, _ = _core.top_sums(source, arm, ends(n_rows).tolist())
        return np.diff(tops, axis=0, prepend=0)

    if strategy == "overall":
        treated = control = sums(None, sum(support.rows))
    else:
        treated = sums(True, sum(support.rows[2:]))
        control = sums(False, sum(support.rows[:2]))
    # Sharing tied rows can leave a rounding error outside the possible range.
    arms = treated[:, 1].T, control[:, 0].T
    return [_Slices(rows, np.clip(responders, 0, rows)) for rows, responders in arms]
