"""Checked SQL for a table's columns, so that a bad cell is found before any long work starts."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import duckdb

from .._inputs import warn
from . import cells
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
    if native := cells.native_kind(table.type_of(name)):
        return native
    n_values, n_numbers, n_dates, n_formatted, is_padded = table.fetch(
        f"SELECT count(*), count({cells.number(cell, decimal)}), count({cells.date(cell)}), "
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


def stray_word(table: FileTable, name: str) -> str | None:
    """In a column of text, one of the few cells that are no number or date, if they are few."""
    cell = table.cell(name)
    parsed = (
        f"{cells.number(cell, table.options.decimal)} IS NOT NULL OR {cells.date(cell)} IS NOT NULL"
    )
    formatted = cells.is_formatted_number(cell)
    ((word, share),) = table.fetch(
        "SELECT min(word) FILTER (is_stray), sum(n) FILTER (is_stray) / sum(n) FROM "
        f"(SELECT {cells.text(cell)} AS word, n, NOT ({parsed} OR {formatted}) "
        f"AS is_stray FROM (SELECT {cell}, count(*) AS n FROM cells GROUP BY ALL) "
        f"WHERE {cells.is_present(cell)})"
    )
    return str(word) if word and share < _MOST_STRAYS else None


def is_all_numbers(table: FileTable, name: str) -> bool:
    lost = _lost(table, name, cells.number(table.cell(name), table.options.decimal))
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


def _first(table: FileTable, value: str, condition: str) -> tuple[int, float] | None:
    """The number and value of the first row that meets the condition."""
    # Numbering rows takes one thread, so it waits until there is something to find.
    if not table.fetch(f"SELECT 1 FROM cells WHERE {condition} LIMIT 1"):
        return None
    numbered = f"SELECT row_number() OVER () AS n, {value} AS v, {condition} AS met FROM cells"
    return tuple(table.fetch(f"SELECT n, v FROM ({numbered}) WHERE met LIMIT 1")[0])


def _lost(table: FileTable, name: str, converted: str, needed: str = "true") -> str | None:
    """A value that the conversion would make missing."""
    cell = table.cell(name)
    where = f"{needed} AND {cells.is_present(cell)} AND {converted} IS NULL"
    found = table.fetch(f"SELECT {cells.text(cell)} FROM cells WHERE {where} LIMIT 1")
    return str(found[0][0]) if found else None


def _as_kind(
    table: FileTable, name: str, kind: Kind | Literal["flags"], needed: str = "true"
) -> str:
    cell, own_type, options = table.cell(name), table.type_of(name), table.options
    if kind == "text":
        return cells.text(cell)
    if cells.native_kind(own_type) == ("numbers" if kind == "flags" else kind):
        return cells.native(cell, own_type)
    converted = cells.CONVERTERS[kind](cell, options.decimal)
    if (value := _lost(table, name, converted, needed)) is None:
        if (table.separator, options.decimal) == (";", "."):
            _warn_if_grouped(table, name)
        return converted
    advice = f"write numbers as 1234{options.decimal}5, with no units or grouping"
    if kind in ("dates", "durations"):
        advice = "write dates as 2024-12-31, and durations as 5 days"
    elif "," in value and options.decimal == ".":
        advice += options.or_pass("--decimal , if its comma is the decimal mark")
    elif kind == "flags":
        advice += "; yes, no, true and false also work"
    raise ValueError(
        f"column {table.find(name)!r} of {table.source} holds {value[:60]!r}, where "
        f"{'numbers' if kind == 'flags' else kind} belong; {advice}"
    )


def _warn_if_grouped(table: FileTable, name: str) -> None:
    """Where semicolons separate cells, `950` beside `1.200` usually means twelve hundred."""
    word = cells.text(table.cell(name))
    ((example, is_mixed),) = table.fetch(
        f"SELECT max({word}) FILTER (contains({word}, '.')), NOT bool_and(contains({word}, '.')) "
        f"AND bool_and({cells.may_group_by_points(word)}) FROM cells WHERE {cells.is_present(word)}"
    )
    if example and is_mixed:
        warn(
            f"the point in {example!r}, in column {table.find(name)!r}, is read as a decimal mark. "
            "If it separates thousands, remove it from such cells"
        )
