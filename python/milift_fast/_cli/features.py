"""Decides which columns a model may learn from, and reads them."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from .._checks import leak_evidence, unusable_reason
from .._checks.columns import IDENTIFIER
from .._encoding import Encoder
from .._encoding.encoder import NumberCoding
from .._inputs import Array
from .._tables import FileTable, Kind
from .files import Notes
from .options import Options

# For each target: which rows are on its true side, and the words for false and for true.
Sides = Sequence[tuple[Array, tuple[str, str]]]


def training_features(
    table: FileTable,
    given: Options,
    roles: Iterable[str | None],
    rows: Array,
    sides: Sides,
    notes: Notes,
) -> pd.DataFrame:
    """The usable columns, for all of the file's rows, judged on `rows`."""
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
    frame, leaks = table.frame({name: table.kind(name) for name in names}), {}
    for name in (name for name in names if name not in only | kept):
        column = frame[name].iloc[rows]
        if reason := unusable_reason(name, column):
            del frame[name]
            notes.note(f"left out {name!r}, which is {reason}; --keep overrides this")
            if reason == IDENTIFIER and (n_repeats := int(column.dropna().duplicated().sum())):
                notes.warn(
                    f"{n_repeats:,} rows repeat a value of {name!r}. If they are the same "
                    "customers, the result looks surer than it is; keep one row for each"
                )
        elif found := next(filter(None, (leak_evidence(column, *side) for side in sides)), None):
            leaks[name] = found
    if leaks:
        evidence = "".join(f"\n  {name!r}: {found}" for name, found in leaks.items())
        flags = " ".join(f"--ignore {shlex.quote(name)}" for name in leaks)
        raise ValueError(
            f"these columns look as if they were recorded after the campaign:{evidence}\n"
            f"Leave them out with {flags}\n"
            "If one was known beforehand, name it in --keep or --features."
        )
    if frame.columns.empty:
        raise ValueError(f"no column of {table.source} is usable; add features, or use --keep")
    return frame


def features_for(encoder: Encoder, table: FileTable) -> pd.DataFrame:
    """The columns that a model was fitted on, each read as it was then."""
    if not encoder.has_names and any(name not in table for name in encoder.names):
        raise ValueError(
            "the model was fitted on columns with no names; head them x0, x1 and so on, or fit it "
            "on a data frame"
        )

    def kind(coding: Any) -> Kind:
        return coding.kind if isinstance(coding, NumberCoding) else "text"

    return table.frame({coding.name: kind(coding) for coding in encoder.codings})


def _named(table: FileTable, values: Sequence[str]) -> set[str]:
    names = (name for value in values for name in ([value] if value in table else value.split(",")))
    return {table.find(name) for name in names}
