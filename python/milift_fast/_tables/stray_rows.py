"""Rows of a sheet that are no customers: units under the header, and totals at the foot."""

import re
from collections.abc import Iterator
from typing import Any

from duckdb import DuckDBPyConnection

from . import cells

_FOOT_ROWS, _HEAD_ROWS, _LEAST_ROWS = 3, 30, 5
_TOTAL = re.compile(
    r"(grand |sub-?|overall )?(totals?|totale|totaal|sum|summe|gesamt\w*|average|mean)( g\w+)?:?",
    re.I,
)
_NUMBER = re.compile(r"\W*\d[\d\W]*([eE][-+]?\d+)?")


def stray_rows(
    connection: DuckDBPyConnection, table: str, first: int, width: int, marks: cells.Marks
) -> Iterator[tuple[int, str]]:
    """The id and a description of each, among the rows from id `first` on."""
    rows = f"SELECT rowid, * FROM {table} WHERE rowid >= {first}"
    ((last,),) = connection.execute(f"SELECT max(rowid) FROM {table}").fetchall()
    head = connection.execute(f"{rows} LIMIT {_HEAD_ROWS}").fetchall()
    if len(head) <= _LEAST_ROWS:
        return
    if _holds_units(*(row[1 : width + 1] for row in head[:-1])):
        yield head[0][0], f"units ({_shown(head[0][1:])})"
    foot = connection.execute(f"{rows} AND rowid > {last - _HEAD_ROWS}").fetchall()[-_FOOT_ROWS:]
    for number, *row in foot:
        texts, above = (
            [(cell or "").strip() for cell in row[:width]],
            f"FROM ({rows}) WHERE rowid < {number}",
        )
        at = next(at for at, text in enumerate([*texts, "none"]) if text)
        if at < width and _TOTAL.fullmatch(texts[at]):
            is_total = not connection.execute(
                f"{above} AND c{at} = ? LIMIT 1", [row[at]]
            ).fetchall()
        else:
            is_total = (
                number == last
                and not texts[0]
                and _is_a_sum(connection, rows, number, texts, marks)
            )
        if is_total:
            yield number, f"totals ({_shown(row)})"


def _holds_units(first: tuple[Any, ...], *others: tuple[Any, ...]) -> bool:
    """It has no number, and a word where the others have numbers."""
    numeric = [
        (own or "").strip()
        for own, *below in zip(first, *others, strict=True)
        if sum(bool(_NUMBER.fullmatch(cell or "")) for cell in below) > 0.9 * len(below)
    ]
    words = [text for text in numeric if text.lower() not in cells.MISSING]
    return len(numeric) > 1 and bool(words) and not any(map(_NUMBER.fullmatch, numeric))


def _is_a_sum(
    connection: DuckDBPyConnection, rows: str, number: int, texts: list[str], marks: cells.Marks
) -> bool:
    values = [
        cells.number(f"c{at}", marks) for at, text in enumerate(texts) if _NUMBER.fullmatch(text)
    ]
    for value in values[:_HEAD_ROWS]:
        own, others = (f"({value}) FILTER (rowid {sign} {number})" for sign in "=<")
        is_sum = f"abs(sum{others} / sum{own} - 1) < 1e-4 AND sum{own} > 2 * max{others}"
        query = f"SELECT {is_sum} FROM ({rows})"
        if connection.execute(query).fetchall()[0][0]:
            return True
    return False


def _shown(row: Any) -> str:
    return ", ".join(repr(cell[:20]) for cell in list(filter(None, row))[:3])
