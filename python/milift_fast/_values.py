"""Checks of the columns that never reach the core: money, flags, probabilities and weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _inputs
from ._inputs import Array
from ._results import Floats

# Their products and squares must stay finite.
_LARGEST = 1e60


def require(name: str, values: Array, valid: Array, remedy: str) -> None:
    """Raises an error that names the first value that is not `valid`, and its row."""
    if not valid.all():
        index = np.unravel_index(np.argmin(valid), valid.shape)
        found = "missing (NaN)" if np.isnan(values[index]) else f"{values[index]:g}"
        where = f" at row {index[0]}" if index else ""
        raise ValueError(f"{name} is {found}{where}; {remedy}")


def require_rows(name: str, values: Array, n_rows: int) -> None:
    if values.ndim and len(values) != n_rows:
        raise ValueError(
            f"{name} has {len(values):,} rows where {n_rows:,} are needed; pass the same rows"
        )


def finite(name: str, values: Array, n_rows: int | None = None) -> Floats:
    """The array as float64, with every value finite."""
    require_rows(name, values, len(values) if n_rows is None else n_rows)
    values = values.astype(np.float64, copy=False)
    require(name, values, np.abs(values) < _LARGEST, "use finite numbers under 1e60")
    return values


def numbers(name: str, values: ArrayLike, n_rows: int | None = None) -> Floats:
    """A user's column as finite float64."""
    return finite(name, _inputs.column(name, values), n_rows)


def money(name: str, values: Any, n_rows: int) -> Floats:
    """One number for all rows, as an array with no dimensions, or one for each."""
    if values is None:
        raise TypeError(f"{name} is missing; pass one number, or one per row")
    given = _inputs.to_numpy(name, values)
    array = _inputs.column(name, given if given.ndim else given.reshape(1))
    if array.dtype == np.float32:
        # Float32 holds 0.15 as 0.150000006, and 10,000 of those would not fit in 1,500.
        with np.errstate(all="ignore"):
            scale = 10.0 ** (5 - np.floor(np.log10(np.abs(array), dtype=np.float64)))
            decimal = np.round(array * scale) / scale  # six digits, which float32 always keeps
        array = np.where(decimal.astype(np.float32) == array, decimal, array)
    return finite(name, array if given.ndim else array.reshape(()), n_rows)


def costs(values: Any, n_rows: int, may_save: bool = False) -> Floats:
    """`money` that is not negative; or with `may_save`, that is so only as one for each row."""
    cost = money("cost", values, n_rows)
    if not (may_save and cost.ndim):
        require("cost", cost, cost >= 0, "costs must be 0 or more")
    return cost


def costs_by_arm(values: Any, n_rows: int, arms: Sequence[Any], may_save: bool = False) -> Floats:
    """`cost_of_each_arm` as a read-only matrix of shape (n_rows, treated arms)."""
    each = np.broadcast_arrays(*cost_of_each_arm(values, n_rows, arms, may_save))
    return np.broadcast_to(np.stack(each, -1), (n_rows, len(arms)))


def cost_of_each_arm(
    values: Any, n_rows: int, arms: Sequence[Any], may_save: bool = False
) -> list[Floats]:
    """The `costs` of each treated arm.

    `values` is a number, a number for each arm in a list or a dict by label, or a column for each.
    """
    if (named := named_by_arm("cost", values, arms)) is not None:
        each = named
    elif values is None or not (given := _inputs.to_numpy("cost", values)).ndim:
        each = [values] * len(arms)
    elif len(arms) == 1 and (len(given) == n_rows or given.shape != (1,)):
        each = [given]
    elif given.shape[-1] == len(arms) and given.ndim <= 2:
        each = list(given.T)
    else:
        n_given = given.shape[-1]
        lacking = f", so nothing for arm {arms[n_given]!r}" if n_given < len(arms) else ""
        raise ValueError(
            f"cost has shape {given.shape}{lacking}; pass one number, one for each of the "
            f"{len(arms)} treated arms, or a column for each"
        )
    return [costs(cost, n_rows, may_save) for cost in each]


def arm_names(values: Any) -> list[Any]:
    """A dict's keys, a table's column names or a pandas series' index."""
    if isinstance(values, Mapping):
        return list(values)
    is_series = hasattr(values, "iloc") and values.ndim == 1
    return list(values.index) if is_series else _inputs.column_names(values)


def are_positions(names: Sequence[Any]) -> bool:
    """Whether these are what pandas or polars calls the columns of a bare matrix."""
    return all(str(name) in (f"{place}", f"column_{place}") for place, name in enumerate(names))


def named_by_arm(name: str, values: Any, arms: Sequence[Any]) -> list[Any] | None:
    """Each arm's entry in a dict, a table or a series; `None` if those go by position.

    Names that are not the arms' are an error, since their order cannot be known to be right.
    """
    is_dict = isinstance(values, Mapping)
    if len(arms) == 1 and not is_dict and len(_inputs.column_names(values)) < 2:
        return None
    names = arm_names(values)
    if (places := places_of_arms(names, arms)) is not None:
        return [values[names[place]] for place in places]
    if not is_dict and are_positions(names):
        return None
    given = [_plain(each) for each in names]
    wanted = [_plain(arm) for arm in arms]
    faults = []
    if stray := [each for each in names if _plain(each) not in wanted]:
        faults.append(f"names {stray[0]!r}, which is no treated arm")
    elif twice := [each for each in names if given.count(_plain(each)) > 1]:
        faults.append(f"names arm {twice[0]!r} twice")
    if absent := [arm for arm in arms if _plain(arm) not in given]:
        faults.append(f"has nothing for arm {absent[0]!r}")
    raise ValueError(
        f"{name} {', and '.join(faults)}; name each of {', '.join(map(repr, arms))} once, or "
        "pass an array whose columns are in that order"
    )


def places_of_arms(names: Sequence[Any], arms: Sequence[Any]) -> list[int] | None:
    """Where each arm is among the names, if those name every arm once and nothing else.

    The names may share a prefix and a suffix, as `uplift_gift` and `uplift_call` do.
    """
    if len(names) != len(arms):
        return None
    for spelt in (repr, str, _plain):
        texts = [spelt(name) for name in names]
        labels = [spelt(arm) for arm in arms]
        affixes = [("", "")]
        if len(arms) > 1 and spelt is not repr:
            affixes += [
                (text[:start], text[start + len(labels[0]) :])
                for text in texts
                for start in range(len(text))
                if text.startswith(labels[0], start)
            ]
        for prefix, suffix in affixes:
            wanted = [prefix + label + suffix for label in labels]
            if set(wanted) == set(texts) and len(set(texts)) == len(texts):
                return [texts.index(text) for text in wanted]
    return None


def _plain(label: Any) -> str:
    """A label whatever its case or padding. 1, 1.0 and True are the same."""
    text = " ".join(str(label).split()).casefold()
    return {"true": "1", "false": "0"}.get(text, text.removesuffix(".0"))


def by_row(name: str, values: Any) -> dict[str, Any]:
    """The parts of an option by arm that may have the rows' index, by what errors call them."""
    if isinstance(values, Mapping):
        return {f"{name}[{arm!r}]": of_arm for arm, of_arm in values.items()}
    return {name: values}


def flags(name: str, values: ArrayLike, n_rows: int | None = None) -> NDArray[np.bool_]:
    """A column of 0 and 1 as booleans."""
    column = _inputs.column(name, values)
    require_rows(name, column, len(column) if n_rows is None else n_rows)
    require(name, column, (column == 0) | (column == 1), "use 1 or True for yes, 0 or False for no")
    return column.astype(bool)


def actions(name: str, values: ArrayLike, n_rows: int, arms: Sequence[Any]) -> Array:
    """A column of arm numbers as uint8. `arms` are the treated labels."""
    given = _inputs.to_numpy(name, values)
    if given.dtype.kind in "US" or (given.size and isinstance(given.flat[0], str)):
        raise TypeError(
            f"{name} holds text, such as {str(given.flat[0])!r}; pass arm numbers, with 0 for no "
            f"contact and 1 for {arms[0]!r}"
        )
    column = _inputs.column(name, given)
    require_rows(name, column, n_rows)
    remedy = f"the experiment never tried that action, only 0 to {len(arms)}"
    require(name, column, np.isin(column, range(len(arms) + 1)), remedy)
    return column.astype(np.uint8)


def labels(name: str, values: ArrayLike, n_rows: int) -> Array:
    """A vector of labels of any type, with none missing."""
    column = _inputs.to_numpy(name, values)
    if column.shape[1:] == (1,):
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"{name} has shape {column.shape}; pass one label per row, not a name")
    require_rows(name, column, n_rows)
    if column.dtype.kind not in "biu":
        from pandas import isna

        # NumPy writes the NaN of a list of strings as text.
        cells = np.array(values, object) if isinstance(values, list | tuple) else column
        is_missing = isna(cells)
        if is_missing.any():
            raise ValueError(f"{name} is missing at row {is_missing.argmax()}; label every row")
    return column


def require_probabilities(name: str, values: Array) -> None:
    require(name, values, (values >= 0) & (values <= 1), "probabilities lie between 0 and 1")


def weights(values: ArrayLike | None, n_rows: int) -> Floats:
    """Checked sample weights, or 1 for each row."""
    if values is None:
        return np.ones(n_rows)
    weight = numbers("sample_weight", values, n_rows)
    require("sample_weight", weight, weight >= 0, "weights must be 0 or more")
    if not weight.any():
        raise ValueError("sample_weight is zero in every row; give some rows a weight above zero")
    if weight.max() < 1 / _LARGEST:
        raise ValueError("sample_weight is under 1e-60 in every row; rescale it to nearer 1")
    return weight
