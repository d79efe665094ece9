"""Rows of a sheet that are no customers: units under the header, and totals at the foot."""

import re
from collections.abc import Iterator
from typing import Any

from duckdb import DuckDBPyConnection

from . import cells

_FOOT_ROWS, _HEAD_ROWS, _LEAST_ROWS, _MOST_COLUMNS = 6, 30, 5, 30
_TOTAL = re.compile(
    r"((grand |sub-?)?(totals?|totale|totaal)|sum|summe|gesamt|all|average|mean):?", re.I
)
_NUMBER = re.compile(r"[-+(]?[$€£]?[\d.,' ]*\d([eE][-+]?\d+)?[%)]?|[-+]?inf(inity)?", re.I)
_DATE = re.compile(r"\d{4}-\d\d-")
_UNIT = re.compile(r"[(\[].*[)\]]|[$€£%]")


def stray_rows(
    connection: DuckDBPyConnection, table: str, first: int, width: int, marks: cells.Marks
) -> Iterator[tuple[int, str]]:
    """The id and a description of each, among the rows from id `first` on."""
    rows = f"SELECT rowid, * FROM {table} WHERE rowid >= {first}"
    ((last,),) = connection.execute(f"SELECT max(rowid) FROM {table}").fetchall()

    def fetched(which: str) -> dict[int, list[str]]:
        found = connection.execute(f"{rows} {which}").fetchall()
        return {number: [(cell or "").strip() for cell in row[:width]] for number, *row in found}

    if len(head := fetched(f"LIMIT {_HEAD_ROWS}")) <= _LEAST_ROWS:
        return
    if _holds_units(*head.values()):
        yield min(head), f"units ({_shown(head[min(head)])})"
    foot = fetched(f"AND rowid > {last - _HEAD_ROWS}")
    for number in list(foot)[_LEAST_ROWS:][-_FOOT_ROWS:]:
        above = [own for at, own in (head | foot).items() if at < number]
        if _sums_up(foot[number], above, connection, f"({rows})", number, marks):
            # Means, counts and notes follow a total.
            yield from ((at, f"totals ({_shown(own)})") for at, own in foot.items() if at >= number)
            return


def _holds_units(first: list[str], *others: list[str]) -> bool:
    """It has no number, and words where the others have numbers."""
    if set("".join(first)) == {"-"}:  # no column has a unit
        return True
    over_numbers = []
    for own, *below in zip(first, *others, strict=True):
        present = [cell for cell in below if cell.lower() not in cells.MISSING]
        if len(present) > 2 and all(
            _NUMBER.fullmatch(cell) or _DATE.match(cell) for cell in present
        ):
            over_numbers.append(own)
    words = [text for text in over_numbers if text.lower() not in cells.MISSING]
    is_plain = len(words) > 1 or any(map(_UNIT.fullmatch, words)) or words == [*filter(None, first)]
    return (
        bool(words)
        and is_plain
        and not any(_NUMBER.fullmatch(cell) or _DATE.match(cell) for cell in first)
    )


def _sums_up(
    row: list[str],
    some_above: list[list[str]],
    connection: DuckDBPyConnection,
    rows: str,
    number: int,
    marks: cells.Marks,
) -> bool:
    """A label alone proves nothing, and neither does one small count that happens to add up."""
    is_labelled = any(map(_TOTAL.fullmatch, row))

    def stands_out(at: int) -> bool:  # which spares most files the query
        return _size(row[at]) > 1.5 * max(_size(own[at]) for own in some_above)

    figures = (at for at, text in enumerate(row) if _NUMBER.fullmatch(text))
    n_sums = 0
    for at in [at for at in figures if is_labelled or stands_out(at)][:_MOST_COLUMNS]:
        value = cells.number(f"c{at}", marks)
        own, others = (f"({value}) FILTER (rowid {sign} {number})" for sign in "=<")
        query = f"SELECT sum{own}, sum{others}, max{others}, avg{others} FROM {rows}"
        figure, total, highest, mean = connection.execute(query).fetchall()[0]
        if not figure or not highest:
            continue
        # Subtotals above it double the sum.
        is_sum = min(abs(total / figure - times) for times in (1, 1 + is_labelled)) < 1e-4
        is_mean = abs(mean / figure - 1) < 1e-4 and figure != highest
        if is_sum and figure > 1.2 * highest:
            n_sums += 1 + (is_labelled or figure > 10 * highest)
        n_sums += 2 * (is_labelled and is_mean)
    return n_sums > 1


def _size(text: str) -> float:
    """Roughly, whichever the marks."""
    whole = re.sub(r"[.,](\d{1,2}|\d{4,})$|[eE].*", "", text) if _NUMBER.fullmatch(text) else ""
    return float(re.sub(r"\D", "", whole)[:30] or 0)


def _shown(row: Any) -> str:
    return ", ".join(repr(cell[:20]) for cell in list(filter(None, row))[:3])
