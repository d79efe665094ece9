"""A tree's questions in SQL, which must give each row the answer of `Condition.holds`."""

import datetime
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .._data import folded
from ._conditions import Condition, moment
from ._dialects import Dialect

_MISSING_NUMBERS = "'', 'na', 'nan', '-nan'"


def sql_text(text: str, dialect: Dialect) -> str:
    if dialect.name == "mysql" and not (text.isascii() and "\\" not in text):
        # Neither NO_BACKSLASH_ESCAPES nor the client's character set can change this.
        return f"_utf8mb4 X'{text.encode().hex()}'"
    if dialect.name:
        from sqlglot import exp

        return exp.Literal.string(text).sql(dialect.name)
    # Two backslashes are one character in some engines, and two in others.
    quoted = "'" + text.replace("'", "''").replace("\\", r"' || SUBSTR('\\', 1, 1) || '") + "'"
    return f"({quoted})" if "\\" in text else quoted


def sql_test(condition: Condition, spellings: Sequence[str] | None, dialect: Dialect) -> str:
    """It is true where the condition holds, and false or NULL elsewhere."""
    cell = _quoted_name(condition.column, dialect)
    text = dialect.text.format(cell=cell)
    if condition.kind == "text":
        return _of_labels(condition, spellings, text, dialect)
    is_missing = f"COALESCE(LOWER(TRIM({text})), '') IN ({_MISSING_NUMBERS})"
    if condition.value is None:
        return is_missing
    seconds = np.format_float_positional(condition.value, precision=6, trim="-")
    parts = {
        "cell": cell,
        "text": text,
        "fail": dialect.fail.format(text=text),
        "seconds": seconds,
    }
    if condition.kind in ("dates", "durations"):
        parts["microseconds"] = str(round(condition.value * 1e6))
    if condition.kind == "dates":
        cut = moment(condition.value)
        parts["cut"] = str(cut)
        parts["short_cut"] = str(cut.date() if cut.time() == datetime.time() else cut)
    test = _template(condition, dialect).format_map(parts)
    return f"CASE WHEN {is_missing} THEN {str(bool(condition.if_missing)).upper()} ELSE {test} END"


def _template(condition: Condition, dialect: Dialect) -> str:
    if condition.kind == "dates":
        return dialect.before
    if condition.kind == "flags":
        return f"{dialect.flag} = 0"
    if condition.kind == "numbers":
        # An exponent makes it a float, where a decimal might be rounded twice.
        cut = repr(condition.value)
        return f"{dialect.number} <= {cut if 'e' in cut else cut.removesuffix('.0') + 'e0'}"
    if dialect.within is None:
        raise ValueError(
            f"the rule asks about {condition.column!r}, which holds durations, and "
            f"{dialect.name} has no type for those; turn it into a number of days, and fit again"
        )
    return dialect.within


def _quoted_name(name: str, dialect: Dialect) -> str:
    if dialect.name is None:
        return '"' + name.replace('"', '""') + '"'
    from sqlglot import exp

    # SQLite takes an unknown name in double quotes for text, but not one in MySQL's backticks.
    style = "mysql" if dialect.name == "sqlite" else dialect.name
    return exp.to_identifier(name, quoted=True).sql(style)


def _of_labels(
    condition: Condition, spellings: Sequence[str] | None, text: str, dialect: Dialect
) -> str:
    """Each label is matched as loosely as its other spellings allow, as in `matched_labels`."""
    tidy = dialect.tidied.format(text=text)
    n_folded = Counter(map(folded, spellings or ()))
    n_tidied = Counter(map(_tidied, spellings or ()))
    in_any_case = []
    in_own_case = []
    exactly = []
    for label in condition.value or ():
        if n_folded[folded(label)] == 1:
            in_any_case += _lowered(label, dialect)
        elif n_tidied[_tidied(label)] == 1:
            in_own_case += [sql_text(form, dialect) for form in _normal_forms(_tidied(label))]
        else:
            exactly.append(sql_text(label, dialect))
    if condition.if_missing and spellings is not None:
        in_any_case.append("''")
    lists = {
        f"LOWER({tidy})": in_any_case,
        dialect.cased.format(text=tidy): in_own_case,
        dialect.cased.format(text=text): exactly,
    }
    tests = [
        f"{cell} IN ({', '.join(dict.fromkeys(labels))})"
        for cell, labels in lists.items()
        if labels
    ]
    return " OR ".join([*tests, f"{text} IS NULL"] if condition.if_missing else tests)


def _lowered(label: str, dialect: Dialect) -> list[str]:
    """What the engine's `LOWER` makes of the label's spellings. Some lower only A to Z."""
    key = folded(label)
    label = _tidied(label)
    cases = [
        key,
        f"{key}.0",
        "true",
        "false",
        label,
        label.upper(),
        label.title(),
        label.capitalize(),
    ]
    forms = (form for case in cases if folded(case) == key for form in _normal_forms(case))
    return [
        sql_text(form.lower(), dialect) if form.isascii() else f"LOWER({sql_text(form, dialect)})"
        for form in forms
    ]


def _tidied(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def _normal_forms(label: str) -> list[str]:
    return [unicodedata.normalize("NFC", label), unicodedata.normalize("NFD", label)]
