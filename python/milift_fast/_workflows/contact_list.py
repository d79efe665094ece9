"""Writes the contact list of `milift decide` and `milift mail`, from a file of any size."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from .._inputs import Array
from .._profit import Limit, pays
from .._tables import FileTable, require_table_extension, write_rows
from .files import open_table, require_safe_outputs
from .money import MoneyColumns
from .notes import Notes
from .options import Reading, TableOut


class Scorer(NamedTuple):
    features: dict[str, str]  # SQL
    # From a batch of those features to each row's effect, and the new columns.
    score: Callable[[pd.DataFrame], tuple[Array, dict[str, Array]]]


def open_customers(
    file: Path,
    other_input: Path,
    to: TableOut,
    new_columns: Iterable[str],
    reading: Reading,
    notes: Notes,
) -> FileTable:
    require_table_extension(to.out)
    require_safe_outputs([to.out], [file, other_input])
    table = open_table(file, reading, notes)
    for name in new_columns:
        if to.prefix + name in table:
            raise ValueError(
                f"{file} already has a column {to.prefix + name!r}; give the new ones other names "
                "with --prefix new_"
            )
    return table


def write_list(
    table: FileTable,
    scorer: Scorer,
    money: MoneyColumns,
    new_columns: list[str],
    to: TableOut,
    notes: Notes,
) -> None:
    """Writes the rows that `policy.choose` would, with the limit spent over the whole file."""

    def scored() -> Iterator[Mapping[str, Array]]:
        for frame in frames_with_progress(table, scorer.features | money.columns):
            effect, added = scorer.score(frame[list(scorer.features)])
            value, cost = money.in_rows(frame)
            returns, costs = effect * value, np.broadcast_to(cost, len(effect))
            yield added | {
                "expected_profit": returns - costs,
                "worth": returns,
                "cost": costs,
                "is_chosen": pays(returns, costs),
                "tiebreak": frame.index.to_numpy(),
            }

    workspace, chosen = table.workspace, "WHERE is_chosen"
    with table.reading(table.source):
        workspace.store("added", notes.by_majority(scored()))
        workspace.make_room_for(len(table.headings), sorting=True)
        (any_pays,) = table.fetch("SELECT bool_or(is_chosen) FROM added")[0]
        if money.limit.total is not None:
            workspace.store("added", _within_limit(table, money.limit, new_columns))
    headings = {to.prefix + name: name for name in new_columns}
    write_rows(table, headings, to.out, f"{chosen} ORDER BY expected_profit DESC, tiebreak")
    totals = f"SELECT count(*), fsum(cost), fsum(expected_profit) FROM added {chosen}"
    n_rows, spend, profit = table.fetch(totals)[0]
    notes.say(f"Wrote {n_rows:,} of {table.n_rows:,} rows to {to.out}, best first.")
    if not n_rows:
        reason = "none that pays fits the limit" if any_pays else "no contact is predicted to pay"
        return notes.say(f"The list is empty: {reason}.")
    return notes.say(
        f"Spend: {spend:,.2f} in total.\nForecast profit: {profit:,.2f} in total, "
        f"{profit / n_rows:,.3f} per contact. This is the model's forecast, not a measurement."
    )


def _within_limit(
    table: FileTable, limit: Limit, new_columns: list[str]
) -> Iterator[Mapping[str, Array]]:
    """The rows of `added` again, with only those chosen that the limit allows."""
    workspace = table.workspace
    candidates = (
        (
            rows["worth"].to_numpy(),
            rows["cost"].to_numpy(),
            {"tiebreak": rows["tiebreak"].to_numpy()},
        )
        for rows in workspace.frames("SELECT worth, cost, tiebreak FROM added WHERE is_chosen")
    )
    # A bit for each row. A join in its place runs DuckDB out of memory.
    bits = np.zeros(table.n_rows // 8 + 1, np.uint8)
    for ranked, is_taken in limit.select(candidates, workspace.ranked):
        taken = ranked["tiebreak"][is_taken]
        np.bitwise_or.at(bits, taken // 8, (1 << taken % 8).astype(np.uint8))
    for rows in workspace.frames(f"SELECT tiebreak, cost, {', '.join(new_columns)} FROM added"):
        number = rows["tiebreak"].to_numpy()
        yield dict(rows) | {"is_chosen": bits[number // 8] >> number % 8 & 1 == 1}


def frames_with_progress(table: FileTable, columns: dict[str, str]) -> Iterator[pd.DataFrame]:
    with tqdm(total=table.n_rows, unit="row", unit_scale=True, disable=None, leave=False) as bar:
        for frame in table.frames(columns):
            yield frame
            bar.update(len(frame))
