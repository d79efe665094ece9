"""Reads a file whose columns are known."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .source import Reading, Source

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    path: Path, *, numbers: Sequence[str] = (), text: Sequence[str] = (), rest: bool = False
) -> "pd.DataFrame":
    """The named columns, and with `rest` all others too. Numbers are float64."""
    source = Source(path)
    wanted = {source.find(name): name for name in (*numbers, *text)}
    if rest:
        source.kinds(name for name in source.names if name not in wanted)  # in one pass
    readings: dict[str, Reading] = {}
    for found in source.names:
        if found in wanted:
            readings[wanted[found]] = "text" if wanted[found] in text else "numbers"
        elif rest:
            readings[found] = "numbers" if source.holds_only_numbers(found) else "text"
    frame = source.read(source.fields(readings)).to_frame()
    return frame.astype({name: float for name in readings if readings[name] == "numbers"})
