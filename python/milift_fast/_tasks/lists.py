"""Makes a contact list from a table of any size."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._data import Batch, Field, Table
from .._inputs import Array
from .._io import Extended, NewCells, NewColumn, Source
from .._messages import option
from .._metrics import Choice, Limit, Offers, in_currency, of_actions
from .._report import Passes
from ..policy import printable
from .exploring import Exploring, sent_actions
from .notes import Notes
from .prices import Prices
from .reasons import Reasons
from .spool import spooled

# Scoring holds little else, and each batch costs some milliseconds on one core.
BATCH_SCALE = 2


class Forecast(NamedTuple):
    """Where a list's predictions come from.

    Attributes:
        headings: Of the columns that it adds to the list.
        of_batch: Gives a batch's offers, and those columns. Any of them may have a
            column for each treated arm.
    """

    fields: Sequence[Field]
    headings: Sequence[str]
    of_batch: Callable[[Batch], tuple[Offers, list[Array]]]


@dataclass
class Totals:
    sizes: Array  # the rows that get each action
    spend: float = 0.0
    profit: float = 0.0
    does_any_pay: bool = False
    binding: tuple[str, ...] = ()
    guardrails: dict[str, float] = field(default_factory=dict)

    def add(self, offers: Offers, actions: Array) -> None:
        """With what held-out rows say that the predictions for such a list miss."""
        self.sizes += np.bincount(actions, minlength=len(self.sizes))
        for each in filter(None, (offers, offers.misses)):
            self.spend += of_actions(each.costs, actions).sum()
            self.profit += each.profits(actions).sum()
            for name, effects in each.guardrails.items():
                added = float(of_actions(effects, actions).sum())
                self.guardrails[name] = self.guardrails.get(name, 0.0) + added


class _Scored(NamedTuple):
    offers: Offers
    added: list[Array]
    is_kept: Array  # which a copy of another row is not
    drawn: Array  # the arm that exploring gives each row, or -1
    features: Table | None


def contact_list(
    source: Source,
    forecast: Forecast,
    prices: Prices,
    prefix: str,
    is_copy: Array | None = None,
    exploring: Exploring | None = None,
    reasons: Reasons | None = None,
) -> tuple[Extended, Totals]:
    """The rows that `policy.allocate` would choose, with the limits spent over the whole table.

    A row that `is_copy` of another can gain nothing, and so takes none of a limit. `exploring`
    keeps every customer, in the table's order.
    """
    outlook = prices.outlook
    doses = np.array([outlook.control, *outlook.arms], float) if outlook.are_doses else None
    columns = [NewColumn(prefix + name) for name in (*forecast.headings, "expected_profit")]
    if exploring:
        columns = exploring.columns(prefix) + columns
    elif doses is not None:
        columns.insert(0, NewColumn(f"{prefix}dose"))
    elif len(outlook.arms) > 1:
        columns.insert(0, NewColumn(f"{prefix}action", outlook.arms))
    sorted_by = None if exploring else columns[-1].heading
    columns += reasons.columns(prefix) if reasons else []
    require_new(source, [column.heading for column in columns])
    totals = Totals(np.zeros(len(outlook.arms) + 1, np.int64))
    fields = [*forecast.fields, *prices.fields, *([exploring.hashes] if exploring else [])]

    def scored() -> Iterator[_Scored]:
        for batch in source.batches(fields, scale=BATCH_SCALE):
            offers, added = forecast.of_batch(batch)
            drawn = exploring.drawn(batch) if exploring else np.full(batch.n_rows, -1, np.int8)
            is_kept = np.ones(batch.n_rows, bool)
            if is_copy is not None:
                is_kept = ~is_copy[batch.span.start : batch.span.stop]
                offers = _with_nothing_for(~is_kept, offers)
            features = batch.table(forecast.fields) if reasons else None
            yield _Scored(offers, added, is_kept, np.where(is_kept, drawn, -1), features)

    def decided(batches: Iterable[_Scored], allocated: Array | None) -> Iterator[NewCells]:
        for offers, added, is_kept, drawn, features in batches:
            actions = offers.best_actions()
            totals.does_any_pay |= bool(actions.any())
            if allocated is not None:
                n_done = totals.sizes.sum()
                actions = np.asarray(allocated[n_done : n_done + len(actions)])
            sent = sent_actions(actions, drawn)
            totals.add(offers, sent)
            cells = [of_actions(each, actions) if each.ndim > 1 else each for each in added]
            if exploring:
                cells = exploring.cells(actions, sent) + cells
            elif doses is not None or len(outlook.arms) > 1:
                cells.insert(0, actions if doses is None else doses[actions])
            cells.append(offers.profits(actions))
            cells += reasons.cells(features, actions) if reasons and features else []
            yield NewCells(cells, is_kept if exploring else actions > 0)

    with tempfile.TemporaryFile() as spool:
        cells = decided(scored(), None)
        if prices.limit != Limit():
            batches = spooled(scored(), spool)
            actions, totals.binding = _chosen(batches, prices.limit, source, exploring)
            cells = decided(batches, actions)
        return Extended(source, columns, cells, sorted_by), totals


def _chosen(
    batches: Iterable[_Scored], limit: Limit, source: Source, exploring: Exploring | None
) -> Choice:
    def choose(taken: dict[str, float]) -> Choice:
        offers = (batch.offers for batch in batches)
        return limit.choose(offers, source.n_rows, source.ranked, taken)

    if not exploring:
        return choose({})
    drawn = Passes(lambda: ((batch.offers, batch.drawn) for batch in batches))
    return exploring.choice(limit, drawn, choose)


def _with_nothing_for(is_left_out: Array, offers: Offers) -> Offers:
    def cleared(by_arm: Array) -> Array:
        return np.where(is_left_out[:, None], 0.0, by_arm)

    guardrails = {name: cleared(effects) for name, effects in offers.guardrails.items()}
    return offers._replace(
        returns=cleared(offers.returns), costs=cleared(offers.costs), guardrails=guardrails
    )


def summary_of_list(totals: Totals, prices: Prices) -> list[str]:
    arms, currency = prices.outlook.arms, prices.currency
    n_contacts = totals.sizes[1:].sum()
    if not n_contacts:
        offer = "no row's best offer for its cost" if arms[1:] else "none that pays"
        reason = f"{offer} fits the limit"
        if totals.binding:
            reason = f"no other meets {' and '.join(totals.binding)}"
        if not totals.does_any_pay:
            reason = "no contact is predicted to pay"
        return [f"The list is empty: {reason}."]
    by_arm = [
        f"  {printable(str(label))}: {size:,} ({size / totals.sizes.sum():.0%})"
        for label, size in zip(arms, totals.sizes[1:], strict=True)
    ]
    spend = in_currency(f"{totals.spend:,.2f}", currency)
    profit = in_currency(f"{totals.profit:,.2f}", currency)
    per_contact = in_currency(f"{totals.profit / n_contacts:,.3f}", currency)
    return [
        *([] if totals.does_any_pay else ["No contact is predicted to pay for itself."]),
        *(by_arm if arms[1:] else []),
        f"{'Forecast spend' if prices.has_ledger else 'Spend'}: {spend} in total.",
        *(f"Forecast extra {name!r}: {total:,.1f}." for name, total in totals.guardrails.items()),
        *([f"It is held back by {' and '.join(totals.binding)}."] if totals.binding else []),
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
