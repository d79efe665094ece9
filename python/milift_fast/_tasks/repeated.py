"""Keeps a customer from being on a list twice."""

import re
from typing import NamedTuple

import numpy as np

from .._checks import Finding
from .._data import (
    MIN_ROWS_TO_SHOW,
    Column,
    Labels,
    Numbers,
    holds_contact_details,
    identifies_people,
    is_named_as_an_id,
    is_named_for_people,
)
from .._inputs import Array
from .._io import RepeatFinder, Source
from .notes import Notes

_GLANCED_ROWS = 2_000
_GLANCED_CELLS = 200_000
# Customers with rows of their own may share these.
_SHARED = re.compile(
    r"household|(?<![a-z])hh|store|shop|branch|product|sku|item|campaign|region|name$|street"
    r"|(?<!mail)(?<!mail[_ ])addr|employee|device|card|account|acct",
    re.I,
)
_LEVEL = re.compile(r"id\d+", re.I)  # id1 and id2 number levels, such as a home and its people
_THINGS = re.compile("store|shop|branch|product|sku|item|campaign|region", re.I)


class Repeated(NamedTuple):
    """`is_copy` marks the rows that equal an earlier one, if any does."""

    is_copy: Array | None
    findings: list[Finding]


def repeated_customers(source: Source, notes: Notes) -> Repeated:
    """Rows that only look alike are different customers, so it takes an identifier to tell."""
    finder = RepeatFinder(source)
    headings = [*source.names, *source.index_cells]
    columns = finder.first_rows(headings, min(_GLANCED_CELLS // len(headings), _GLANCED_ROWS))
    findings = []
    has_noted = False
    for headings in _identifiers(columns, source.named_index):
        repeats = finder.search(headings)
        named = " and ".join(map(repr, headings))
        if repeats.n_copies and not has_noted:
            has_noted = True
            notes.note(
                f"left out the rows that equal an earlier one, {named} and all "
                f"({repeats.n_copies:,}), so that nobody is listed twice"
            )
        if repeats.n_conflicts:
            first, second = repeats.rows_in_conflict
            message = (
                f"{named} repeats in rows that differ otherwise ({repeats.n_conflicts:,}), such as "
                f"data rows {first:,} and {second:,}, so a customer could be listed twice. Keep "
                "one row for each"
            )
            findings.append(Finding("repeated_rows", headings[0], message, is_serious=True))
    return Repeated(finder.is_copy, findings)


def _identifiers(columns: dict[str, Column], index: list[str]) -> list[list[str]]:
    """The headings of each identifier. Of those that a table has, only the surest sort counts."""
    people = [
        name
        for name, column in columns.items()
        if _is_personal(name, column) and not _LEVEL.fullmatch(name)
    ]
    own = [name for name in people if not _SHARED.search(name) and _is_no_address(columns[name])]
    ids = [name for name in own if is_named_as_an_id(name)]
    # A bare `id` may number the rows, and so not tell whether a customer has two.
    if customer_ids := [name for name in ids if not re.fullmatch(r"(?i)(id|uuid|guid)", name)]:
        return [[name] for name in customer_ids]
    found = [[name] for name in ids or own]
    if not ids and index not in found and _names_rows(index, columns):
        found.append(index)
    return found or [[name] for name in people if is_named_as_an_id(name)][:1]


def _is_personal(name: str, column: Column) -> bool:
    """In a short table, the name and the contents must do without a count of people."""
    if not isinstance(column, Labels):
        return False
    if len(column.labels) < min(MIN_ROWS_TO_SHOW, len(column.values_present()) / 2):
        return False  # a placeholder, or the shop's own number
    if is_named_as_an_id(name) or holds_contact_details(column):
        return True
    if not is_named_for_people(name):
        return False
    try:
        amounts = np.array([*column.labels, "nan"], np.float64)
    except ValueError:
        return identifies_people(name, column)
    return identifies_people(name, Numbers(amounts[column.codes]))


def _is_no_address(column: Column) -> bool:
    """Neighbours share a street or an IP address."""
    labels = column.labels[:1] if isinstance(column, Labels) else []
    return not any(re.fullmatch(r"(\d+\.){3}\d+|\d+\w?,? .*[A-Za-z].*", label) for label in labels)


def _names_rows(index: list[str], columns: dict[str, Column]) -> bool:
    """An index of days, stores or a few segments sorts customers, and does not name them."""
    levels = [columns[heading] for heading in index if not _THINGS.search(heading)]
    return any(
        isinstance(level, Labels) and len(level.labels) > level.n_rows / 4 for level in levels
    )
