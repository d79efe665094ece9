"""Puts several logs together, and gives a log its outcomes from a second table."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data import Field, folded
from .._inputs import Array
from .._io import Source, checked_numbers
from .._messages import UsageError, option
from .design import Design, named_columns
from .logs import chance_column
from .notes import Notes
from .outcome import outcome_field


def joined_tables(tables: Sequence[Any]) -> Any:
    """Several logs as one frame. What one lacks is blank there, and an arm's chance is 0."""
    import narwhals.stable.v2 as nw

    frames = [nw.from_native(table, eager_only=True) for table in tables]
    if len({frame.implementation for frame in frames}) > 1:
        raise ValueError("the tables are of different kinds; give all as paths or as like frames")
    types = {name: kind for frame in frames for name, kind in frame.schema.items()}
    chances = [name for name in types if chance_column("") in str(name)]
    try:
        frames = [
            frame.with_columns(
                nw.lit(0.0).cast(types[name]).alias(name)
                for name in chances
                if name not in frame.columns
            )
            for frame in frames
        ]
        joined = nw.concat(frames, how="diagonal")
    except Exception as error:
        raise ValueError(
            f"the tables cannot be put together ({error}); give all in the same format"
        ) from error
    return nw.maybe_reset_index(joined).to_native()


def join_outcomes(log: Source, outcomes: Source, design: Design, notes: Notes) -> None:
    """Adds the outcome columns of a second table. A customer's amounts add up; flags do not."""
    if not design.id or not design.outcome:
        raise UsageError(f"{option('outcomes')} needs {option('id')} and {option('outcome')}")
    if design.outcome in log:
        raise ValueError(f"both tables have a column {design.outcome!r}; drop it from {log.title}")
    keys, ids = _hashes(outcomes, design.id), _hashes(log, design.id)
    if len(np.unique(ids)) < len(ids):
        raise ValueError(
            f"{design.id!r} repeats in {log.title}, so an outcome would count twice; give a log "
            f"for each campaign, and as many tables in {option('outcomes')}"
        )
    _check_strangers(log, outcomes, design.id, ~np.isin(keys, ids), notes)
    known, customer = np.unique(keys, return_inverse=True)
    places = known.searchsorted(ids).clip(max=len(known) - 1)
    is_found = known[places] == ids
    if not (is_found.all() or design.absent_is_zero):
        raise ValueError(
            f"{np.count_nonzero(~is_found):,} of the log's {len(ids):,} customers are not in "
            f"{outcomes.title}. If that means that they bought nothing, say so with "
            f"{option('absent_is_zero', True)}"
        )
    others = filter(None, [design.cost_outcome, design.received, *design.guardrails])
    names = named_columns(outcomes, [design.outcome, *(name for name in others if name not in log)])
    cost = folded(design.cost_outcome or "")
    added = {}
    for name in sorted(names):
        field, values = _outcome_column(outcomes, name, design)
        is_flag = np.isin(values[~np.isnan(values)], (0, 1)).all() and folded(field.name) != cost
        totals = np.bincount(customer, values)
        if len(known) < len(keys):
            how = "once, as it holds only 0 and 1" if is_flag else "as the sum of their rows"
            notes.warn(f"customers repeat in {outcomes.title}, and {field.name!r} counts {how}")
        totals = totals.clip(0, 1) if is_flag else totals
        added[field.name] = np.where(is_found, totals[places], 0.0)
    log.add_columns(added)


def require_like_identifiers(joined: Source, name: str, sizes: Sequence[int]) -> None:
    """A customer who is spelt in two ways in two logs could fall on both sides of a split."""
    exact, loose = (_hashes(joined, name, loosely=loosely) for loosely in (False, True))

    def n_alike(rows: slice) -> int:
        return len(np.unique(exact[rows])) - len(np.unique(loose[rows]))

    tables = itertools.starmap(slice, itertools.pairwise(np.cumsum([0, *sizes])))
    # If one log has both spellings, they are different customers.
    if (n_respelt := n_alike(slice(None))) and not any(map(n_alike, tables)):
        raise ValueError(
            f"some values of {name!r} differ between the tables only in case or leading zeros "
            f"({n_respelt:,}); write them alike in all"
        )


def _outcome_column(outcomes: Source, name: str, design: Design) -> tuple[Field, Array]:
    """Gaps in the main outcome are left as NaN, if the user has said to drop them."""
    is_main = folded(name) == folded(design.outcome or "")
    if is_main:
        field = outcome_field(outcomes, name, design.success, None)
    else:
        field = outcomes.field(name, "flags")
    parts = [
        batch.array(field)
        if is_main and design.drop_missing
        else checked_numbers(batch, field, outcomes.title)
        for batch in outcomes.batches([field])
    ]
    return field, np.concatenate(parts)


def _hashes(source: Source, name: str, *, loosely: bool = False) -> Array:
    field = source.hashes(name, "", loosely=loosely)
    return np.concatenate([batch.array(field) for batch in source.batches([field])])


def _check_strangers(
    log: Source, outcomes: Source, name: str, is_stranger: Array, notes: Notes
) -> None:
    """Outcomes of people who are not in the log may be those of its customers, respelt."""
    if not is_stranger.any():
        return
    keys, ids = (_hashes(source, name, loosely=True) for source in (outcomes, log))
    if len(respelt := np.flatnonzero(is_stranger & np.isin(keys, ids))):
        raise ValueError(
            f"{name!r} in data row {respelt[0] + 1:,} of {outcomes.title} differs from the log's "
            f"only in case or leading zeros ({len(respelt):,} in all); write it alike in both"
        )
    if is_stranger.all():
        raise ValueError(f"no {name!r} of {outcomes.title} is in the log; write it alike in both")
    notes.warn(
        f"left out the rows of {outcomes.title} whose {name!r} is not in the log "
        f"({is_stranger.sum():,} of {len(is_stranger):,}); check that it is this campaign's"
    )
