"""Blocks or waves within which the arms were drawn, each with its own shares.

A row's propensity is its stratum's observed share, so a weighted difference of arms is the
post-stratified estimate. Its offset is its stratum's level, which gives that estimate's variance.
Strata too small to show their own level, such as matched pairs, are groups instead, as in
de Chaisemartin and Ramirez-Cuellar (2024).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._data import Baseline, Batch, Field, Rows, per_arm, row_draws, scrambled
from .._inputs import Array
from .._messages import option
from .notes import Notes

Batches = Iterable[tuple[Rows, Batch]]
Reader = Callable[[Sequence[Field]], Iterator[tuple[Rows, Batch]]]

_MOST_LEFT_OUT = 0.2  # of the rows
# Of one arm in one stratum. A unit is a row or a group, and they are counted as by Kish.
_UNITS_FOR_A_LEVEL = 2 - 1e-9
_UNITS_IF_LARGE = 10 - 1e-9
# Fewer small strata than this, or a smaller share of the rows, are not worth treating as groups.
_MIN_SMALL_STRATA = 10
_MIN_SMALL_SHARE = 0.1
_POOLS = 2**12  # of a stratum's groups, which bounds the memory
_POOL_SEED = 2**35  # no seed of a split


@dataclass(frozen=True, kw_only=True, eq=False)
class Strata:
    """The strata that hold every arm.

    Attributes:
        group: The column of the stores or customers that rows share, if there is one.
        known: The strata's sorted ids.
        weights: Of each stratum's rows in each arm. `n_units` is shaped likewise.
        is_whole: Whether each stratum is one group, in errors and in splits.
    """

    fields: tuple[Field, ...]
    group: Field | None
    known: Array
    weights: Array
    n_units: Array
    is_whole: Array

    @classmethod
    def of(
        cls,
        read: Reader,
        fields: Sequence[Field],
        group: Field | None,
        notes: Notes,
        are_doses: bool,
    ) -> "Strata":
        known, (sizes, weights, squares) = _sums_by_key(
            (stratum_ids(fields, batch), rows, [None, rows.weights(), rows.weights() ** 2])
            for rows, batch in read(fields)
        )
        has_every_arm = weights.all(1)
        if are_doses and not has_every_arm.all():
            raise ValueError(
                f"some strata of {_named(fields)} never got some doses, which a model would give "
                "them untested; fit one for each set of strata that share a range of doses"
            )
        _account_for_incomplete(fields, sizes.sum(1), has_every_arm, notes)
        strata = cls(
            fields=tuple(fields),
            group=group,
            known=known[has_every_arm],
            weights=weights[has_every_arm],
            n_units=weights[has_every_arm] ** 2 / squares[has_every_arm],
            is_whole=np.zeros(has_every_arm.sum(), bool),
        )
        if group:
            strata = replace(strata, n_units=strata.n_groups(strata.reader(read)))
        is_small = strata.n_units.min(1) < _UNITS_IF_LARGE
        small_share = strata.weights[is_small].sum() / strata.weights.sum()
        are_many = is_small.sum() >= _MIN_SMALL_STRATA and small_share >= _MIN_SMALL_SHARE
        if are_many and not strata.do_groups_cross(strata.reader(read)):
            strata = replace(strata, is_whole=is_small)
        notes.note(strata.described())
        return strata

    @property
    def needed(self) -> list[Field]:
        """The fields that a batch must hold for the methods here."""
        return [*self.fields, *([self.group] if self.group else [])]

    @property
    def shares(self) -> Array:
        return np.asarray(self.weights / self.weights.sum(1, keepdims=True))

    def reader(self, read: Reader) -> Reader:
        """Gives only these strata's rows, each with its propensity."""
        shares = self.shares

        def stratified(fields: Sequence[Field]) -> Iterator[tuple[Rows, Batch]]:
            for rows, batch in read([*fields, *self.needed]):
                ids = stratum_ids(self.fields, batch)
                places = _places(self.known, ids)
                is_kept = self.known[places] == ids
                propensity = np.ascontiguousarray(per_arm(shares[places[is_kept], 1:]))
                yield replace(rows.take(is_kept), propensity=propensity), batch.where(is_kept)

        return stratified

    def places(self, batch: Batch) -> Array:
        """Each row's stratum, numbered from 0."""
        return _places(self.known, stratum_ids(self.fields, batch))

    def group_ids(self, batch: Batch) -> Array:
        """Each row's stratum where that is kept whole, and elsewhere its group or its number."""
        places = self.places(batch)
        own = batch.array(self.group) if self.group else batch.numbers
        return np.where(self.is_whole[places], self.known[places], own)

    def pools(self, batch: Batch) -> Array:
        """A key for each row's group within its stratum."""
        assert self.group
        draws = row_draws(batch.array(self.group).view(np.uint64), _POOL_SEED)
        return np.asarray(self.places(batch) * _POOLS + (draws * _POOLS).astype(np.int64))

    def means(self, batches: Batches, values: Callable[[Rows, Batch], Array]) -> Array:
        """The mean of these values, in each arm of each stratum."""
        _, (sums,) = _sums_by_key(
            (self.places(batch), rows, [rows.weights() * values(rows, batch)])
            for rows, batch in batches
        )
        return np.asarray(sums / self.weights)

    def line(self, batches: Callable[[], Batches], baseline: Field) -> Baseline:
        """CUPED's regression, within strata."""
        outcomes = self.means(batches(), lambda rows, _: rows.outcome).mean(1)
        befores = self.means(batches(), lambda _, batch: batch.array(baseline)).mean(1)

        def centred() -> Iterator[tuple[Rows, Array]]:
            for rows, batch in batches():
                places = self.places(batch)
                before = batch.array(baseline) - befores[places]
                yield replace(rows, outcome=rows.outcome - outcomes[places]), before

        return Baseline.of(centred())

    def n_groups(self, read: Reader) -> Array:
        pools, (weights,) = _sums_by_key(
            (self.pools(batch), rows, [rows.weights()]) for rows, batch in read([])
        )
        squares = np.column_stack([np.bincount(pools // _POOLS, arm**2) for arm in weights.T])
        return np.asarray(self.weights**2 / squares)

    def do_groups_cross(self, read: Reader) -> bool:
        """Whether a group has rows in two strata, which are then not independent."""
        if not self.group:
            return False

        def n_distinct(fields: Sequence[Field]) -> int:
            keyed = ((stratum_ids(fields, batch), rows, [None]) for rows, batch in read([]))
            return len(_sums_by_key(keyed)[0])

        return n_distinct(self.needed) > n_distinct([self.group])

    def described(self) -> str:
        treated = 1 - self.shares[:, 0]
        share = " to ".join(dict.fromkeys(f"{end:.0%}" for end in (treated.min(), treated.max())))
        text = (
            f"the arms are compared within the strata of {_named(self.fields)} "
            f"({len(self.known):,}), of which {share} was treated"
        )
        if self.is_whole.any():
            text += f". Each small one ({self.is_whole.sum():,}) counts as a group"
        return text


class Levels(NamedTuple):
    """What each row's stratum says of its outcome, once any other offset is taken off.

    A level holds a part of each row's own luck, which would narrow the errors and bias a ranking.
    So that part is taken out again, in a way that sums to 0 in each arm of each stratum.

    Attributes:
        levels: Of each stratum. Those with too few units all have the average one.
        means: Of each arm of each stratum. `own_parts` is shaped likewise.
        pools: With groups, the sorted keys of `Strata.pools`, and in `pool_means` their means.
    """

    strata: Strata
    levels: Array
    means: Array
    own_parts: Array
    pools: Array | None = None
    pool_means: Array | None = None

    @classmethod
    def of(cls, strata: Strata, batches: Callable[[], Batches]) -> "Levels":
        means = strata.means(batches(), lambda rows, _: rows.net().outcome)
        sizes = strata.weights.sum(1)
        effects = np.average(means - means[:, :1], axis=0, weights=sizes)
        # With these parts, a row's influence on a difference of two arms is its AIPW score's.
        parts = 1 / strata.weights
        parts /= parts.sum(1, keepdims=True)
        levels = (parts * (means - effects)).sum(1)
        has_level = strata.n_units.min(1) >= _UNITS_FOR_A_LEVEL
        levels[~has_level] = np.average(levels, weights=sizes)
        own_parts = parts * has_level[:, None] / np.maximum(strata.n_units - 1, 1)
        if not strata.group:
            return cls(strata, levels, means, own_parts)
        pools, (weights, sums) = _sums_by_key(
            (strata.pools(batch), rows, [rows.weights(), rows.weights() * rows.net().outcome])
            for rows, batch in batches()
        )
        return cls(strata, levels, means, own_parts, pools, sums / np.where(weights, weights, 1))

    def added_to(self, rows: Rows, batch: Batch) -> Rows:
        """The rows, with their level added to their offset."""
        places = self.strata.places(batch)
        own = rows.net().outcome
        if self.pools is not None and self.pool_means is not None:
            own = self.pool_means[self.pools.searchsorted(self.strata.pools(batch)), rows.arm]
        luck = own - self.means[places, rows.arm]
        offset = self.levels[places] - self.own_parts[places, rows.arm] * luck
        return replace(rows, offset=offset if rows.offset is None else rows.offset + offset)


def stratum_ids(fields: Sequence[Field], batch: Batch) -> Array:
    """An int64 for each combination of labels, the same in any batch."""
    ids = np.zeros(batch.n_rows, np.uint64)
    for field in fields:
        ids = scrambled(ids + batch.array(field).view(np.uint64))
    return ids.view(np.int64)


def _places(known: Array, ids: Array) -> Array:
    return np.asarray(known.searchsorted(ids).clip(max=len(known) - 1))


def _sums_by_key(
    batches: Iterable[tuple[Array, Rows, Sequence[Array | None]]],
) -> tuple[Array, Array]:
    """The sorted keys, and their sums shaped (terms, keys, arms). A term of `None` counts rows."""
    parts: list[tuple[Array, Array]] = []
    for keys, rows, terms in batches:
        distinct, codes = np.unique(keys, return_inverse=True)
        cells = codes * rows.n_arms + rows.arm
        sums = [np.bincount(cells, term, len(distinct) * rows.n_arms) for term in terms]
        parts.append((distinct, np.reshape(sums, (len(terms), len(distinct), rows.n_arms))))
        # Merging only once the keys may have doubled keeps the whole at O(n log n).
        if sum(len(later) for later, _ in parts[1:]) > len(parts[0][0]):
            parts = [_merged(parts)]
    return _merged(parts)


def _merged(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    known = np.unique(np.concatenate([keys for keys, _ in parts]))
    n_terms, _, n_arms = parts[0][1].shape
    total = np.zeros((n_terms, len(known), n_arms))
    for keys, sums in parts:
        total[:, known.searchsorted(keys)] += sums
    return known, total


def _account_for_incomplete(
    fields: Sequence[Field], sizes: Array, has_every_arm: Array, notes: Notes
) -> None:
    if has_every_arm.all():
        return
    n_rows = int(sizes[~has_every_arm].sum())
    told = (
        f"{n_rows:,} rows ({n_rows / sizes.sum():.1%}) are in strata of {_named(fields)} that lack "
        f"an arm ({np.count_nonzero(~has_every_arm):,} of {len(sizes):,})"
    )
    if n_rows > _MOST_LEFT_OUT * sizes.sum():
        raise ValueError(
            f"{told}, where nothing can be compared. Give {option('strata')} only the columns "
            "within which the arms were drawn; or remove those rows, or with "
            f"{option('treated')} the arm that they lack"
        )
    notes.note(f"{told}, and are left out; the result is of the other strata")


def _named(fields: Sequence[Field]) -> str:
    return " by ".join(repr(field.name) for field in fields)
