"""Rows that share a store, a household or a customer: their labels, and their place in a split."""

import hashlib
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _values
from .._inputs import Array
from .hashes import row_draws

# More groups than this are pooled at random into as many. Pools are independent as groups are, so
# a variance stays unbiased, and its memory stays bounded.
MOST_GROUPS = 2**16

_GROUP_SEED = 2**34  # no seed of a split of rows


def group_ids(groups: ArrayLike, n_rows: int) -> Array:
    """An int64 for each label, the same in any batch. Splits of a file are recorded by these."""
    labels = _values.labels("groups", groups, n_rows)
    if labels.dtype.kind in "biu":
        return np.require(labels, np.int64, ["C", "A"])
    import pandas as pd

    try:
        codes, distinct = pd.factorize(labels)
    except TypeError as error:
        raise TypeError(f"groups holds containers ({error}); give one label a row") from error
    return np.asarray(np.fromiter(map(_id_of, distinct), np.int64, len(distinct))[codes])


def numbered(ids: Array) -> Array:
    """Numbers under `MOST_GROUPS` in the order of the ids, unless there are too many for that."""
    if not len(ids):
        return ids
    sample = np.sort(ids[:: len(ids) // (4 * MOST_GROUPS) + 1])
    if np.count_nonzero(sample[1:] != sample[:-1]) >= MOST_GROUPS:
        return ids
    lowest, highest = int(ids.min()), int(ids.max())
    if highest - lowest < MOST_GROUPS:
        return ids if lowest >= 0 and highest < MOST_GROUPS else ids - lowest
    import pandas as pd

    return np.asarray(pd.factorize(ids, sort=True)[0], np.int64)


def n_buckets(groups: Array, most: int = MOST_GROUPS) -> int:
    """How many of the core's buckets these numbers need."""
    unsigned = groups.view(np.uint64)
    if unsigned[:1_000].max(initial=0) >= most:  # which spares a pass over all
        return most
    return min(int(unsigned.max(initial=0)) + 1, most)


def require_two_groups(
    counts: Sequence[int] | Array, whose: str = "groups", labels: Sequence[Any] | None = None
) -> None:
    """Raises if an arm has one group. `counts` is by arm, from the control's on."""
    for arm, count in enumerate(counts):
        if count != 1:
            continue
        unlabelled = "treated" if arm else "control"
        name = repr(labels[arm]) if labels else unlabelled
        raise ValueError(
            f"{whose} puts all {name} rows in one group, so the treatment cannot be told from "
            "that group's own luck; each arm needs at least two"
        )


class GroupDraws(NamedTuple):
    """A number in [0, 1) for each group, spread evenly over the known groups of each arm."""

    known: Array  # sorted ids
    draws: Array
    seed: int

    @classmethod
    def of(cls, ids: Array, arm: Array, seed: int) -> "GroupDraws":
        known, codes = np.unique(ids, return_inverse=True)
        main_arm = np.round(np.bincount(codes, arm, len(known)) / np.bincount(codes))
        draws = _hashed_draws(known, seed)
        for number in np.unique(main_arm):
            in_arm = np.flatnonzero(main_arm == number)
            order = in_arm[draws[in_arm].argsort()]
            draws[order] = (np.arange(len(in_arm)) + 0.5) / len(in_arm)
        return cls(known, draws, seed)

    def of_rows(self, ids: Array) -> Array:
        """The draw of each row's group. A group that is not known gets a hash of its id."""
        hashed = _hashed_draws(ids, self.seed)
        if not len(self.known):
            return hashed
        places = self.known.searchsorted(ids).clip(max=len(self.known) - 1)
        return np.where(self.known[places] == ids, self.draws[places], hashed)

    def folds(self, ids: Array, n_folds: int) -> Array:
        """Each row's fold."""
        return (self.of_rows(ids) * n_folds).astype(np.int64)


def _hashed_draws(ids: Array, seed: int) -> Array:
    return row_draws(ids.view(np.uint64), _GROUP_SEED, seed)


def _id_of(label: Any) -> int:
    """A label's int64. 12, 12.0 and "12" are one label, since libraries type columns apart."""
    if isinstance(label, numbers.Real) and float(label).is_integer():
        label = int(label)  # type: ignore[call-overload]
    text = str(label)
    if text.removeprefix("-").isdecimal() and len(text) < 19 and str(int(text)) == text:
        return int(text)
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
