"""Writes the contact list of `milift decide` and `milift mail`, from a file of any size."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from .._inputs import Array
from .._io import FileTable, require_table_extension, text_list, write_rows
from .._metrics import Money, Offers, in_currency, of_actions
from ..policy import printable
from .files import open_table, require_safe_outputs
from .money import MoneyColumns
from .notes import Notes
from .options import Reading, TableOut
from .spool import spooled

_Scored = tuple[Offers, dict[str, Array]]


class Scorer(NamedTuple):
    features: dict[str, str]  # SQL
    # From a batch of those features to each row's effects, and the new columns. Both have a
    # column for each treated arm, if there are several.
    score: Callable[[pd.DataFrame], tuple[Array, dict[str, Array]]]
    arms: Sequence[Any] = (1,)


def open_customers(
    file: Path,
    other_input: Path | None,
    to: TableOut,
    reading: Reading,
    notes: Notes,
) -> FileTable:
    require_table_extension(to.out)
    require_safe_outputs([to.out], [file, other_input])
    return open_table(file, reading, notes)


def require_new(table: FileTable, to: TableOut, new_columns: Iterable[str]) -> None:
    for name in new_columns:
        if to.prefix + name in table:
            raise ValueError(
                f"{table.source} already has a column {to.prefix + name!r}; give the new ones "
                "other names with --prefix new_"
            )


def write_list(
    table: FileTable,
    scorer: Scorer,
    money: MoneyColumns,
    new_columns: list[str],
    to: TableOut,
    notes: Notes,
) -> None:
    """Writes the rows that `policy.allocate` would, with the limit spent over the whole file."""
    workspace = table.workspace
    with table.reading(table.source), tempfile.TemporaryFile() as spool:
        batches, actions = _scored(table, scorer, money), None
        if money.limit.total is not None:
            read = spooled(batches, spool)
            offers = (offers for offers, _ in read())
            actions, batches = money.limit.allocate(offers, table.n_rows, workspace.ranked), read()
        workspace.store("added", _decided(batches, actions))
        workspace.make_room_for(len(table.headings), sorting=True)
    named = {"action": f"{text_list(scorer.arms)}[action]"}
    headings = {to.prefix + name: named.get(name, name) for name in new_columns}
    write(table, headings, to.out, notes, "action > 0", "expected_profit DESC, tiebreak")
    totals = "SELECT count(*), fsum(cost), fsum(expected_profit) FROM added WHERE action > 0"
    n_rows, spend, profit = table.fetch(totals)[0]
    notes.say(f"Wrote {n_rows:,} of {table.n_rows:,} rows to {to.out}, best first.")
    if not n_rows:
        (any_pays,) = table.fetch("SELECT bool_or(pays) FROM added")[0]
        offer = "no row's best offer for its cost" if scorer.arms[1:] else "none that pays"
        reason = f"{offer} fits the limit" if any_pays else "no contact is predicted to pay"
        return notes.say(f"The list is empty: {reason}.")
    if len(scorer.arms) > 1:
        sizes = dict(table.fetch("SELECT action, count(*) FROM added GROUP BY ALL"))
        for action, label in enumerate(scorer.arms, 1):
            size = sizes.get(action, 0)
            notes.say(f"  {printable(str(label))}: {size:,} ({size / table.n_rows:.0%})")
    spent, earned, each = (
        in_currency(amount, money.currency)
        for amount in (f"{spend:,.2f}", f"{profit:,.2f}", f"{profit / n_rows:,.3f}")
    )
    return notes.say(
        f"Spend: {spent} in total.\nForecast profit: {earned} in total, {each} per contact. This "
        "is the model's forecast, not a measurement."
    )


def write(table: FileTable, added: Mapping[str, str], out: Path, notes: Notes, *which: str) -> None:
    if n_cells := write_rows(table, added, out, *which):
        notes.note(
            f"put a ' before cells that a spreadsheet would run as formulas ({n_cells:,}); a "
            ".parquet output keeps them as they were"
        )


def _scored(table: FileTable, scorer: Scorer, money: MoneyColumns) -> Iterator[_Scored]:
    for frame in frames_with_progress(table, scorer.features | money.columns):
        effect, added = scorer.score(frame[list(scorer.features)])
        value, costs = money.in_rows(frame)
        prices = Money.of(value, dict(enumerate(costs)), len(frame), range(len(costs)))
        yield Offers.of(effect, prices), added


def _decided(batches: Iterable[_Scored], actions: Array | None) -> Iterator[Mapping[str, Array]]:
    """Without `actions`, each row gets its best."""
    start = 0
    for offers, added in batches:
        best = offers.best_actions()
        numbers = np.arange(start, start := start + len(best))
        own = best if actions is None else np.asarray(actions[numbers])
        yield {
            name: of_actions(one, own) if one.ndim > 1 else one for name, one in added.items()
        } | {
            "action": own,
            "pays": best > 0,
            "cost": of_actions(offers.costs, own),
            "expected_profit": offers.profits(own),
            "tiebreak": numbers,
        }


def frames_with_progress(table: FileTable, columns: dict[str, str]) -> Iterator[pd.DataFrame]:
    with tqdm(total=table.n_rows, unit="row", unit_scale=True, disable=None, leave=False) as bar:
        # Scoring holds little else, and each batch costs some milliseconds on one core.
        for frame in table.frames(columns, batch_scale=2):
            yield frame
            bar.update(len(frame))
