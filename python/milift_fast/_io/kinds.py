"""What a column of text holds, judged from every cell, and what to say of a cell that is odd."""

import re
from typing import Literal

import duckdb

from .._data import MOST_CODES
from .._messages import option
from . import cells
from .csv import TextOptions
from .table import RawTable
from .workbook import DURATION
from .written_cells import written_kind

Kind = Literal["numbers", "dates", "durations", "text"]

_MOST_STRAYS = 0.05


def kind_of_text(table: RawTable, name: str) -> Kind:
    cell = table.cell(name)
    n_values, n_numbers, n_dates, n_formatted, is_padded = table.fetch(
        f"SELECT count(*), count({cells.number(cell, table.marks)}), count({cells.date(cell)}), "
        f"count_if({cells.is_formatted_number(cell)}), bool_or({cells.is_zero_padded(cell)}) "
        f"AND count_if(contains({cell}::VARCHAR, '{table.marks.decimal}')) < count(*) / 2 "
        f"FROM (SELECT DISTINCT {cell} FROM cells) WHERE {cells.is_present(cell)}"
    )[0]
    if not n_values:  # only empty cells, or only words such as NA
        has_words = table.fetch(f"FROM cells WHERE {cells.text(cell)} IS NOT NULL LIMIT 1")
        return "text" if has_words else "numbers"
    if n_dates == n_values:
        return "dates"
    if table.is_sheet and _holds_durations(table, name):
        return "durations"
    # Stray words among numbers are a fault to report, unless they all look like codes.
    if n_values in (n_numbers, n_formatted) or n_formatted > max(n_values / 2, MOST_CODES):
        return "text" if is_padded else "numbers"
    return written_kind(table, name) or "text"


def stray_word(table: RawTable, name: str) -> tuple[int, str] | None:
    """A row and its cell, if only a few cells of a column of text are no number or date."""
    cell = table.cell(name)
    is_parsed = (
        f"{cells.number(cell, table.marks)} IS NOT NULL OR {cells.date(cell)} IS NOT NULL "
        f"OR {cells.is_formatted_number(cell)}"
    )
    ((word, share),) = table.fetch(
        "SELECT min(word) FILTER (is_stray), sum(n) FILTER (is_stray) / sum(n) FROM "
        f"(SELECT {cells.text(cell)} AS word, n, NOT ({is_parsed}) AS is_stray "
        f"FROM (SELECT {cell}, count(*) AS n FROM cells GROUP BY ALL) "
        f"WHERE {cells.is_present(cell)})"
    )
    return row_with(table, name, word) if word and share < _MOST_STRAYS else None


def first_unreadable(
    table: RawTable, name: str, kind: str, counts: str = "true"
) -> tuple[int, str] | None:
    """The first row, among those for which the SQL `counts` holds, that is not of this kind."""
    cell = table.cell(name)
    converted = cells.CONVERTERS[kind](cell, table.marks)
    return table.first_row(
        cells.text(cell), f"{counts} AND {cells.is_present(cell)} AND {converted} IS NULL"
    )


def row_with(table: RawTable, name: str, text: str) -> tuple[int, str] | None:
    cell = cells.text(table.cell(name))
    return table.first_row(cell, f"{cell} = {duckdb.ConstantExpression(text)}")


def unreadable_cell(table: RawTable, name: str, kind: str, row: int, text: str) -> ValueError:
    return ValueError(
        f"column {table.find(name)!r} of {table.title} holds {text[:60]!r} in data row "
        f"{row:,}, where {'numbers' if kind == 'flags' else kind} belong; "
        + _advice(text, kind, table.options)
    )


def _advice(text: str, kind: str, options: TextOptions) -> str:
    if kind in ("dates", "durations"):
        return "write dates as 2024-12-31, and durations as 5 days"
    if not any(letter.isdigit() for letter in text):
        words = "; yes, no, true and false also work" if kind == "flags" else ""
        return f"correct that cell, or leave it empty{words}"
    remedies = []
    text = text.strip("$€£%() \N{NO-BREAK SPACE}")
    if re.fullmatch(r"[-+]?[\d .']*,\d+", text) and options.decimal != ",":
        remedies.append(f"{option('decimal', ',')} if its comma is the decimal mark")
    if grouped := re.fullmatch(r"[-+]?\d{1,3}(([,.'\s])\d{2,3})+?((?!\2)[.,]\d*)?", text):
        mark = " " if grouped[2].isspace() else grouped[2]
        if mark != options.thousands:
            remedies.append(f"{option('thousands', mark)} if that groups its digits")
    advice = f"write numbers as 1234{options.decimal or '.'}5, with no units or grouping"
    return advice + (options.or_pass(", or ".join(remedies)) if remedies else "")


def refuse_doubtful_points(table: RawTable, name: str, head: list[str]) -> None:
    """`950` beside `1.200` may mean twelve hundred. `head` holds the first cells present."""
    may_be_grouped = all(re.fullmatch(cells.MAY_GROUP_BY_POINTS, text) for text in head)
    if table.options.decimal or table.marks != cells.Marks() or not may_be_grouped:
        return
    cell = table.cell(name)
    word = cells.text(cell)
    present = f"SELECT {word} FROM cells WHERE {cells.is_present(cell)}"
    with_point = f"SELECT {cell} FROM cells WHERE contains({cell}::VARCHAR, '.')"
    pointed = table.fetch(f"SELECT {word} FROM ({with_point}) WHERE {word} <> '.' LIMIT 1")
    is_other = f"NOT regexp_full_match({word}, '{cells.MAY_GROUP_BY_POINTS}')"
    if not pointed or table.fetch(f"{present} AND {is_other} LIMIT 1"):
        return
    has_whole = table.fetch(f"{present} AND NOT contains({word}, '.') AND {word} <> '0' LIMIT 1")
    if table.is_sheet or table.shown_marks == {"."}:
        # What writes 950 with no decimals would write 1.200 as 1.2.
        is_padded = table.fetch(f"{present} AND {word} LIKE '%.%0' LIMIT 1")
        is_doubtful = bool(has_whole and is_padded)
    else:
        has_zero = table.fetch(f"{present} AND {word} = '0' LIMIT 1")
        suits_commas = table.separator == ";" or "," in table.shown_marks
        is_doubtful = bool(has_whole or has_zero or suits_commas)
    if is_doubtful:
        raise ValueError(
            f"column {table.find(name)!r} of {table.title} holds amounts such as "
            f"{pointed[0][0]!r}, whose point could be decimal or separate thousands; write them "
            "as 1234.5"
            + table.options.or_pass(f"{option('thousands', '.')} or {option('decimal', '.')}")
        )


def _holds_durations(table: RawTable, name: str) -> bool:
    cell = table.cell(name)
    is_duration = f"regexp_full_match({cells.text(cell)}, '{DURATION}')"
    has_one = table.fetch(f"FROM cells WHERE {is_duration} LIMIT 1")
    return bool(has_one) and not first_unreadable(table, name, "durations")
