"""Rows that have no outcome."""

from collections.abc import Sequence

from .._checks import missing_outcome_findings
from .._io import FileTable, columns
from .arms import Arms
from .notes import Notes


def with_outcomes(table: FileTable, outcome: str, arms: Arms, may_drop: bool, notes: Notes) -> Arms:
    """The arms without those rows."""
    is_missing = f"{columns.with_gaps(table, outcome, f'{arms.sql} >= 0')} IS NULL"
    found = dict(
        table.fetch(f"SELECT {arms.sql}, count(*) FROM cells WHERE {is_missing} GROUP BY ALL")
    )
    if not any(counts := [found.get(arm, 0) for arm in range(len(arms.sizes))]):
        return arms
    names: Sequence[str] = list(map(repr, arms.labels)) if arms.labels else ("control", "treated")
    each = (
        f"{n:,} of {size:,} {name} rows"
        for name, n, size in zip(names, counts, arms.sizes, strict=True)
    )
    told = f"{sum(counts):,} rows ({', '.join(each)})"
    sizes = [size - n for size, n in zip(arms.sizes, counts, strict=True)]
    if not may_drop or not all(sizes):
        advice = ", or leave those rows out with --drop-missing" * all(sizes)
        raise ValueError(
            f"column {outcome!r} of {table.source} is missing in {told}; fill in 0 if that is what "
            f"it means{advice}"
        )
    notes.note(f"left out the rows with no {outcome!r}: {told}")
    notes.found(missing_outcome_findings(outcome, counts, arms.sizes))
    return arms._replace(
        sql=f"(CASE WHEN {is_missing} THEN -1 ELSE {arms.sql} END)::TINYINT", sizes=sizes
    )
