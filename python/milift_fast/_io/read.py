"""Reads a file whose columns are known."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .columns import Kind, as_kinds, is_all_numbers
from .table import FileTable

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    path: Path, *, numbers: Sequence[str] = (), text: Sequence[str] = (), rest: bool = False
) -> "pd.DataFrame":
    """The named columns, and with `rest` all others too. Numbers are float64."""
    table, kinds = FileTable(path), dict[str, Kind]()
    wanted = {table.find(name): name for name in (*numbers, *text)}
    for found in table.names:
        if found in wanted:
            kinds[wanted[found]] = "text" if wanted[found] in text else "numbers"
        elif rest:
            kinds[found] = "numbers" if is_all_numbers(table, found) else "text"
    frame = table.frame(as_kinds(table, kinds))
    return frame.astype({name: float for name in kinds if kinds[name] == "numbers"})
