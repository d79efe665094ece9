"""Each feature's contribution to each row's uplift."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ._inputs import Array
from ._results import Floats, Result

if TYPE_CHECKING:
    import pandas as pd

CAVEAT = "reasons describe the model, and are not causes"
_SHOWN_FEATURES = 10


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Explanation(Result):
    """Shapley values: `base + values.sum(axis=1)` is the model's prediction.

    Attributes:
        values: Shaped (rows, features), and then by arm if there are several.
        base: The mean prediction for the background of made-up customers; one for each arm.
        data: Each feature's own cells.
        is_binary: Whether the outcome is 0 or 1, so that effects are in percentage points.
    """

    __module__ = "milift_fast"

    values: Floats
    base: Any
    feature_names: tuple[str, ...]
    data: tuple[Array, ...]
    arms: tuple[Any, ...]
    is_binary: bool
    notes: tuple[str, ...] = (CAVEAT,)

    def arm(self, label: Any = None) -> "Explanation":
        """That of one treated arm. The label may be left out if there is no other."""
        if len(self.arms) == 1 and label in (None, *self.arms):
            return self
        if label not in self.arms:
            raise ValueError(f"pick one of the arms {list(self.arms)}, with .arm(label)")
        place = self.arms.index(label)
        return replace(self, values=self.values[..., place], base=self.base[place], arms=(label,))

    @property
    def sizes(self) -> Floats:
        """Each feature's mean absolute contribution."""
        by_arm = self.values.reshape(*self.values.shape[:2], len(self.arms))
        return np.asarray(np.abs(by_arm).mean(2).sum(0) / max(len(self.values), 1))

    def reasons(self, n_reasons: int, arms: Array | None = None) -> list[Array]:
        """Columns of each row's largest contributions, in words. `arms` count from 0."""
        rows = np.arange(len(self.values))
        by_arm = self.values.reshape(*self.values.shape[:2], len(self.arms))
        values = by_arm[rows, :, 0 if arms is None or len(self.arms) == 1 else arms]
        columns = []
        for places in np.argsort(-np.abs(values), kind="stable")[:, :n_reasons].T:
            texts = (
                f"{self.stated(place, int(row))}: {self.amount(value)}" if value else ""
                for row, place, value in zip(rows, places, values[rows, places], strict=True)
            )
            columns.append(np.array(list(texts), object))
        return columns + [np.full(len(rows), "", object)] * (n_reasons - len(columns))

    def stated(self, place: int, row: int) -> str:
        return f"{self.feature_names[place]} = {as_text(self.data[place][row])}"

    def amount(self, value: float) -> str:
        return f"{_short(100 * value)} points" if self.is_binary else _short(value)

    def to_dict(self) -> dict[str, Any]:
        """The values, the base and the names, as plain Python values."""
        names = "values", "base", "feature_names", "arms", "notes"
        return {name: np.asarray(getattr(self, name)).tolist() for name in names}

    def to_frame(self) -> "pd.DataFrame":
        """The values, with a column for each feature; or for each feature and arm."""
        import pandas as pd

        columns: Sequence[Any] = self.feature_names
        if len(self.arms) > 1:
            columns = pd.MultiIndex.from_product([self.feature_names, self.arms])
        return pd.DataFrame(self.values.reshape(len(self.values), len(columns)), columns=columns)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for that library's plots."""
        import pandas as pd
        import shap

        return shap.Explanation(
            values=self.values.copy(),
            base_values=np.broadcast_to(self.base, (len(self.values), *np.shape(self.base))).copy(),
            data=pd.DataFrame(dict(enumerate(self.data))).to_numpy(),
            feature_names=list(self.feature_names),
            output_names=list(map(str, self.arms)) if len(self.arms) > 1 else None,
        )

    def table_cells(self) -> list[list[str]]:
        sizes = self.sizes
        places = np.argsort(-sizes, kind="stable")[:_SHOWN_FEATURES]
        body = [[self.feature_names[place], self.amount(sizes[place])[1:]] for place in places]
        return [["feature", "mean absolute contribution"], *body]


def as_text(cell: Any) -> str:
    if cell is None or cell != cell:
        return "missing"
    if isinstance(cell, np.datetime64):
        return str(cell.astype("M8[D]"))
    if isinstance(cell, np.timedelta64):
        return f"{cell / np.timedelta64(1, 'D'):.3g} days"
    return cell if isinstance(cell, str) else f"{cell:.{7 if abs(cell) >= 1e4 else 4}g}"


def _short(value: float) -> str:
    return f"{value:+,.0f}" if abs(value) >= 10 else f"{value:+.2g}"
