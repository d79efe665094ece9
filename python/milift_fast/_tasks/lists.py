"""Makes a contact list from a table of any size."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._data import Batch, Field
from .._inputs import Array
from .._io import Extended, NewCells, NewColumn, Source
from .._messages import option
from .._metrics import Money, Offers, in_currency, of_actions
from ..policy import printable
from .notes import Notes
from .prices import Prices
from .spool import spooled

# Scoring holds little else, and each batch costs some milliseconds on one core.
BATCH_SCALE = 2


class Forecast(NamedTuple):
    """Where a list's predicted effects come from.

    Attributes:
        headings: Of the columns that it adds to the list.
        of_batch: Gives each row's effects, and those columns. Any of them may have a column for
            each treated arm.
    """

    fields: Sequence[Field]
    arms: Sequence[Any]
    headings: Sequence[str]
    of_batch: Callable[[Batch], tuple[Array, list[Array]]]


@dataclass
class Totals:
    sizes: Array  # the rows that get each action
    spend: float = 0.0
    profit: float = 0.0
    does_any_pay: bool = False


def contact_list(
    source: Source, forecast: Forecast, prices: Prices, prefix: str, is_copy: Array | None = None
) -> tuple[Extended, Totals]:
    """The rows that `policy.allocate` would choose, with the limit spent over the whole table.

    A row that `is_copy` of another can gain nothing, and so takes none of the limit.
    """
    has_action = len(forecast.arms) > 1
    columns = [NewColumn(prefix + name) for name in (*forecast.headings, "expected_profit")]
    if has_action:
        columns.insert(0, NewColumn(f"{prefix}action", forecast.arms))
    require_new(source, [column.heading for column in columns])
    totals = Totals(np.zeros(len(forecast.arms) + 1, np.int64))

    def scored() -> Iterator[tuple[Offers, list[Array]]]:
        for batch in source.batches([*forecast.fields, *prices.fields], scale=BATCH_SCALE):
            effect, added = forecast.of_batch(batch)
            if is_copy is not None:
                effect = (effect.T * ~is_copy[batch.span.start : batch.span.stop]).T
            value, costs = prices.in_batch(batch)
            money = Money.of(value, dict(enumerate(costs)), batch.n_rows, range(len(costs)))
            yield Offers.of(effect, money), added

    def decided(
        batches: Iterable[tuple[Offers, list[Array]]], allocated: Array | None
    ) -> Iterator[NewCells]:
        for offers, added in batches:
            actions = offers.best_actions()
            totals.does_any_pay |= bool(actions.any())
            if allocated is not None:
                n_done = totals.sizes.sum()
                actions = np.asarray(allocated[n_done : n_done + len(actions)])
            profits = offers.profits(actions)
            totals.sizes += np.bincount(actions, minlength=len(totals.sizes))
            totals.spend += of_actions(offers.costs, actions).sum()
            totals.profit += profits.sum()
            cells = [of_actions(each, actions) if each.ndim > 1 else each for each in added]
            yield NewCells([*([actions] if has_action else []), *cells, profits], actions > 0)

    with tempfile.TemporaryFile() as spool:
        cells = decided(scored(), None)
        if prices.limit.total is not None:
            batches = spooled(scored(), spool)
            offers = (offers for offers, _ in batches)
            cells = decided(batches, prices.limit.allocate(offers, source.n_rows, source.ranked))
        return Extended(source, columns, cells, highest_first=columns[-1].heading), totals


def summary_of_list(totals: Totals, arms: Sequence[Any], currency: str) -> list[str]:
    n_contacts = totals.sizes[1:].sum()
    if not n_contacts:
        offer = "no row's best offer for its cost" if arms[1:] else "none that pays"
        reason = "no contact is predicted to pay"
        return [
            f"The list is empty: {f'{offer} fits the limit' if totals.does_any_pay else reason}."
        ]
    by_arm = [
        f"  {printable(str(label))}: {size:,} ({size / totals.sizes.sum():.0%})"
        for label, size in zip(arms, totals.sizes[1:], strict=True)
    ]
    spend = in_currency(f"{totals.spend:,.2f}", currency)
    profit = in_currency(f"{totals.profit:,.2f}", currency)
    per_contact = in_currency(f"{totals.profit / n_contacts:,.3f}", currency)
    return [
        *(by_arm if arms[1:] else []),
        f"Spend: {spend} in total.",
        f"Forecast profit: {profit} in total, {per_contact} per contact. This is the model's "
        "forecast, not a measurement.",
    ]


def require_new(source: Source, headings: Iterable[str]) -> None:
    for heading in headings:
        if heading in source or heading in source.index_cells:
            raise ValueError(
                f"{source.title} already has a column {heading!r}; give the new ones other names "
                f"with {option('prefix', 'new_')}"
            )


def write(rows: Extended, out: Path, notes: Notes) -> None:
    if n_cells := rows.write(out):
        notes.note(
            f"put a ' before cells that a spreadsheet would run as formulas ({n_cells:,}); a "
            ".parquet output keeps them as they were"
        )
