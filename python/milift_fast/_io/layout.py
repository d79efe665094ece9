"""Finds a text table's separator and header. DuckDB's sniffer knows no titles, and a ragged line
defeats it, after which nobody could name that line."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

_MAX_TITLE_LINES = 10
_BREAK = "\v"  # stands for a line end inside a quoted cell
_OPENING = r'(?<![^\n,;\t| ])"'
# With doubled quotes, and with Spark's backslashes.
_QUOTED = [
    re.compile(_OPENING + own + '"', re.S) for own in (r'(?:[^"]|"")*+', r'(?:[^"\\]|\\.)*+')
]
_FIGURE = re.compile(r"[-+]?[\d.,]+")


class Layout(NamedTuple):
    separator: str
    n_title_lines: int
    width: int


def layout_of(head: str, separator: str | None, has_title: bool) -> Layout | None:
    """`None` if no header is found."""
    each = []
    for quoted, mark in itertools.product(_QUOTED, separator or ",;\t|"):
        plain = quoted.sub(
            lambda cell: "q" * (cell[0] != '""') + _BREAK * cell[0].count("\n"), head
        )
        rows = [line.split(mark) for line in plain.split("\n")]
        widths = Counter(len(row) for row in rows if _n_filled(row))
        n_fitting, width = max(((n, own) for own, n in widths.items() if own > 1), default=(0, 1))
        if 2 * n_fitting < widths[1]:
            n_fitting, width = 0, 1
        each.append((n_fitting / max(widths.total(), 1), width, mark, rows))
    _, width, mark, rows = max(each, key=lambda own: own[:2])
    n_lines = 0
    for at, row in enumerate(rows):
        if _n_filled(row) and not (has_title and _is_title(row, rows[at + 1 :], width)):
            return Layout(mark, n_lines, len(row)) if n_lines <= _MAX_TITLE_LINES else None
        n_lines += 1 + "".join(row).count(_BREAK)
    return None


def _n_filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_title(row: list[str], below: list[list[str]], width: int) -> bool:
    if len(row) < min(width, width / 2 + 1) or (_n_filled(row) == 1 and width > 2):
        return True
    # A sheet pads its title to the table's width. Then comes a row of names, and one with figures.
    full = [own for own in below if _n_filled(own) > width / 2][:2]
    has_figures = [any(_FIGURE.fullmatch(cell.strip()) for cell in own) for own in full]
    return (
        _n_filled(row) <= width / 2 and has_figures == [False, True] and _n_filled(full[0]) == width
    )
