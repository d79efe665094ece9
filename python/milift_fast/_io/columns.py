"""Checked SQL for a table's columns, so that a bad cell is found before any long work starts."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import duckdb

from .._inputs import warn
from . import cells
from .csv import CsvOptions
from .table import FileTable

Kind = Literal["numbers", "dates", "durations", "text"]

Rule = Literal["flags", "weights", "costs", "chances"]

# SQL for a wrong value, and what belongs there.
_RULES = {
    "flags": ("{0} NOT IN (0, 1)", "0 and 1, or no and yes"),
    "weights": ("{0} < 0", "weights of 0 or more"),
    "costs": ("{0} < 0", "costs of 0 or more"),
    "chances": ("{0} <= 0 OR {0} >= 1", "chances strictly between 0 and 1"),
}
_MOST_CODES = 20
_MOST_STRAYS = 0.05


def kind_of(table: FileTable, name: str) -> Kind:
    """What the column holds, judged from every row."""
    cell, decimal = table.cell(name), table.options.decimal
    if table.microseconds_per_tick(name):
        return "durations"
    if native := cells.native_kind(table.type_of(name)):
        return native
    n_values, n_numbers, n_dates, n_formatted, is_padded = table.fetch(
        f"SELECT count(*), count({cells.number(cell, table.marks)}), count({cells.date(cell)}), "
        f"count_if({cells.is_formatted_number(cell)}), bool_or({cells.is_zero_padded(cell)}) "
        f"AND count_if(contains({cell}::VARCHAR, '{decimal}')) < count(*) / 2 "
        f"FROM (SELECT DISTINCT {cell} FROM cells) WHERE {cells.is_present(cell)}"
    )[0]
    if not n_values:  # only empty cells, or only words such as NA
        return "text" if any(value.label for value in commonest(table, name, 10)) else "numbers"
    if is_padded:
        return "text"
    # Stray words among numbers are a fault to report, unless they all look like codes.
    if n_values in (n_numbers, n_formatted) or n_formatted > max(n_values / 2, _MOST_CODES):
        return "numbers"
    return "dates" if n_dates == n_values else "text"


def stray_word(table: FileTable, name: str) -> tuple[int, str] | None:
    """In a column of text, a row and its cell, if only a few such are no number or date."""
    cell = table.cell(name)
    parsed = f"{cells.number(cell, table.marks)} IS NOT NULL OR {cells.date(cell)} IS NOT NULL"
    formatted = cells.is_formatted_number(cell)
    ((word, share),) = table.fetch(
        "SELECT min(word) FILTER (is_stray), sum(n) FILTER (is_stray) / sum(n) FROM "
        f"(SELECT {cells.text(cell)} AS word, n, NOT ({parsed} OR {formatted}) "
        f"AS is_stray FROM (SELECT {cell}, count(*) AS n FROM cells GROUP BY ALL) "
        f"WHERE {cells.is_present(cell)})"
    )
    if not word or share >= _MOST_STRAYS:
        return None
    return _first(
        table, cells.text(cell), f"{cells.text(cell)} = {duckdb.ConstantExpression(word)}"
    )


def is_all_numbers(table: FileTable, name: str) -> bool:
    lost = _lost(table, name, cells.number(table.cell(name), table.marks))
    return kind_of(table, name) == "numbers" and lost is None


class Value(NamedTuple):
    stored: Any
    label: str | None  # as trimmed text
    n_rows: int


def commonest(table: FileTable, name: str, limit: int) -> list[Value]:
    # Counted first, since turning every cell into text is slow.
    counted = f"SELECT {(cell := table.cell(name))}, count(*) AS n FROM cells GROUP BY ALL"
    query = (
        f"SELECT {cell}, {cells.text(cell)}, n FROM ({counted}) ORDER BY 3 DESC, 2 LIMIT {limit}"
    )
    return list(map(Value._make, table.fetch(query)))


def which_of(table: FileTable, name: str, groups: Sequence[Sequence[Value]]) -> str:
    """The number of the group that holds a row's value, or -1."""
    branches = (
        f"WHEN {table.cell(name)} = {duckdb.ConstantExpression(value.stored)} THEN {at}"
        for at, group in enumerate(groups)
        for value in group
    )
    return f"(CASE {' '.join(branches)} ELSE -1 END)::TINYINT"


def as_kinds(table: FileTable, kinds: Mapping[str, Kind]) -> dict[str, str]:
    return {name: _as_kind(table, name, kind) for name, kind in kinds.items()}


def numbers(table: FileTable, name: str, needed: str = "true", *, flags: bool = False) -> str:
    """A column with a number wherever `needed` holds. With `flags`, yes and no are 1 and 0."""
    value = _as_kind(table, name, "flags" if flags else "numbers", needed)
    if found := _first(table, value, f"{needed} AND isfinite({value}) IS NOT TRUE"):
        raise ValueError(
            f"column {table.find(name)!r} of {table.source} has no finite number in data row "
            f"{found[0]:,}; fill it in, with 0 if that is what it means, or remove the row"
        )
    return value


def with_gaps(table: FileTable, name: str, needed: str) -> str:
    """Numbers or flags, which are null where they are missing."""
    value = _as_kind(table, name, "flags", needed)
    return value if cells.is_whole_number_type(table.type_of(name)) else f"nullif({value}, 'NaN')"


def checked(table: FileTable, name: str, rule: Rule, needed: str = "true") -> str:
    """Numbers that keep to the rule wherever `needed` holds."""
    is_wrong, expected = _RULES[rule]
    value = numbers(table, name, needed, flags=rule == "flags")
    if found := _first(table, value, f"{needed} AND ({is_wrong.format(value)})"):
        raise ValueError(
            f"column {table.find(name)!r} of {table.source} is {found[1]:g} in data row "
            f"{found[0]:,}; it must hold {expected}"
        )
    return value


def labels(table: FileTable, name: str, needed: str = "true") -> str:
    """A column with a label wherever `needed` holds, spelt the same in any format of the file."""
    cell = value = table.cell(name)
    if not cells.is_whole_number_type(table.type_of(name)):
        value = f"regexp_replace({cells.text(cell)}, '^(-?\\d+)\\.0+$', '\\1')"
    missing = f"{value} IS NULL"
    if value != cell and kind_of(table, name) != "text":
        missing += f" OR NOT {cells.is_present(cell)}"
    if found := _first(table, value, f"{needed} AND ({missing})"):
        raise ValueError(
            f"column {table.find(name)!r} of {table.source} has no label in data row "
            f"{found[0]:,}; give every row one, or remove the row"
        )
    return value if value != cell else f"coalesce({cell}, 0)"


def unchecked(table: FileTable, name: str) -> str:
    """Numbers and dates if the file says that they are, and otherwise text. It cannot fail."""
    cell, own_type = table.cell(name), table.type_of(name)
    return cells.native(cell, own_type) if cells.native_kind(own_type) else cells.text(cell)


def _first(table: FileTable, value: str, condition: str) -> tuple[int, Any] | None:
    """The number and value of the first row that meets the condition."""
    # Numbering rows takes one thread, so it waits until there is something to find.
    if not table.fetch(f"SELECT 1 FROM cells WHERE {condition} LIMIT 1"):
        return None
    numbered = f"SELECT row_number() OVER () AS n, {value} AS v, {condition} AS met FROM cells"
    return tuple(table.fetch(f"SELECT n, v FROM ({numbered}) WHERE met LIMIT 1")[0])


def _lost(
    table: FileTable, name: str, converted: str, needed: str = "true"
) -> tuple[int, str] | None:
    """The first row whose value the conversion would make missing."""
    cell = table.cell(name)
    return _first(
        table, cells.text(cell), f"{needed} AND {cells.is_present(cell)} AND {converted} IS NULL"
    )


def _as_kind(
    table: FileTable, name: str, kind: Kind | Literal["flags"], needed: str = "true"
) -> str:
    cell, own_type, options = table.cell(name), table.type_of(name), table.options
    if kind == "text":
        return cells.text(cell)
    if tick := table.microseconds_per_tick(name):
        if kind == "durations":
            return f"to_microseconds(({cell} * {tick}::DOUBLE)::BIGINT)"
        warn(
            f"column {table.find(name)!r} holds durations, which are read here as counts of "
            f"{tick / 1e6:g} seconds. If a model was fitted on another unit, fit it again"
        )
    if cells.native_kind(own_type) == ("numbers" if kind == "flags" else kind):
        return cells.native(cell, own_type)
    converted = cells.CONVERTERS[kind](cell, table.marks)
    if not (lost := _lost(table, name, converted, needed)):
        if table.marks == cells.Marks() and kind in ("numbers", "flags"):
            _warn_if_grouped(table, name)
        return converted
    raise ValueError(
        f"column {table.find(name)!r} of {table.source} holds {lost[1][:60]!r} in data row "
        f"{lost[0]:,}, where {'numbers' if kind == 'flags' else kind} belong; "
        + _advice(lost[1], kind, options)
    )


def _advice(value: str, kind: str, options: CsvOptions) -> str:
    if kind in ("dates", "durations"):
        return "write dates as 2024-12-31, and durations as 5 days"
    if not any(letter.isdigit() for letter in value):
        return "correct that cell, or leave it empty" + "; yes, no, true and false also work" * (
            kind == "flags"
        )
    flags = []
    if re.fullmatch(r"[-+]?[\d .']*,\d+", value) and options.decimal == ".":
        flags.append("--decimal , if its comma is the decimal mark")
    if grouped := re.fullmatch(r"[-+]?\d{1,3}(([,.'\s])\d{2,3})+?((?!\2)[.,]\d*)?", value):
        mark = " " if grouped[2].isspace() else grouped[2]
        flags += [f"--thousands {shlex.quote(mark)} if that groups its digits"] * (
            mark != options.thousands
        )
    advice = f"write numbers as 1234{options.decimal}5, with no units or grouping"
    return advice + (options.or_pass(", or ".join(flags)) if flags else "")


def _warn_if_grouped(table: FileTable, name: str) -> None:
    """`950` beside `1.200` usually means twelve hundred."""
    word = cells.text(table.cell(name))
    rows = f"SELECT {word} FROM cells WHERE {cells.is_present(table.cell(name))}"
    if table.fetch(f"{rows} AND NOT {cells.may_group_by_points(word)} LIMIT 1"):
        return
    pointed = table.fetch(f"{rows} AND contains({word}, '.') LIMIT 1")
    if pointed and table.fetch(f"{rows} AND NOT contains({word}, '.') LIMIT 1"):
        warn(
            f"the point in {pointed[0][0]!r}, in column {table.find(name)!r}, is read as a decimal "
            "mark. If it separates thousands, remove it from such cells"
            + table.options.or_pass("--thousands .")
        )
