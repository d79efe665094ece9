"""A user's own fitted object as a part. It is stored by pickle, and never in a model's file."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from .. import _inputs
from .._data import Encoder
from .._inputs import Array
from .._results import Floats
from .formula import Path, Stored
from .inputs import Inputs, View


@dataclass(frozen=True, eq=False)
class UserObject:
    """Gives what one method of the object returns. `predict_proba` has an output for each class.

    Attributes:
        name: What errors call it.
        view: The form of the table that it reads.
        arm_flags: The values of the S-learner's last columns.
        columns: The encoded inputs that it reads, as float64. `None` means all, as they are.
        category_columns: Those that were pandas categories in training, as a dict's cannot be.
    """

    encoder: Encoder
    fitted: Any
    name: str
    view: View
    method: Literal["predict", "predict_proba", "effect"] = "predict"
    n_outputs: int = 1
    arm_flags: Sequence[float] = ()
    columns: Sequence[int] | None = None
    category_columns: Sequence[int] = ()

    kernel = None

    def predict(self, inputs: Inputs) -> Floats:
        if not inputs.n_rows:
            return np.empty((0, self.n_outputs))
        if self.columns is not None:
            x = inputs.encoded(self.encoder)[:, self.columns].astype(np.float64)
        else:
            flags = np.tile(self.arm_flags, (inputs.n_rows, 1)) if self.arm_flags else None
            x = inputs.view(self.view, arm_flags=flags)
        return self.predict_rows(x, np.arange(inputs.table.n_rows)[inputs.rows])

    def predict_rows(self, x: Any, row_numbers: Array, fold: int | None = None) -> Floats:
        """Its outputs for rows in the form that it reads. Errors name the row and the fold."""
        outputs = np.zeros((len(x), self.n_outputs))
        if self.category_columns and hasattr(x, "iloc"):
            x = x.astype(dict.fromkeys(x.columns[list(self.category_columns)], "category"))
        with blamed(self.name, fold):
            answer = _inputs.to_numpy("its prediction", getattr(self.fitted, self.method)(x))
            if self.method == "predict_proba":  # it may have seen only some of the classes
                outputs[:, getattr(self.fitted, "classes_", slice(None))] = answer
            else:
                outputs[:] = answer.reshape(outputs.shape)
            require_finite(outputs, row_numbers)
        return outputs

    def along(self, x: Array, path: Path) -> Floats:
        raise NotImplementedError("it may read raw cells, so its paths are made of those")

    def stored(self) -> Stored:
        names = (field.name for field in fields(self) if field.name not in ("encoder", "fitted"))
        return Stored("object", {name: getattr(self, name) for name in names}, {})

    @classmethod
    def restored(cls, encoder: Encoder, stored: Stored) -> "UserObject":
        return cls(encoder, **stored.description)


@contextlib.contextmanager
def blamed(name: str, fold: int | None = None) -> Iterator[None]:
    """Names a user's model in whatever it raises, which becomes a `TypeError` or a `ValueError`."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        where = "" if fold is None else f" on fold {fold + 1}"
        raise kind(f"{name} failed{where} ({type(error).__name__}): {error}") from error


def require_finite(predictions: Array, row_numbers: Array) -> None:
    is_finite = np.isfinite(predictions).reshape(len(row_numbers), -1).all(1)
    if not is_finite.all():
        raise ValueError(
            f"it predicted NaN or infinity for row {row_numbers[is_finite.argmin()]}; use a model "
            "that gives every row a number"
        )
