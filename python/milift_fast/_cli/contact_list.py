"""Writes the contact list of `milift decide` and `milift mail`, from a file of any size."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from .. import _core
from .._inputs import Array
from .._tables import FileTable
from .._tables.paths import require_table_extension
from .._tables.workspace import Columns
from .._tables.write import write_rows
from ..policy._choose import pays, priorities_and_prices
from .files import open_table, require_safe_outputs
from .money import Money
from .notes import Notes
from .options import Options


class Scorer(NamedTuple):
    features: dict[str, str]  # SQL
    # From a batch of those features to each row's effect, and the new columns.
    score: Callable[[pd.DataFrame], tuple[Array, dict[str, Array]]]


def open_customers(given: Options, new_columns: Iterable[str], notes: Notes) -> FileTable:
    require_table_extension(given.out)
    inputs = [getattr(given, name, None) for name in ("file", "model", "train")]
    require_safe_outputs([given.out], inputs)
    table = open_table(given.file, given, notes)
    for name in new_columns:
        if given.prefix + name in table:
            raise ValueError(
                f"{given.file} already has a column {given.prefix + name!r}; give the new ones "
                "other names with --prefix new_"
            )
    return table


def write_list(
    table: FileTable,
    scorer: Scorer,
    money: Money,
    new_columns: list[str],
    given: Options,
    notes: Notes,
) -> None:
    """Writes the rows that `policy.choose` would, with the limit spent over the whole file."""

    def scored() -> Iterator[Columns]:
        for frame in frames_with_progress(table, scorer.features | money.columns):
            effect, added = scorer.score(frame[list(scorer.features)])
            value, cost = money.in_rows(frame)
            returns, costs = effect * value, np.broadcast_to(cost, len(effect))
            priority, price = priorities_and_prices(returns, costs, money.limit.budget)
            yield added | {
                "expected_profit": returns - costs,
                "cost": costs,
                "is_chosen": pays(returns, costs),
                "priority": priority,
                "price": price,
                "turn": frame.index.to_numpy(),
            }

    workspace, chosen = table.workspace, "WHERE is_chosen"
    with table.reading(table.source):
        workspace.store("added", notes.by_majority(scored()))
        workspace.make_room_for(len(table.headings), sorting=True)
        (any_pays,) = table.fetch("SELECT bool_or(is_chosen) FROM added")[0]
        if money.limit.total is not None:
            workspace.store("added", _within_limit(table, money.limit.total, new_columns))
    headings = {given.prefix + name: name for name in new_columns}
    write_rows(table, headings, given.out, f"{chosen} ORDER BY expected_profit DESC, turn")
    totals = f"SELECT count(*), fsum(cost), fsum(expected_profit) FROM added {chosen}"
    n_rows, spend, profit = table.fetch(totals)[0]
    click.echo(f"Wrote {n_rows:,} of {table.n_rows:,} rows to {given.out}, best first.")
    if not n_rows:
        reason = "none that pays fits the limit" if any_pays else "no contact is predicted to pay"
        return click.echo(f"The list is empty: {reason}.")
    click.echo(f"Spend: {spend:,.2f} in total.")
    return click.echo(
        f"Forecast profit: {profit:,.2f} in total, {profit / n_rows:,.3f} per contact. This is "
        "the model's forecast, not a measurement."
    )


def _within_limit(table: FileTable, limit: float, new_columns: list[str]) -> Iterator[Columns]:
    """The rows of `added` again, with only those chosen that the limit allows."""
    workspace, budget = table.workspace, _core.Budget(limit)
    # A bit for each row. A join in its place runs DuckDB out of memory.
    bits = np.zeros(table.n_rows // 8 + 1, np.uint8)
    ranked = "SELECT turn, price FROM added WHERE is_chosen ORDER BY priority DESC, turn"
    for rows in workspace.frames(ranked):
        taken = rows["turn"].to_numpy()[budget.spend(rows["price"].to_numpy())]
        np.bitwise_or.at(bits, taken // 8, (1 << taken % 8).astype(np.uint8))
    for rows in workspace.frames(f"SELECT turn, cost, {', '.join(new_columns)} FROM added"):
        turn = rows["turn"].to_numpy()
        yield dict(rows) | {"is_chosen": bits[turn // 8] >> turn % 8 & 1 == 1}


def frames_with_progress(table: FileTable, columns: dict[str, str]) -> Iterator[pd.DataFrame]:
    with tqdm(total=table.n_rows, unit="row", unit_scale=True, disable=None, leave=False) as bar:
        for frame in table.frames(columns):
            yield frame
            bar.update(len(frame))
