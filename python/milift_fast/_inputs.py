"""The one path from what users pass to what the core reads.

Containers, shapes and dtypes are settled here, without a copy where possible. Values and lengths
are checked by the core.
"""

import contextlib
import inspect
import numbers
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
WeightKind = Literal["sampling", "frequency"]

_READ_IN_PLACE = frozenset(map(np.dtype, ["u1", "i1", "i4", "i8", "f4", "f8"]))
_LARGEST_EXACT_INTEGER = 2**53
_sink: ContextVar[Callable[[str], None] | None] = ContextVar("sink", default=None)


class DataWarning(UserWarning):
    """Something about the data may make a result wrong. `mf.check` looks for more of the kind."""

    __module__ = "milift_fast"


def column(name: str, values: ArrayLike) -> Array:
    """Numbers as a contiguous, aligned, native-endian vector of a dtype that the core reads."""
    return _readable(_numeric_vector(name, values))


def score_column(name: str, values: ArrayLike) -> Array:
    """A column of float32 or float64 in which exactly the same scores tie as in `values`."""
    scores = _numeric_vector(name, values)
    if scores.dtype.kind == "f" and scores.itemsize <= 8:
        return _readable(scores)
    widened = scores.astype(np.float64)
    if scores.dtype.kind == "f":
        _refuse_rounded(name, scores, (widened != scores) & ~np.isnan(scores))
    elif scores.itemsize == 8:
        too_large = (scores > _LARGEST_EXACT_INTEGER) | (scores < -_LARGEST_EXACT_INTEGER)
        _refuse_rounded(name, scores, too_large)
    return widened


def number_or_column(name: str, values: ArrayLike) -> Array | float:
    array = to_numpy(name, values)
    if array.ndim == 0:
        return float(column(name, array.reshape(1))[0])
    return column(name, array)


def whole_number(name: str, value: object, minimum: int = 1, maximum: int | None = None) -> int:
    span = f"of at least {minimum}" if maximum is None else f"from {minimum} to {maximum:,}"
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {value!r}; use a whole number {span}")
    if int(value) < minimum or (maximum is not None and int(value) > maximum):
        raise ValueError(f"{name} is {value}; use a whole number {span}")
    return int(value)


def require_share(name: str, value: object) -> None:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} is {value!r}; use a number strictly between 0 and 1")


def non_negative(name: str, value: object) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not 0 <= float(value) < np.inf
    ):
        raise ValueError(f"{name} is {value!r}; use a finite number of at least 0")
    return float(value)


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(map(repr, choices))}")


def is_frequency(weight_kind: WeightKind) -> bool:
    require_choice("weight_kind", weight_kind, ("sampling", "frequency"))
    return weight_kind == "frequency"


def require_same_index(arguments: dict[str, Any]) -> None:
    """Rows are paired by position, which is wrong for pandas objects that are indexed apart."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return
    indexed = [
        (name, values.index)
        for name, values in arguments.items()
        if isinstance(values, pandas.Series | pandas.DataFrame)
    ]
    for name, index in indexed[1:]:
        first_name, first = indexed[0]
        if len(index) == len(first) and not index.equals(first):
            pairs = enumerate(zip(index, first, strict=True))
            row = next((row for row, (ours, its) in pairs if str(ours) != str(its)), 0)
            raise ValueError(
                f"the pandas index of {name} differs from that of {first_name}, first at row "
                f"{row} ({index[row]} against {first[row]}); align them with .loc or .reindex, "
                "or pass .to_numpy() to pair rows by position"
            )


def is_binary(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def seed(random_state: int | None) -> int | None:
    return None if random_state is None else whole_number("random_state", random_state, 0)


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn at the line of user code that called into the package, unless `routed` takes it."""
    if (sink := _sink.get()) and category in (DataWarning, UserWarning):
        sink(message)
        return
    package = str(Path(__file__).parent)
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_back and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


@contextlib.contextmanager
def routed(sink: Callable[[str], None]) -> Iterator[None]:
    """Sends this thread's warnings about data to `sink`. Python's own filters are global."""
    token = _sink.set(sink)
    try:
        yield
    finally:
        _sink.reset(token)


def silenced() -> contextlib.AbstractContextManager[None]:
    return routed(lambda _: None)


@contextlib.contextmanager
def located(where: str) -> Iterator[None]:
    """Says where an error about the input arose."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{where}, {error}") from error


def to_numpy(name: str, values: Any) -> Array:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(values, torch.Tensor):
        narrow = values.is_floating_point() and values.element_size() < 4
        values = (values.float() if narrow else values).numpy(force=True)
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(getattr(values, "type", None), arrow.DictionaryType):
        values = values.cast(values.type.value_type)  # or chunks would turn nulls into values
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise _missing(name, int(np.argmax(np.ma.getmaskarray(values))), "masked")
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise TypeError(f"{name} is not a column ({error}); pass one number per row") from error


def column_names(values: Any) -> list[Any]:
    """Those of a pandas, polars or Arrow table. Anything else has none."""
    if getattr(values, "ndim", 2) != 2:
        return []
    is_arrow = hasattr(values, "column_names")  # whose `columns` are the cells
    return list(values.column_names if is_arrow else getattr(values, "columns", ()))


def _numeric_vector(name: str, values: ArrayLike) -> Array:
    array = to_numpy(name, values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        found = f"has shape {array.shape}" if array.ndim else f"is a single {type(values).__name__}"
        raise ValueError(f"{name} {found}; pass one number per row, shaped (n,) or (n, 1)")
    if array.dtype.kind in "biuf":
        return array
    if array.size == 0:
        return np.empty(0)
    return _numbers_from_objects(name, array)


def _numbers_from_objects(name: str, array: Array) -> Array:
    pandas_missing = getattr(sys.modules.get("pandas"), "NA", None)
    for row, value in enumerate(array):
        if value is None or value is pandas_missing:
            raise _missing(name, row, "null")
        is_number = isinstance(value, numbers.Number | np.bool_)
        if not is_number or isinstance(value, complex | np.complexfloating | np.timedelta64):
            raise _not_numbers(name, array, row)
        if isinstance(value, int) and abs(value) >= 2**63:
            raise ValueError(f"{name} has a whole number past 64 bits at row {row}; rescale it")
    retyped = np.array(array.tolist())
    return retyped if retyped.dtype.kind in "biuf" else array.astype(np.float64)


def _readable(array: Array) -> Array:
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "b":
        array, dtype = array.view(np.uint8), np.dtype(np.uint8)
    elif dtype not in _READ_IN_PLACE:
        dtype = np.dtype(np.float32 if dtype.itemsize == 2 else np.float64)
    return np.require(array, dtype, ["C", "A"])


def _refuse_rounded(name: str, scores: Array, rounded: Array) -> None:
    if rounded.any():
        row = int(np.argmax(rounded))
        raise ValueError(
            f"{name} is {scores[row]} at row {row}, beyond the precision of float64, so distinct "
            "scores could tie; pass their ranks, or convert them with .astype(float)"
        )


def _missing(name: str, row: int, how: str) -> ValueError:
    return ValueError(f"{name} is missing ({how}) at row {row}; drop those rows or fill them in")


def _not_numbers(name: str, array: Array, row: int) -> TypeError:
    if name != "treatment":
        return TypeError(
            f"{name} must hold real numbers, but row {row} is {str(array[row])!r} "
            f"({type(array[row]).__name__}); convert the column to numbers first"
        )
    labels = sorted(set(map(str, array.tolist())))
    listed = ", ".join(map(repr, labels[:6])) + (", ..." if len(labels) > 6 else "")
    return TypeError(
        f"treatment must be 1 (treated) or 0 (control), but holds {{{listed}}}, first at row "
        f"{row}; keep two arms and pass `treatment == <the treated label>`. The estimators, check, "
        "report, effects.cross_fit and policy.profit take any arms, with control=<the control's "
        "label>"
    )
