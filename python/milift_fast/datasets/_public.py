"""Loaders of the public experiments."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from .. import _inputs
from .._inputs import Array
from .._tables import read_table
from ._experiment import Experiment

if TYPE_CHECKING:
    import pandas as pd

_HILLSTROM_ARMS = {"womens": "Womens E-Mail", "mens": "Mens E-Mail", "none": "No E-Mail"}


def load_hillstrom(
    path: str | PathLike[str],
    *,
    campaign: Literal["womens", "mens"] = "womens",
    outcome: Literal["visit", "conversion", "spend"] = "visit",
) -> Experiment:
    """Kevin Hillstrom's 2008 e-mail test (MineThatData): one of its two e-mails against none."""
    _inputs.require_choice("campaign", campaign, ("womens", "mens"))
    _inputs.require_choice("outcome", outcome, ("visit", "conversion", "spend"))
    file = Path(path)
    numbers = ["recency", "history", "mens", "womens", "newbie"]
    text = ["history_segment", "zip_code", "channel"]
    table = read_table(file, numbers=[*numbers, outcome], text=[*text, "segment"])
    segment = _known_values(table, "segment", list(_HILLSTROM_ARMS.values()), file)
    y = _outcome(table, outcome, file, binary=outcome != "spend")
    treated = segment == _HILLSTROM_ARMS[campaign]
    kept = treated | (segment == _HILLSTROM_ARMS["none"])
    for arm in (campaign, "none"):
        if _HILLSTROM_ARMS[arm] not in segment:
            raise ValueError(f"{file} has no {_HILLSTROM_ARMS[arm]!r} rows; pass the whole file")
    return Experiment(
        table.loc[kept, numbers + text].reset_index(drop=True),
        y[kept],
        treated[kept].astype(np.int8),
        f"Hillstrom's real experiment, {campaign[:-1]}'s e-mail against none, outcome {outcome}",
    )


def _known_values(
    table: "pd.DataFrame", name: str, known: list[str] | list[int], file: Path
) -> Array:
    _require(table, name, table[name].isin(known).to_numpy(), f"one of {known}", file)
    return np.asarray(table[name])


def _outcome(table: "pd.DataFrame", name: str, file: Path, *, binary: bool = True) -> Array:
    if binary:
        return _known_values(table, name, [0, 1], file).astype(np.int8)
    values = np.array(table[name])
    _require(table, name, np.isfinite(values), "a number", file)
    return values


def _require(table: "pd.DataFrame", name: str, valid: Array, expected: str, file: Path) -> None:
    if not valid.all():
        row = int(np.argmin(valid))
        found = "empty" if table[name].isna().iloc[row] else repr(table[name].tolist()[row])
        raise ValueError(
            f"column {name!r} of {file} is {found} in data row {row + 1}, where {expected} "
            "belongs; fix or remove that row"
        )
