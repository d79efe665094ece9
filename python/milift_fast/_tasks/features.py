"""Decides which columns a model may learn from, and reads them."""

import shlex
from collections.abc import Iterable, Sequence

from .._checks import UNUSABLE, Context, Finding, Names
from .._data import Encoder, NumberCoding
from .._io import FileTable, Kind, columns
from .notes import Notes
from .options import Features


def candidate_features(
    table: FileTable, given: Features, roles: Iterable[str | None], notes: Notes
) -> dict[str, Kind]:
    """Each column that the options allow, and what it holds."""
    taken = {table.find(name) for name in roles if name}
    only, ignored, kept = (
        named_columns(table, names) for names in (given.features, given.ignore, given.keep)
    )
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
                f"{name!r} is read as text, because of a few cells such as {stray[1][:60]!r} in "
                f"data row {stray[0]:,}. If it "
                "holds amounts or dates, leave those cells empty"
            )
    return kinds


def context_of(table: FileTable, given: Features) -> Context:
    keep, features, ignored = (
        named_columns(table, names) for names in (given.keep, given.features, given.ignore)
    )
    return Context(Names(), keep, table.n_rows, features=features, ignored=ignored)


def usable_features(
    table: FileTable, candidates: dict[str, Kind], findings: Sequence[Finding], notes: Notes
) -> dict[str, Kind]:
    """The candidates that the findings leave. A leak stops the work."""
    usable, leaks = dict(candidates), {}
    for finding in findings:
        name = str(finding.column)
        if finding.kind == "leak":
            leaks[name] = finding.message
        elif finding.kind in UNUSABLE:
            del usable[name]
            notes.findings.append(finding)
            notes.note(
                f"left out {name!r}, which is {UNUSABLE[finding.kind]}; --keep overrides this"
            )
        else:
            notes.found([finding])
    if leaks:
        evidence = "".join(f"\n  {message.rpartition('. ')[0]}" for message in leaks.values())
        flags = " ".join(f"--ignore {shlex.quote(name)}" for name in leaks)
        raise ValueError(
            f"these columns would give the result away:{evidence}\nLeave them out with {flags}\n"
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
    kinds: dict[str, Kind] = {
        coding.name: coding.kind if isinstance(coding, NumberCoding) else "text"
        for coding in encoder.codings
    }
    return columns.as_kinds(table, kinds)


def named_columns(table: FileTable, values: Sequence[str]) -> set[str]:
    names = (name for value in values for name in ([value] if value in table else value.split(",")))
    return {table.find(name) for name in names}
