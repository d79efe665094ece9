"""Decides which columns a model may learn from, and reads them."""

import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from .._checks import leak_evidence, unusable_reason
from .._checks.columns import CONSTANT, copied_rows
from .._encoding import Encoder
from .._encoding.encoder import NumberCoding
from .._tables import FileTable, Kind, columns
from .experiment import Sides
from .notes import Notes
from .options import Options

_REPEATS = (
    "at least {:,} rows repeat {}. If they are the same customers, the result looks better and "
    "surer than it is; keep one row for each"
)
_YEAR_LAST = re.compile(r"(\d{1,2}[-/. ]\w{1,9}|[A-Za-z]{3,9} \d{1,2},?)[-/. ]\d\d(\d\d)?( .*)?")


def candidate_features(
    table: FileTable, given: Options, roles: Iterable[str | None], notes: Notes
) -> dict[str, str]:
    """SQL for each column that the options allow."""
    taken = {table.find(name) for name in roles if name}
    only, ignored, kept = (_named(table, own) for own in (given.features, given.ignore, given.keep))
    if only and ignored:
        raise ValueError("--features and --ignore are both given; use one of them")
    if clash := sorted((only | kept) & (taken | ignored)):
        raise ValueError(
            f"{clash[0]!r} cannot be a feature, since another option names it; drop one"
        )
    if not only and (n_nameless := len(table.headings) - len(table.names)):
        notes.note(f"left out the columns with no name ({n_nameless})")
    names = [
        name
        for name in table.names
        if name in ((only | kept) if only else set(table.names) - taken - ignored)
    ]
    if not names:
        raise ValueError(f"{table.source} has no columns left to learn from; add some features")
    kinds = {name: columns.kind_of(table, name) for name in names}
    for name in (name for name in names if kinds[name] == "text"):
        if stray := columns.stray_word(table, name):
            notes.warn(
                f"{name!r} is read as text, because of a few cells such as {stray[:60]!r}. If it "
                "holds amounts or dates, leave those cells empty"
            )
    return columns.as_kinds(table, kinds)


def usable_features(
    table: FileTable, given: Options, frame: pd.DataFrame, sides: Sides, notes: Notes
) -> list[str]:
    """The candidates that pass the checks. `frame` holds them, for some or all of the rows."""
    exempt = _named(table, [*given.features, *given.keep])
    usable, leaks = list(frame), {}
    for name, column in frame.items():
        head = column.head(100).dropna()
        if len(head) and all(isinstance(own, str) and _YEAR_LAST.fullmatch(own) for own in head):
            notes.warn(
                f"{name!r} is read as text, since dates such as {head.iloc[0][:40]!r} are "
                "ambiguous; write them as 2024-12-31 for the model to use their order"
            )
        if name in exempt:
            continue
        if reason := unusable_reason(name, column, table.n_rows):
            usable.remove(name)
            notes.note(f"left out {name!r}, which is {reason}; --keep overrides this")
            if reason != CONSTANT and (n_repeats := int(column.dropna().duplicated().sum())):
                notes.warn(_REPEATS.format(n_repeats, f"a value of {name!r}"))
        elif found := next(filter(None, (leak_evidence(column, *side) for side in sides)), None):
            leaks[name] = found
    if n_copies := copied_rows(frame):
        notes.warn(_REPEATS.format(n_copies, "another row's features"))
    if leaks:
        evidence = "".join(f"\n  {name!r}: {found}" for name, found in leaks.items())
        flags = " ".join(f"--ignore {shlex.quote(name)}" for name in leaks)
        raise ValueError(
            f"these columns look as if they were recorded after the campaign:{evidence}\n"
            f"Leave them out with {flags}\n"
            "If one was known beforehand, name it in --keep or --features."
        )
    if not usable:
        raise ValueError(f"no column of {table.source} is usable; add features, or use --keep")
    return usable


def features_for(encoder: Encoder, table: FileTable) -> dict[str, str]:
    """SQL for the columns that a model was fitted on, each read as it was then."""
    if not encoder.has_names and any(name not in table for name in encoder.names):
        raise ValueError(
            "the model was fitted on columns with no names; head them x0, x1 and so on, or fit it "
            "on a data frame"
        )

    def kind(coding: Any) -> Kind:
        return coding.kind if isinstance(coding, NumberCoding) else "text"

    return columns.as_kinds(table, {coding.name: kind(coding) for coding in encoder.codings})


def _named(table: FileTable, values: Sequence[str]) -> set[str]:
    names = (name for value in values for name in ([value] if value in table else value.split(",")))
    return {table.find(name) for name in names}
