"""Sample ratio mismatch: whether each arm has as many rows as its chances call for."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._data import MOST_GROUPS, Rows
from .._results import Floats
from .._stats import p_value
from .finding import Finding

_ALARM = 0.001


def ratio_findings(
    batches: Iterable[Rows], labels: Sequence[Any] | None, shares: Floats | None
) -> list[Finding]:
    """`shares` were planned for all rows alike; without them, the rows have their chances."""
    sums: Any = 0
    by_group: Any = 0
    for rows in batches:
        if shares is None:
            treated = np.asarray(rows.propensity).reshape(rows.n_rows, -1)
            chances = np.c_[1 - treated.sum(1), treated].clip(0, 1)
        else:
            chances = np.broadcast_to(shares, (rows.n_rows, len(shares)))
        is_in = rows.arm[:, None] == np.arange(rows.n_arms)
        sums += np.array([is_in.sum(0), chances.sum(0), (chances * (1 - chances)).sum(0)])
        if rows.groups is not None:
            groups = _core.buckets(rows.groups, MOST_GROUPS)
            by_group += np.array([np.bincount(groups, e, MOST_GROUPS) for e in (is_in - chances).T])
    counts, expected, variances = sums
    if np.ndim(by_group):  # which may have been assigned whole
        variances = np.maximum(variances, np.square(by_group).sum(1))
    p_values = list(map(p_value, counts - expected.round(6), np.sqrt(variances)))
    arm = int(np.argmin(p_values))
    if p_values[arm] * (len(counts) if len(counts) > 2 else 1) >= _ALARM:
        return []
    message = (
        f"arm {(labels or range(2))[arm]!r} has {counts[arm]:,.0f} rows where its chances call for "
        f"{expected[arm]:,.0f} (a sample ratio mismatch), so rows were lost, filtered or moved "
        "after they were assigned; use every customer who was assigned, in the arm that was drawn"
    )
    return [Finding("sample_ratio", None, message, is_serious=True)]
