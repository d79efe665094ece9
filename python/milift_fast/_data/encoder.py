"""Learns from training rows how each column becomes network inputs. Its state is plain data."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._inputs import Array, warn
from .column import Column, Labels, NumberKind, Numbers
from .table import ALL_ROWS, Table

_N_QUANTILES = 64
MAX_CATEGORIES = 64
_MIN_CATEGORY_ROWS = 5
_MIN_ROWS_TO_WARN = 50


@dataclass(frozen=True)
class NumberCoding:
    """Maps a value to the normal score of its rank, so that skew and outliers do no harm."""

    name: str
    kind: NumberKind
    knots: list[float]
    scores: list[float]
    flags_missing: bool
    n_rows: int = 0  # in training; format 1 has neither this nor `blank`
    blank: float = 0.0  # the share of those rows that were missing

    @classmethod
    def learn(cls, name: str, column: Numbers, linear: bool = False) -> "NumberCoding":
        """The coding of a training column.

        `linear` standardises instead, within the range seen, for outcomes that scale with it.
        """
        ordered = np.sort(column.values)  # with NaN last
        start = ordered.searchsorted(ordered.dtype.type(-np.inf), "right")
        stop = ordered.searchsorted(ordered.dtype.type(np.inf))
        values = ordered[start:stop]
        if linear:
            values = values.astype(np.float64)
        if not len(values):
            knots = scores = np.zeros(1)
        elif linear and values[0] < values[-1]:
            knots, scores = _standard_scores(values)
        else:
            knots, scores = _normal_scores(values)
        return cls(
            name=name,
            kind=column.kind,
            knots=knots.tolist(),
            scores=scores.tolist(),
            flags_missing=bool(len(values) and np.isnan(ordered[-1])),
            n_rows=column.n_rows,
            blank=_blank_share(column),
        )

    @property
    def is_constant(self) -> bool:
        """Whether training saw one value or none, so that a model makes no use of the values."""
        return self.scores == [0.0]

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def cells(self, column: Column) -> Array:
        """The values for the core to encode."""
        if isinstance(column, Labels):
            values = np.where(column.codes < 0, np.nan, 0)
        else:
            values = column.values
        # A column with no value in training, or none here, has no type to disagree about.
        if self.is_constant:
            return values
        if np.isnan(values[:1]).all() and np.isnan(values).all():
            if not self.flags_missing and len(values) >= _MIN_ROWS_TO_WARN:
                _warn_of_strange_values(self.name, "only missing values")
        elif isinstance(column, Labels) or column.kind != self.kind:
            raise _changed_kind(self.name, self.kind, column)
        return values


@dataclass(frozen=True)
class LabelCoding:
    """One input per common category, and one for missing. Rare and unseen ones are all zeros."""

    name: str
    categories: list[str]
    flags_missing: bool
    coverage: float = 0.0  # the share of training rows that had one of the categories
    n_rows: int = 0  # as in `NumberCoding`
    blank: float = 0.0
    shares: Sequence[float] = ()  # of each category

    @classmethod
    def learn(cls, name: str, column: Labels) -> "LabelCoding":
        """The coding of a training column. It warns if most labels are too rare to use."""
        sizes = np.bincount(column.codes + 1, minlength=len(column.labels) + 1)
        n_missing, counts = sizes[0], sizes[1:]
        common = {
            column.labels[code]: counts[code]
            for code in np.flatnonzero(counts >= _MIN_CATEGORY_ROWS)
        }
        commonest_first = sorted(common, key=lambda label: (-common[label], label))
        categories = sorted(commonest_first[:MAX_CATEGORIES])
        n_covered = sum(common[label] for label in categories)
        n_present = counts.sum()
        if n_covered < n_present / 2 and n_present >= _MIN_ROWS_TO_WARN:
            _warn_of_rare_labels(name, column.labels)
        return cls(
            name=name,
            categories=categories,
            flags_missing=bool(0 < n_missing < column.n_rows),
            coverage=float(n_covered / max(column.n_rows, 1)),
            n_rows=column.n_rows,
            blank=_blank_share(column),
            shares=[float(common[label] / column.n_rows) for label in categories],
        )

    @property
    def width(self) -> int:
        return max(len(self.categories) + self.flags_missing, 1)

    def cells(self, column: Column) -> Array:
        """The number of each row's flag, or -1 if it has none, for the core to encode."""
        labels = column if isinstance(column, Labels) else Labels.of(column.values)
        place_of = {label: place for place, label in enumerate(self.categories)}
        places = [place_of.get(label, -1) for label in labels.labels]
        all_text = self.categories and not any(map(_is_number, self.categories))
        if isinstance(column, Numbers) and places and all_text:
            raise _changed_kind(self.name, "text", column)
        if column.n_rows >= _MIN_ROWS_TO_WARN:
            self._warn_of_unseen(labels, places)
        missing_place = len(self.categories) if self.flags_missing else -1
        return np.array([*places, missing_place], np.float32)[labels.codes]

    def _warn_of_unseen(self, column: Labels, places: list[int]) -> None:
        """`places` has each label's number among the categories, or -1."""
        if self.coverage > 0.5 and max(places, default=-1) < 0:
            found = f"values such as {column.labels[0]!r}" if places else "only missing values"
            _warn_of_strange_values(self.name, f"{found}, and none like {self.categories[0]!r}")
        elif self.coverage > 0.95:
            counts = np.bincount(column.codes + 1, minlength=len(places) + 1)[1:]
            unseen = np.where(np.array(places) < 0, counts, 0)
            if unseen.sum() > column.n_rows / 4:
                example = column.labels[unseen.argmax()]
                _warn_of_strange_values(self.name, f"many new values, such as {example!r}")


@dataclass(frozen=True)
class Encoder:
    """A coding for each feature. `has_names` says whether the training table named them."""

    codings: list[NumberCoding | LabelCoding]
    has_names: bool

    @classmethod
    def learn(
        cls, table: Table, rows: slice | Array = ALL_ROWS, *, linear: bool = False
    ) -> "Encoder":
        def coding(name: str) -> NumberCoding | LabelCoding:
            column = table.column(name, rows)
            if isinstance(column, Labels):
                return LabelCoding.learn(name, column)
            return NumberCoding.learn(name, column, linear)

        return cls([coding(name) for name in table.names], table.has_names)

    @property
    def names(self) -> list[str]:
        return [coding.name for coding in self.codings]

    @property
    def input_names(self) -> list[str]:
        """What each of an encoded row's numbers stands for."""
        names = []
        for coding in self.codings:
            inputs = [coding.name]
            if isinstance(coding, LabelCoding) and coding.categories:
                inputs = [f"{coding.name} = {label}" for label in coding.categories]
            names += [*inputs, f"{coding.name} is missing"][: coding.width]
        return names

    @cached_property
    def kernel(self) -> _core.Encoder:
        return _core.Encoder(self.codings)

    @cached_property
    def width(self) -> int:
        return sum(coding.width for coding in self.codings)

    def inputs_of(self, columns: list[int]) -> list[int]:
        """Where these columns are in an encoded row."""
        starts = np.cumsum([0, *(coding.width for coding in self.codings)]).tolist()
        return [place for column in columns for place in range(starts[column], starts[column + 1])]

    def encode(self, table: Table, rows: slice | Array = ALL_ROWS) -> Array:
        """A float32 matrix, `width` wide. Columns match by name where both sides have names."""
        cells = self._cells(table, rows)
        encoded = np.zeros((len(cells[0]), self.width), np.float32)
        self.kernel.encode(cells, encoded)
        return encoded

    def numbers(self, table: Table) -> Array:
        """A float64 matrix of the numbers as they are, missing ones too, and the labels' flags."""
        blocks = []
        for coding, cells in zip(self.codings, self._cells(table, ALL_ROWS), strict=True):
            if isinstance(coding, NumberCoding):
                blocks.append(cells[:, None])
            else:
                blocks.append(cells[:, None] == range(coding.width))
        return np.concatenate(blocks, 1, dtype=np.float64)

    def columns(self, table: Table, rows: slice | Array) -> Iterator[Column]:
        """The table's column for each coding."""
        pairs = zip(self.codings, self.names_in(table), strict=True)
        return (_column_for(coding, table, name, rows) for coding, name in pairs)

    def _cells(self, table: Table, rows: slice | Array) -> list[Array]:
        pairs = zip(self.codings, self.columns(table, rows), strict=True)
        return [coding.cells(column) for coding, column in pairs]

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.codings, self.has_names)  # without the core's copy

    def to_data(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Encoder":
        codings: list[NumberCoding | LabelCoding] = [
            LabelCoding(**coding) if "categories" in coding else NumberCoding(**coding)
            for coding in data["codings"]
        ]
        return cls(codings, data["has_names"])

    def names_in(self, table: Table) -> list[str]:
        """What the table calls each feature: matched by name if both have names, or by place."""
        has_names = table.is_records or (self.has_names and table.has_names)
        if has_names or set(self.names) == set(table.names):
            if absent := sorted(set(self.names) - set(table.names)):
                raise ValueError(
                    f"X lacks {', '.join(map(repr, absent))}, which the model was fitted on; "
                    "add or rename the column"
                )
            return self.names
        if len(table.names) != len(self.codings):
            raise ValueError(
                f"X has {len(table.names)} features, but the model was fitted on "
                f"{len(self.codings)}; pass the same columns in the same order"
            )
        return table.names


def _column_for(
    coding: NumberCoding | LabelCoding, table: Table, name: str, rows: slice | Array
) -> Column:
    column = table.column(name, rows)
    # A record cannot say that its number or date is a category, as a table's type does.
    if table.is_records and isinstance(coding, LabelCoding) and isinstance(column, Numbers):
        labels = Labels.of(np.array(table.cells(name, rows), object))
        return column if set(labels.labels).isdisjoint(coding.categories) else labels
    return column


def _blank_share(column: Column) -> float:
    return 1 - np.count_nonzero(column.is_filled()) / max(column.n_rows, 1)


def _standard_scores(ordered: Array) -> tuple[Array, Array]:
    """The lowest and the highest value, and their z-scores."""
    knots = ordered[[0, -1]]
    scale = np.abs(ordered).max()  # keeps the squares finite
    scaled = ordered / scale
    return knots, (knots / scale - scaled.mean()) / scaled.std()


def _normal_scores(ordered: Array) -> tuple[Array, Array]:
    """Quantiles of the values, and the normal scores of their mid-ranks."""
    from scipy.special import ndtri  # which serving does without

    # Quantiles of the distinct values resolve rare amounts among many zeros.
    distinct = ordered[np.r_[True, ordered[1:] != ordered[:-1]]]
    knots = np.union1d(_quantiles(ordered), _quantiles(distinct))
    mid_ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / 2
    return knots, ndtri(np.clip(mid_ranks / len(ordered), 0.002, 0.998))


def _quantiles(ordered: Array) -> Array:
    return ordered.take(np.linspace(0, len(ordered) - 1, _N_QUANTILES + 1).astype(int))


def _warn_of_rare_labels(name: str, labels: list[str]) -> None:
    example = next((label for label in labels if not _is_number(label)), labels[0])
    warn(
        f"column {name!r} is text, such as {example!r}, and most of its values are too rare to "
        "learn from. If it holds amounts or dates, convert it to those; "
        "otherwise group its values or drop it"
    )


def _warn_of_strange_values(name: str, found: str) -> None:
    warn(
        f"column {name!r} holds {found}, unlike in training, so the model cannot use them; "
        "check that both tables were read the same way"
    )


def _is_number(label: str) -> bool:
    return label.lstrip("-").replace(".", "", 1).isdigit() and not label.startswith("00")


def _changed_kind(name: str, trained_on: str, column: Column) -> TypeError:
    if isinstance(column, Labels):
        found = f"text or categories such as {column.labels[0]!r}"
    else:
        found = column.kind
    return TypeError(
        f"column {name!r} held {trained_on} in training but holds {found} here; "
        "convert it, or read both tables the same way"
    )
