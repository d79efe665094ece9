"""SQL that says what a cell means. DuckDB's own guess of a column's type can change its values."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from .._data import MISSING as MISSING

MAY_GROUP_BY_POINTS = r"-?(0|[1-9]\d{0,2}(\.\d{3})?)"
_LISTED_MISSING = "', '".join(MISSING)
_MINUS = "\N{MINUS SIGN}"
_READ_AS_THEY_ARE = {"tinyint", "utinyint", "smallint", "integer", "bigint", "float", "double"}
_OTHER_NUMBERS = {"boolean", "usmallint", "uinteger", "ubigint", "hugeint", "decimal"}


class Marks(NamedTuple):
    decimal: str = "."
    thousands: str | None = None


def native_kind(type_id: str) -> Literal["numbers", "dates", "durations"] | None:
    if type_id in _READ_AS_THEY_ARE | _OTHER_NUMBERS:
        return "numbers"
    if type_id.startswith(("date", "timestamp")):
        return "dates"
    return "durations" if type_id == "interval" else None


def is_whole_number_type(type_id: str) -> bool:
    return type_id in _READ_AS_THEY_ARE - {"float", "double"}


def native(cell: str, type_id: str) -> str:
    """A typed cell as a number. Times are in seconds."""
    kind = native_kind(type_id)
    if kind == "numbers":
        return f"{cell}::DOUBLE" if type_id in _OTHER_NUMBERS else cell
    return _seconds(f"{cell}::TIMESTAMP" if kind == "dates" else cell)


def _seconds(time: str) -> str:
    return f"epoch_us({time}) / 1e6::DOUBLE"


def text(cell: str) -> str:
    return f"nullif(trim({cell}::VARCHAR), '')"


def identifier(cell: str) -> str:
    """The same in any format of a file: 7.0 is 7, and an e-mail address is in lower case."""
    word = text(cell)
    return (
        f"CASE WHEN contains({word}, '@') THEN lower({word}) WHEN ends_with({word}, '.0') "
        f"THEN regexp_replace({word}, '^(-?\\d+)\\.0$', '\\1') ELSE {word} END"
    )


def is_present(cell: str) -> str:
    """Among numbers or dates. In a column of text, `NA` and `None` are labels like any other."""
    return f"lower({text(cell)}) NOT IN ('{_LISTED_MISSING}')"


def number(cell: str, marks: Marks) -> str:
    return _number_or_word(cell, marks, "('true')", "('false')")


def plain_number(cell: str, marks: Marks) -> str:
    """A number that can mean nothing else, NaN if the cell is missing, and otherwise null."""
    is_padded = f"{cell} < '!' OR {cell} BETWEEN '00' AND '0:' OR contains({cell}, '_')"
    is_missing = f"lower({cell}) IN ('{_LISTED_MISSING}') IS NOT FALSE"
    return (
        f"coalesce(CASE WHEN NOT ({is_padded}) THEN {number(cell, marks)} END, "
        f"CASE WHEN {is_missing} THEN 'NaN'::DOUBLE END)"
    )


def flag(cell: str, marks: Marks) -> str:
    return _number_or_word(cell, marks, "('true', 'yes', 'y')", "('false', 'no', 'n')")


def _number_or_word(cell: str, marks: Marks, ones: str, zeros: str) -> str:
    # Beside a decimal comma, a point may separate thousands; this makes such a cell no number.
    # So does an underscore, which DuckDB would skip.
    swaps = f"',._{_MINUS}', '.!!-'" if marks.decimal == "," else f"'_{_MINUS}', '!-'"
    word, digits = f"lower({text(cell)})", text(cell)
    if marks.thousands:
        mark = {" ": "\\pZ", "'": "[''\N{RIGHT SINGLE QUOTATION MARK}]"}.get(
            marks.thousands, f"[{marks.thousands}]"
        )
        grouped = (
            f"[-+{_MINUS}]?[1-9]\\d{{0,2}}({mark}\\d{{2,3}})*{mark}\\d{{3}}([{marks.decimal}]\\d*)?"
        )
        bare = f"regexp_replace({digits}, '{mark}', '', 'g')"
        digits = f"CASE WHEN regexp_full_match({digits}, '{grouped}') THEN {bare} ELSE {digits} END"
    from_word = f"CASE WHEN {word} IN {ones} THEN 1 WHEN {word} IN {zeros} THEN 0 END"
    return f"coalesce(try_cast(translate({digits}, {swaps}) AS DOUBLE), {from_word})"


def date(cell: str, _marks: Marks | None = None) -> str:
    """Year first only: 01/02/03 has three readings."""
    year_first = f"regexp_matches({text(cell)}, '^\\d{{4}}[-/]\\d')"
    moment = f"try_cast({text(cell)} AS TIMESTAMPTZ)::TIMESTAMP"
    return f"CASE WHEN {year_first} THEN {_seconds(moment)} END"


def duration(cell: str, _marks: Marks) -> str:
    return _seconds(f"try_cast({text(cell)} AS INTERVAL)")


def is_formatted_number(cell: str) -> str:
    """Also true of `$1,234.50`, `12,5` and `(7%)`."""
    digits = "(\\d+|\\d{1,3}([,.''\\pZ]\\d{3})+)?[.,]?\\d+([eE][-+]?\\d+)?"
    before, after = f"[-+{_MINUS}(\\p{{Sc}}\\pZ]*", "[%)\\p{Sc}\\pZ]*"
    return f"regexp_full_match({text(cell)}, '{before}{digits}{after}')"


def is_zero_padded(cell: str) -> str:
    return f"regexp_matches({text(cell)}, '^0\\d')"


CONVERTERS: dict[str, Callable[[str, Marks], str]] = {
    "numbers": number,
    "flags": flag,
    "dates": date,
    "durations": duration,
}
