"""Whether both arms hold rows of every kind, without which no comparison is possible."""

from collections.abc import Iterator

import numpy as np

from .._checks import Finding, telling_columns
from .._data import Rows, Table
from .._results import Floats

_MOST_WITHOUT_OVERLAP = 1 / 3
_SERIOUS_SHARE = 0.05


def clipped(rows: Rows, chances: Floats) -> Floats:
    """Propensities raised to 0.01, or a tenth of a rarer arm's share, at the likeliest's cost."""
    raised = np.maximum(chances, _floors(rows))
    raised[np.arange(len(raised)), raised.argmax(1)] -= raised.sum(1) - 1
    return raised


def share_without_overlap(rows: Rows, chances: Floats) -> float:
    """The share of rows for which some arm is all but ruled out."""
    return float(np.average((chances <= 2 * _floors(rows)).any(1), weights=rows.weights()))


def require_overlap(
    table: Table, rows: Rows, chances: Floats, most_share: float = _MOST_WITHOUT_OVERLAP
) -> None:
    if (share := share_without_overlap(rows, chances)) > most_share:
        raise ValueError(f"the arms do not overlap: {_described(table, rows, share)}")


def overlap_findings(table: Table, rows: Rows, chances: Floats) -> Iterator[Finding]:
    if (share := share_without_overlap(rows, chances)) > _SERIOUS_SHARE:
        message = f"the arms overlap poorly: {_described(table, rows, share)}"
        yield Finding("overlap", None, message, is_serious=True)


def _floors(rows: Rows) -> Floats:
    shares = np.bincount(rows.arm.astype(int), rows.weights()) / rows.weights().sum()
    return np.asarray(np.minimum(shares / 10, 0.01))


def _described(table: Table, rows: Rows, share: float) -> str:
    return (
        f"for {share:.0%} of the rows, the arm follows almost surely from "
        f"{telling_columns(table, rows)}, so nothing like them is in the other arm. If that "
        "is the randomised column, make it the treatment. If it was recorded after the treatment, "
        "leave it out; and otherwise keep only rows that could have got either"
    )
