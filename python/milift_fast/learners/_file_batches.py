"""An experiment's file as batches."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._inputs import warn
from .._io import FileTable, columns
from .._network import Batches

_DUCKDB_BYTES = 250_000_000
_RULES: list[columns.Rule] = ["flags", "weights", "chances"]


def file_batches(
    source: Path,
    roles: Sequence[str | None],
    features: Sequence[str] | None,
    share: slice,
    control: Any,
) -> Batches:
    """`roles` names the outcome, the treatment, the weight, the propensity and the groups."""
    table = FileTable(source, memory=_DUCKDB_BYTES)
    for row in table.stray_rows:
        warn(f"left out a row of {source.name} that holds {row}")
    taken = {table.find(name) for name in roles if name is not None}
    if isinstance(features, str):
        raise TypeError(f"features is {features!r}; pass a list of names")
    names = [name for name in table.names if name not in taken]
    names = names if features is None else list(dict.fromkeys(map(table.find, features)))
    if clash := taken.intersection(names):
        raise ValueError(f"{clash.pop()!r} cannot be a feature, since another argument names it")
    wanted: dict[Any, str] = columns.as_kinds(
        table, {name: columns.kind_of(table, name) for name in names}
    )
    wanted[0] = columns.numbers(table, str(roles[0]), flags=True)
    for role, (name, rule) in enumerate(zip(roles[1:4], _RULES, strict=True), 1):
        if role == 1 and control is not None:
            is_text = isinstance(control, str)
            wanted[role] = (columns.labels if is_text else columns.numbers)(table, str(name))
            wanted[role] += "::VARCHAR" * is_text
        elif name is not None:
            wanted[role] = columns.checked(table, name, rule)
    if roles[4] is not None:
        wanted[4] = columns.labels(table, roles[4])

    def batches() -> Iterator[tuple[Any, ...]]:
        for frame in itertools.islice(table.frames(wanted), share.start, None, share.step):
            yield frame[names], *map(frame.get, range(len(roles)))

    return batches
