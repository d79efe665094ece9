"""Finds columns that were probably recorded after the campaign.

Such a column may predict little overall, but one of its values settles the outcome or the arm.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .._inputs import Array

_MIN_ROWS = 20
_MIN_SHARE_OF_SIDE = 0.01
_MIN_SURPRISE = 20.0  # chance gives so pure a group once in e^20 tries


def leak_evidence(column: pd.Series, side: Array, words: tuple[str, str]) -> str | None:
    """`side` is true or false for each row, and `words` say what false and true mean."""
    share = side.mean()
    if share in (0, 1):
        return None
    codes, values = pd.factorize(column)
    groupings: list[tuple[Array, Callable[[int], str]]] = [
        (codes + 1, lambda code: f"is {_shown(values[code - 1])}" if code else "is empty"),
        (column.notna().to_numpy(int), lambda code: "is filled in" if code else "is empty"),
    ]
    if column.dtype.kind in "biuf":  # amounts differ, but may all mean the same
        is_non_zero = (column.fillna(0) != 0).to_numpy(int)
        groupings.append((is_non_zero, lambda code: "is not 0" if code else "is 0 or empty"))
    for groups, described in groupings:
        sizes, n_true = np.bincount(groups), np.bincount(groups, side)
        chance = np.where(n_true > 0, share, 1 - share)
        is_large = sizes >= np.maximum(_MIN_ROWS, _MIN_SHARE_OF_SIDE * chance * len(side))
        surprise = -sizes * np.log(chance) * (is_large & ((n_true == 0) | (n_true == sizes)))
        if surprise[worst := int(surprise.argmax())] >= _MIN_SURPRISE:
            rows = f"all {sizes[worst]:,} rows where it {described(worst)}"
            return f"{rows} {words[bool(n_true[worst])]}"
    return None


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float | np.number) else repr(str(value)[:40])
