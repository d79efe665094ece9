"""How each engine is made to read a cell as `predict` does, or to stop.

In a template, `{cell}` is the quoted column and `{text}` is that cast to text. `{fail}` stops the
query, in the engines that would otherwise read `$1,150` or `03/04/2024` as something else.
"""

from typing import NamedTuple

from .. import _inputs


class Dialect(NamedTuple):
    """Templates for one engine.

    Attributes:
        name: As sqlglot knows it.
        tidied: The text with no padding, and with one space between words.
        cased: Makes `{text}` compare by its characters, whatever the column's collation.
        number: The cell as a 64-bit float, to which a 32-bit one must be widened before a cut.
        flag: The same, where the cell may be a boolean.
        before: Whether the cell is before the time `{cut}`, in UTC.
        within: Whether it is a duration of up to `{seconds}`. `None` if the engine has none.
    """

    name: str | None
    text: str
    tidied: str
    cased: str
    number: str
    flag: str
    before: str
    within: str | None
    fail: str = ""


def _single_spaced(*others: str) -> str:
    """For engines with no regular expressions. It shortens runs of up to eight spaces."""
    text = "{text}"
    for space in (*others, "'  '", "'  '", "'  '"):
        text = f"REPLACE({text}, {space}, ' ')"
    return f"TRIM({text})"


_DIGITS = "REPLACE(REPLACE(LOWER({text}), 'false', '0'), 'true', '1')"
_LOOKS_ISO = "{text} LIKE '____-__-__%'"
_ZONELESS = "REPLACE({text}, '+00:00', '')"


def _or_words(number: str) -> str:
    return f"CASE LOWER(TRIM({{text}})) WHEN 'false' THEN 0 WHEN 'true' THEN 1 ELSE {number} END"


def _if_number(cell: str) -> str:
    """SQLite casts any text, but finds the result equal to it only if it spells a number."""
    number = f"CAST({cell} AS DOUBLE PRECISION)"
    return f"CASE WHEN {number} = {cell} THEN {number} ELSE {{fail}} END"


# Spark, MySQL and BigQuery read a name in double quotes as text. None of them has the type TEXT,
# which every question names, so they reject the query.
PORTABLE = Dialect(
    name=None,
    text="CAST({cell} AS TEXT)",
    tidied=_single_spaced("'\t'", "'\n'", "'\r'", "'\N{NO-BREAK SPACE}'"),
    cased="({text} || '')",
    number=_if_number("{cell}"),
    flag=_or_words(
        "CASE WHEN TRIM({text}, ' +-.0123456789') = '' "
        "THEN CAST({text} AS DOUBLE PRECISION) ELSE {fail} END"
    ),
    # With no zone, times sort as their text. A zoned one needs a type, and only a typed cell lies
    # before a year that is written with a leading zero.
    before=(
        f"CASE WHEN NOT {_LOOKS_ISO} THEN {{fail}} = 0 "
        f"WHEN {_ZONELESS} NOT LIKE '%:%+%' AND {_ZONELESS} NOT LIKE '%:%-%' "
        "THEN REPLACE({text}, 'T', ' ') < '{short_cut}' "
        "WHEN {cell} < '02262-01-01' THEN {cell} < '{cut}+00' ELSE {fail} = 0 END"
    ),
    within="{cell} <= INTERVAL '{seconds} seconds'",
    fail="ABS(-9223372036854775807 - LENGTH(SUBSTR({text}, 1, 1)))",  # overflows
)

_MYSQL_NUMBER = (
    "CASE WHEN {text} REGEXP '^ *[-+]?[0-9]*[.]?[0-9]*([eE][-+]?[0-9]+)? *$' "
    "OR HEX({cell}) IN ('0', '1') THEN CAST({cell} AS DOUBLE) ELSE {fail} END"  # BIT(1) is no text
)

_NAMED = [
    Dialect(
        name="duckdb",
        text="CAST({cell} AS TEXT)",
        tidied=r"TRIM(REGEXP_REPLACE({text}, '[\s\v\pZ]+', ' ', 'g'))",
        cased='({text} COLLATE "binary")',
        number="CAST({cell} AS DOUBLE)",
        flag=f"CAST({_DIGITS} AS DOUBLE)",
        before="EPOCH_US({cell}) < EPOCH_US(TIMESTAMP '{cut}')",
        within="{cell} <= INTERVAL '{seconds} seconds'",
    ),
    Dialect(
        name="postgres",
        text="CAST({cell} AS TEXT)",
        tidied=(
            r"TRIM(REGEXP_REPLACE({text}, '[\s\u00a0\u2000-\u200a\u202f\u205f\u3000]+', ' ', 'g'))"
        ),
        cased='({text} COLLATE "C")',
        number="CAST({cell} AS DOUBLE PRECISION)",
        flag=f"CAST({_DIGITS} AS DOUBLE PRECISION)",
        before="EXTRACT(EPOCH FROM {cell}) < EXTRACT(EPOCH FROM TIMESTAMP '{cut}')",
        within="{cell} <= INTERVAL '{seconds} seconds'",
    ),
    Dialect(
        name="sqlite",
        text="CAST({cell} AS TEXT)",
        tidied=_single_spaced("CHAR(9)", "CHAR(10)", "CHAR(13)", "CHAR(160)"),
        cased="({text} COLLATE BINARY)",
        number=_if_number("{cell}"),
        flag=_or_words(_if_number("{cell}")),
        before=(
            f"COALESCE(CASE WHEN {_LOOKS_ISO} THEN JULIANDAY({{cell}}) END, {{fail}}) "
            "< JULIANDAY('{cut}')"
        ),
        within=None,
        fail="JSON_EXTRACT('[]', 'not a number or a date: ' || {text})",
    ),
    Dialect(
        name="spark",
        text="CAST({cell} AS STRING)",
        tidied=r"TRIM(REGEXP_REPLACE({text}, r'[\s\pZ]+', ' '))",
        cased="{text}",
        number="COALESCE(CAST({cell} AS DOUBLE), {fail})",
        flag=f"COALESCE(CAST({_DIGITS} AS DOUBLE), {{fail}})",
        before=(
            "CASE WHEN TYPEOF({cell}) = 'timestamp' THEN {cell} < TIMESTAMP '{cut}Z' "
            "WHEN TYPEOF({cell}) IN ('date', 'timestamp_ntz') "
            "THEN CAST({cell} AS TIMESTAMP_NTZ) < TIMESTAMP_NTZ '{cut}' ELSE {fail} END"
        ),
        within="{cell} <= INTERVAL '{seconds}' SECOND",
        fail="RAISE_ERROR('not a number or a date: ' || {text})",
    ),
    Dialect(
        name="mysql",
        # The default collations ignore case and accents.
        text="(CONVERT({cell} USING utf8mb4) COLLATE utf8mb4_0900_bin)",
        tidied="TRIM(REGEXP_REPLACE({text}, '[[:space:]]+', ' '))",
        cased="{text}",
        number=_MYSQL_NUMBER,
        flag=_or_words(_MYSQL_NUMBER),
        before=(
            "CASE WHEN {text} REGEXP '^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([ T][0-9:.]+)?$' "
            "THEN CAST({cell} AS DATETIME(6)) < TIMESTAMP '{cut}' ELSE {fail} END"
        ),
        within=None,
        fail="EXP(1000 + LENGTH({text}))",  # overflows
    ),
    Dialect(
        name="bigquery",
        text="CAST({cell} AS STRING)",
        tidied=r"TRIM(REGEXP_REPLACE(COLLATE({text}, ''), r'[\s\v\pZ]+', ' '))",
        cased="COLLATE({text}, '')",
        number="CAST({cell} AS FLOAT64)",
        flag=f"CAST({_DIGITS} AS FLOAT64)",
        before="CAST({cell} AS TIMESTAMP) < TIMESTAMP '{cut}+00'",
        within="{cell} <= INTERVAL {microseconds} MICROSECOND",
    ),
    Dialect(
        name="snowflake",
        text="CAST({cell} AS TEXT)",
        tidied=r"TRIM(REGEXP_REPLACE(COLLATE({text}, ''), '[\\s\u00a0]+', ' '))",
        cased="COLLATE({text}, '')",
        number="CAST({cell} AS DOUBLE)",
        flag=f"CAST({_DIGITS} AS DOUBLE)",
        # Adding no time turns a date into a timestamp, and keeps a timestamp's zone.
        before="DATE_PART(EPOCH_MICROSECOND, DATEADD(SECOND, 0, {cell})) < {microseconds}",
        within=None,
    ),
]
DIALECTS = {str(dialect.name): dialect for dialect in _NAMED}


def dialect_named(name: str | None) -> Dialect:
    if name is None:
        return PORTABLE
    _inputs.require_choice("dialect", name, tuple(DIALECTS))
    return DIALECTS[name]
