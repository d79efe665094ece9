"""An experiment's file as batches."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._data import Batch, Field
from .._inputs import Array, warn
from .._io import Reading, Rule, Source, checked_numbers
from .._network import Batches

_DUCKDB_BYTES = 250_000_000


def file_batches(
    path: Path,
    roles: Sequence[str | None],
    features: Sequence[str] | None,
    share: slice,
    control: Any,
) -> Batches:
    """`roles` names the outcome, the treatment, the weight, the propensity and the groups."""
    source = Source(path, memory=_DUCKDB_BYTES)
    for row in source.stray_rows:
        warn(f"left out a row of {path.name} that holds {row}")
    taken = {source.find(name) for name in roles if name is not None}
    if isinstance(features, str):
        raise TypeError(f"features is {features!r}; pass a list of names")
    if features is None:
        features = [name for name in source.names if name not in taken]
    names = list(dict.fromkeys(map(source.find, features)))
    if clash := taken.intersection(names):
        raise ValueError(f"{clash.pop()!r} cannot be a feature, since another argument names it")
    feature_fields = source.fields(source.kinds(names))
    is_labelled = isinstance(control, str)
    readings: list[Reading] = [
        "flags",
        "text" if is_labelled else "flags",
        "numbers",
        "numbers",
        "ids",
    ]
    role_fields = [
        None if name is None else source.field(name, reading)
        for name, reading in zip(roles, readings, strict=True)
    ]
    outcome, treatment, weight, propensity, groups = role_fields

    def numbers(batch: Batch, field: Field | None, rule: Rule) -> Array | None:
        return checked_numbers(batch, field, source.title, rule) if field else None

    def batches() -> Iterator[tuple[Any, ...]]:
        every = source.batches([*feature_fields, *filter(None, role_fields)])
        for batch in itertools.islice(every, share.start, None, share.step):
            if is_labelled and treatment:
                arm: Array | None = batch.column(treatment).to_array()
            else:
                arm = numbers(batch, treatment, "flags" if control is None else "numbers")
            yield (
                batch.table(feature_fields),
                numbers(batch, outcome, "numbers"),
                arm,
                numbers(batch, weight, "weights"),
                numbers(batch, propensity, "chances"),
                groups and batch.array(groups),
            )

    return batches
