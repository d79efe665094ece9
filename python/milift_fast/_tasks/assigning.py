"""Draws each customer's arm from a hash, so that it is the same in any order, file or run."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from .._data import MOST_ARMS, Field, folded, scrambled
from .._inputs import Array, require_share
from .._io import Extended, NewCells, NewColumn, Source
from .._messages import option
from .._report import Paragraph, Report, Section
from .._results import Floats
from ..policy import printable
from .deciding import checked_output, open_customers
from .design import listed_option, named_columns
from .lists import require_new, write
from .logs import ARM, chance_column, checked_salt, draws_of
from .memory import Memory
from .notes import Notes
from .strata import stratum_ids


def assign(
    customers: Any,
    *,
    id: str,
    arms: Mapping[Any, float] | Sequence[str],
    salt: str,
    group: str | None = None,
    strata: str | Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    prefix: str = "",
    memory_limit: str | int = "1GB",
    **text_options: Any,
) -> Any:
    """Every customer, with a random `arm` and each arm's chance as `propensity_LABEL`.

    Args:
        customers: A pandas, polars or Arrow table; or the path of a file, a folder or a glob.
        id: The column of identifiers. Rows that share one share an arm.
        arms: Each arm's share, by label. They add up to 1.
        salt: The test's name. Another one gives independent arms.
        group: The column of stores or households to assign whole.
        strata: Columns within each of whose combinations the shares are to be exact. An arm then
            depends on who else is in the table.
        out: Stream the rows to this file. The other options are as in `decide`.

    Returns:
        A frame, as `decide` gives; or with `out`, a `Report` of each arm's rows.
    """
    labels, shares = _shares_by_label(arms)
    out_path = checked_output(out, customers)
    with Notes().collecting() as notes:
        source = open_customers(customers, memory_limit, text_options, notes)
        columns = [NewColumn(prefix + ARM, labels)]
        columns += [NewColumn(prefix + chance_column(label)) for label in labels]
        require_new(source, [column.heading for column in columns])
        unit = source.hashes(id, checked_salt(salt))
        unit = source.hashes(group, salt) if group else unit
        batches: Iterator[Array] = (draws_of(batch.array(unit)) for batch in source.batches([unit]))
        if names := sorted(named_columns(source, listed_option(strata))):
            Memory.of(memory_limit).require(70 * source.n_rows, "balancing strata")
            batches = iter([_balanced(source, unit, [source.field(name, "ids") for name in names])])
        sizes = np.zeros(len(labels), np.int64)

        def assigned() -> Iterator[NewCells]:
            for draws in batches:
                numbers = shares.cumsum()[:-1].searchsorted(draws, "right")
                sizes[:] += np.bincount(numbers, minlength=len(labels))
                yield NewCells([numbers + 1, *(np.full(len(draws), share) for share in shares)])

        rows = Extended(source, columns, assigned())
        if not out_path:
            return rows.to_frame()
        write(rows, out_path, notes)
    lines = [
        Paragraph(f"  {printable(label)}: {size:,} ({size / source.n_rows:.1%})")
        for label, size in zip(labels, sizes, strict=True)
    ]
    data = {"rows": source.n_rows, "arms": dict(zip(labels, sizes.tolist(), strict=True))}
    background = notes.background("", f"Wrote {source.n_rows:,} rows to {out_path}.")
    return Report(title="Assignment", background=background, sections=[Section("", lines, data)])


def _shares_by_label(arms: Mapping[Any, float] | Sequence[str]) -> tuple[list[str], Floats]:
    """In the order of the labels, so that the order in which they were given does not matter."""
    example = option("arms", {"none": 0.2, "mail": 0.8})
    try:
        pairs = (text.rpartition("=") for text in listed_option(arms))
        shares = sorted((label.strip(), float(share)) for label, _, share in pairs)
    except ValueError:
        raise ValueError(f"give each arm a label and a share, as in {example}") from None
    labels = [label for label, _ in shares]
    if not all(labels) or not 1 < len(set(map(folded, labels))) == len(labels) <= MOST_ARMS + 1:
        raise ValueError(f"name from 2 to {MOST_ARMS + 1} different arms, as in {example}")
    for label, share in shares:
        require_share(f"the share of {label!r}", share)
    amounts = np.array([share for _, share in shares])
    if abs(amounts.sum() - 1) > 1e-6:
        raise ValueError(f"the arms' shares add up to {amounts.sum():g}; make that 1")
    return labels, amounts


def _balanced(source: Source, unit: Field, strata: Sequence[Field]) -> Array:
    """Draws that are evenly spaced within each stratum, in the order of the units' hashes."""
    parts = [
        (batch.array(unit), stratum_ids(strata, batch)) for batch in source.batches([unit, *strata])
    ]
    hashes, ids = map(np.concatenate, zip(*parts, strict=True))
    units, firsts, unit_of_row = np.unique(hashes, return_index=True, return_inverse=True)
    if (is_split := ids[firsts][unit_of_row] != ids).any():
        raise ValueError(
            f"the {unit.name!r} of data row {is_split.argmax() + 1:,} is in two strata, and can "
            "have one arm only; give each one stratum"
        )
    order = np.argsort(ids[firsts], kind="stable")
    _, starts, sizes = np.unique(ids[firsts][order], return_index=True, return_counts=True)
    # A random start gives each unit its exact chance, however small the stratum.
    offsets = draws_of(scrambled(np.add.reduceat(units[order], starts)))
    draws = np.empty(len(units))
    draws[order] = (np.arange(len(units)) + (offsets - starts).repeat(sizes)) / sizes.repeat(sizes)
    return draws[unit_of_row]
