"""What the metrics return."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import require_share

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]

_SHOWN_CURVE_POINTS = 11


class Result:
    """Prints as a table, in a terminal and in a notebook, followed by its notes.

    Public subclasses set `__module__`, so that pickles name a path that outlives the layout.
    """

    notes: tuple[str, ...]

    def table_cells(self) -> list[list[str]]:
        """Returns the printed table as text, with the header first."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Every field, unrounded, as plain Python values that JSON can hold."""

        def plain(value: Any) -> Any:
            if isinstance(value, Result):
                return value.to_dict()
            return np.asarray(value).tolist()

        names = (entry.name for entry in fields(self))  # type: ignore[arg-type]
        return {name: plain(getattr(self, name)) for name in names if name[0] != "_"}

    def to_frame(self) -> "pd.DataFrame":
        """The rows of the printed table, unrounded and complete, as a pandas data frame."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    def _columns(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        return "\n".join(
            [text_table(self.table_cells()), *(f"Note: {note}" for note in self.notes)]
        )

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        header, *body = self.table_cells()
        rows = row("th", header) + "".join(row("td", cells) for cells in body)
        notes = "".join(f"<p>Note: {html.escape(note)}</p>" for note in self.notes)
        return f"<table>{rows}</table>{notes}"


@dataclass(frozen=True, repr=False)
class Estimate(Result):
    """A value with its standard error, and its interval at the confidence `level`.

    The interval is normal, or Student's with groups. `p_value` is two-sided, against 0.
    `notes` says when the interval should not be trusted.
    """

    __module__ = "milift_fast"

    value: float
    se: float
    low: float
    high: float
    p_value: float
    level: float = 0.95
    notes: tuple[str, ...] = ()
    _dof: float = field(default=math.inf, compare=False, kw_only=True)  # as pickles name it
    _cautious_se: float = field(default=0.0, compare=False, kw_only=True)

    @property
    def dof(self) -> float:
        """Student's degrees of freedom, which are infinite for a normal interval."""
        return self._dof

    @property
    def cautious_se(self) -> float:
        """The error that a verdict uses. With few responders, or with groups, it may pass `se`."""
        return max(self.se, self._cautious_se)

    def _columns(self) -> dict[str, Any]:
        return estimate_columns([self])

    def table_cells(self) -> list[list[str]]:
        value, se, low, high = aligned([self.value, self.se, self.low, self.high], self.se)
        header = ["value", "std. error", interval_title(self.level), "p (against 0)"]
        return [header, [value, se, f"{low} to {high}", shown_p_value(self.p_value)]]


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """A model's AUUC, the average treatment effect, and AUUC less random targeting's.

    Only `over_random` says whether the model beats random targeting.
    """

    __module__ = "milift_fast"

    auuc: Estimate
    ate: Estimate
    over_random: Estimate
    notes: tuple[str, ...] = ()
    _n_rows: int = field(default=0, compare=False, kw_only=True)
    _n_groups: int = field(default=0, compare=False, kw_only=True)

    def rows_needed(self, power: float = 0.8) -> float:
        """How many scored rows like these would tell a gain of this size from random targeting.

        `power` is the chance that they do. It takes the measured gain for the true one, so it is a
        rough guide. With groups, it means more groups of the same sizes.

        Returns:
            A whole number, or infinity if the gain is 0.
        """
        require_share("power", power)
        if not self._n_rows:
            raise ValueError("this Evaluation does not know its number of rows; evaluate again")
        gain = self.over_random
        normal = NormalDist()
        errors = max(normal.inv_cdf((1 + gain.level) / 2) + normal.inv_cdf(power), 0)
        if abs(gain.value) <= 1e-9 * gain.se or not gain.se:
            return math.inf if gain.se or not gain.value else self._n_rows
        return math.ceil(self._n_rows * (errors * gain.se / gain.value) ** 2)

    def groups_needed(self, power: float = 0.8) -> float | None:
        """How many groups of these sizes hold `rows_needed`; `None` if no groups were counted."""
        n_rows = self.rows_needed(power)
        if not self._n_groups:
            return None
        return n_rows if n_rows == math.inf else math.ceil(n_rows * self._n_groups / self._n_rows)

    def _columns(self) -> dict[str, Any]:
        names = ["auuc", "ate", "over_random"]
        return {"measure": names} | estimate_columns([getattr(self, name) for name in names])

    def table_cells(self) -> list[list[str]]:
        rows = {"AUUC": self.auuc, "average effect": self.ate, "gain over random": self.over_random}
        body = [[name, *estimate.table_cells()[1]] for name, estimate in rows.items()]
        return [["", *self.auuc.table_cells()[0]], *body]


@dataclass(frozen=True, repr=False, eq=False)
class Curve(Result):
    """The gain per customer from contacting the top `fraction`, with a point-by-point band.

    `kind` says what the gain is: `"uplift"` or `"qini"`. With `"toc"`, it is the effect per
    contact in the top `fraction`, less the average effect.
    """

    __module__ = "milift_fast"

    fraction: Floats
    value: Floats
    low: Floats
    high: Floats
    level: float = 0.95
    notes: tuple[str, ...] = ()
    kind: str = "uplift"

    def table_cells(self) -> list[list[str]]:
        n_points = len(self.fraction)
        cells = [[f"contacted ({n_points:,} points)", "value", interval_title(self.level)]]
        widths = self.high - self.low
        noise = float(widths[n_points // 2 if self.kind == "toc" else -1]) / 4
        for row in shown_points(n_points):
            value, low, high = aligned([self.value[row], self.low[row], self.high[row]], noise)
            cells.append([f"{self.fraction[row]:.1%}", value, f"{low} to {high}"])
        return cells


@dataclass(frozen=True, repr=False, eq=False)
class QuantileTable(Result):
    """Equal slices of each arm, highest scores first. Counts are weighted; rates are means."""

    __module__ = "milift_fast"

    n_treated: Floats
    n_control: Floats
    rate_treated: Floats
    rate_control: Floats
    uplift: Floats
    se: Floats
    low: Floats
    high: Floats
    level: float = 0.95
    notes: tuple[str, ...] = ()

    def _columns(self) -> dict[str, Any]:
        return {"slice": np.arange(len(self.uplift)) + 1} | super()._columns()

    def table_cells(self) -> list[list[str]]:
        cells = [["slice", "treated", "control", "treated rate", "control rate", "uplift"]]
        cells[0].append(interval_title(self.level))
        columns = self.rate_treated, self.rate_control, self.uplift, self.low, self.high
        for row, figures in enumerate(zip(*columns, strict=True)):
            *values, low, high = aligned(figures, float(self.se.max()))
            counts = (f"{n[row]:,.1f}".removesuffix(".0") for n in (self.n_treated, self.n_control))
            cells.append([str(row + 1), *counts, *values, f"{low} to {high}"])
        return cells


@dataclass(frozen=True, repr=False, eq=False)
class Importance(Result):
    """The AUUC that a model loses when each feature is shuffled, largest first."""

    __module__ = "milift_fast"

    feature: tuple[str, ...]
    value: Floats
    se: Floats
    low: Floats
    high: Floats
    level: float = 0.95
    notes: tuple[str, ...] = ()

    def _columns(self) -> dict[str, Any]:
        return {"feature": self.feature} | super()._columns()

    def table_cells(self) -> list[list[str]]:
        cells = [["feature", "AUUC lost", interval_title(self.level)]]
        for name, *row in zip(self.feature, self.value, self.low, self.high, strict=True):
            value, low, high = aligned(row, float(self.se.max()))
            cells.append([name, value, f"{low} to {high}"])
        return cells


def estimate_columns(estimates: Sequence[Estimate]) -> dict[str, Any]:
    names = "value", "se", "low", "high", "p_value"
    return {name: [getattr(estimate, name) for estimate in estimates] for name in names}


def text_table(cells: Sequence[Sequence[str]]) -> str:
    """Returns the cells as lines, with the first column to the left and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


def shown_points(n_points: int) -> list[int]:
    """Returns the evenly spaced points of a curve that its table prints."""
    points = np.linspace(0, n_points - 1, min(n_points, _SHOWN_CURVE_POINTS))
    return [int(point) for point in points]


def shown_p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def interval_title(level: float) -> str:
    return f"{100 * level:g}% interval"


def aligned(values: Sequence[Any], noise: float) -> list[str]:
    """Returns the values as text, to as many decimals as show two digits of `noise`."""
    if not 1e-9 < noise < 1e9:
        return [f"{value:z.4g}" for value in values]
    return [f"{value:z,.{max(1 - math.floor(math.log10(noise)), 0)}f}" for value in values]
