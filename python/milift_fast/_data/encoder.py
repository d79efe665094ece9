"""Learns from training rows how each column becomes network inputs. Its state is plain data."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._inputs import Array, warn
from .categories import common_labels
from .column import MIN_ROWS_TO_SHOW, Column, Labels, Notation, NumberKind, Numbers
from .cut_points import rounded_cut_points
from .feature_names import names_in
from .hashes import row_draws
from .people import holds_contact_details, quoted_label
from .spellings import lower_case_spellings, matched_labels
from .table import ALL_ROWS, Table

_N_QUANTILES = 64
_QUANTILE_ROWS = 100_000
MAX_CATEGORIES = 64
_MIN_ROWS_TO_WARN = 50


class Style(NamedTuple):
    """How an encoder is learnt.

    Attributes:
        linear: Standardise numbers within the range seen, for outcomes that scale with them.
        has_lookups: Whether the model reads the labels past `most_labels` in another way.
        is_rounded: `False`, with 5 for `fewest_rows`, encodes rows as an older checkpoint had them.
    """

    linear: bool = False
    most_labels: int = MAX_CATEGORIES
    has_lookups: bool = False
    fewest_rows: int = MIN_ROWS_TO_SHOW
    is_rounded: bool = True


PLAIN = Style()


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
    notation: Notation | None = None  # which settles what a lone 03/04/2024 or 1,150 means

    @classmethod
    def learn(cls, name: str, column: Numbers, style: Style = PLAIN) -> "NumberCoding":
        ordered = _ordered(column.values, style)
        start = ordered.searchsorted(ordered.dtype.type(-np.inf), "right")
        stop = ordered.searchsorted(ordered.dtype.type(np.inf))
        values = ordered[start:stop]
        if style.linear:
            values = values.astype(np.float64)
        if not len(values):
            knots = scores = np.zeros(1)
        elif style.linear and values[0] < values[-1]:
            knots, scores = _standard_scores(values, column.kind)
        else:
            knots, scores = _normal_scores(values, column.kind, style.is_rounded)
        blank = _blank_share(column)
        return cls(
            name=name,
            kind=column.kind,
            knots=knots.tolist(),
            scores=scores.tolist(),
            flags_missing=bool(len(values) and blank),
            n_rows=column.n_rows,
            blank=blank,
            notation=column.notation,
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
    scores: Sequence[float] = ()  # if given, the one input is the category's score, or else 0

    @classmethod
    def learn(cls, name: str, column: Labels, style: Style) -> "LabelCoding":
        """The coding of a training column. It warns if most labels are too rare to use."""
        column = column.without_blanks()
        sizes = np.bincount(column.codes + 1, minlength=len(column.labels) + 1)
        n_missing, counts = sizes[0], sizes[1:]
        categories = common_labels(column, style.most_labels, style.fewest_rows)
        places = np.array(matched_labels(column.labels, categories), np.intp)
        covered = np.bincount(places + 1, counts, len(categories) + 1)[1:]
        n_covered = covered.sum()
        n_present = counts.sum()
        n_used = counts[counts >= MIN_ROWS_TO_SHOW].sum() if style.has_lookups and categories else 0
        if max(n_covered, n_used) < n_present / 2 and n_present >= _MIN_ROWS_TO_WARN:
            _warn_of_unused_labels(name, column)
        return cls(
            name=name,
            categories=categories,
            flags_missing=bool(0 < n_missing < column.n_rows),
            coverage=float(n_covered / max(column.n_rows, 1)),
            n_rows=column.n_rows,
            blank=_blank_share(column),
            shares=(covered / max(column.n_rows, 1)).tolist(),
        )

    @property
    def width(self) -> int:
        return 1 if self.scores else max(len(self.categories) + self.flags_missing, 1)

    @property
    def folded_categories(self) -> list[str]:
        """By which the core knows that a record's label may be a category in another spelling."""
        return ["", *(key for label in self.categories for key in lower_case_spellings(label))]

    def labels_in(self, column: Column) -> Labels:
        """Blank text is missing, as in a file, unless an earlier release made it a category."""
        if isinstance(column, Numbers):
            return Labels.of(column.values)
        return column.without_blanks() if all(map(str.strip, self.categories)) else column

    def quoted(self, place: int) -> str:
        """A category as a message may show it. Earlier releases kept some of only five rows."""
        n_rows = round(self.shares[place] * self.n_rows) if self.n_rows else MIN_ROWS_TO_SHOW
        return quoted_label(self.categories[place], n_rows)

    def cells(self, column: Column) -> Array:
        """The number of each row's flag, or NaN if it has none, for the core to encode."""
        labels = self.labels_in(column)
        places = matched_labels(labels.labels, self.categories)
        all_text = self.categories and not any(map(_is_number, self.categories))
        if isinstance(column, Numbers) and max(places, default=0) < 0 and all_text:
            raise _changed_kind(self.name, "text", column)
        if column.n_rows >= _MIN_ROWS_TO_WARN:
            self._warn_of_unseen(labels, places)
        missing_place = len(self.categories) if self.flags_missing else -1
        numbers = np.array([*places, missing_place], np.float32)
        return np.where(numbers < 0, np.nan, numbers)[labels.codes]

    def _warn_of_unseen(self, column: Labels, places: list[int]) -> None:
        """`places` has each label's number among the categories, or -1."""
        counts = np.bincount(column.codes + 1, minlength=len(places) + 1)[1:]
        unseen = np.where(np.array(places) < 0, counts, 0)
        example = quoted_label(column.labels[unseen.argmax()], unseen.max()) if places else None
        if self.coverage > 0.5 and max(places, default=-1) < 0:
            found = f"values such as {example}" if places else "only missing values"
            _warn_of_strange_values(self.name, f"{found}, and none like {self.quoted(0)}")
        elif self.coverage > 0.95 and unseen.sum() > column.n_rows / 4:
            _warn_of_strange_values(self.name, f"many new values, such as {example}")


@dataclass(frozen=True)
class Encoder:
    """A coding for each feature. `has_names` says whether the training table named them.

    One that reads only some of a model's features has the names of them all in `among`.
    """

    codings: list[NumberCoding | LabelCoding]
    has_names: bool
    among: list[str] | None = None

    @classmethod
    def learn(cls, table: Table, rows: slice | Array = ALL_ROWS, **style: Any) -> "Encoder":
        """The keywords are the fields of `Style`."""
        chosen = Style(**style)

        def coding(name: str) -> NumberCoding | LabelCoding:
            column = table.column(name, rows)
            if isinstance(column, Labels):
                return LabelCoding.learn(name, column, chosen)
            return NumberCoding.learn(name, column, chosen)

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
        """Where these of the model's columns are in an encoded row."""
        if self.among:
            wanted = {self.among[column] for column in columns}
            columns = [place for place, name in enumerate(self.names) if name in wanted]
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
        return Encoder, (self.codings, self.has_names, self.among)  # without the core's copy

    def to_data(self) -> dict[str, Any]:
        return {**_fields_of(self), "codings": list(map(_fields_of, self.codings))}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Encoder":
        codings: list[NumberCoding | LabelCoding] = [
            LabelCoding(**coding) if "categories" in coding else NumberCoding(**coding)
            for coding in data["codings"]
        ]
        return cls(codings, data["has_names"], data.get("among"))

    def names_in(self, table: Table) -> list[str]:
        """What the table calls each feature: matched by name if both have names, or by place."""
        if not self.among:
            return names_in(table, self.names, self.has_names)
        found = dict(zip(self.among, names_in(table, self.among, self.has_names), strict=True))
        return [found[name] for name in self.names]


def _fields_of(record: Any) -> dict[str, Any]:
    """`dataclasses.asdict` would copy every knot."""
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _column_for(
    coding: NumberCoding | LabelCoding, table: Table, name: str, rows: slice | Array
) -> Column:
    if isinstance(coding, NumberCoding) and not coding.is_constant:
        return table.column_like(name, coding.kind, coding.notation, rows)
    column = table.column_like(name, "text", rows=rows)
    # A record cannot say that its number or date is a category, as a table's type does.
    if table.is_records and isinstance(coding, LabelCoding) and isinstance(column, Numbers):
        labels = Labels.of(np.array(table.cells(name, rows), object))
        is_known = max(matched_labels(labels.labels, coding.categories), default=-1) >= 0
        return labels if is_known else column
    return column


def _ordered(values: Array, style: Style) -> Array:
    """With NaN last. A sample gives the quantiles of many, unless one value or none fills it."""
    if len(values) > 2 * _QUANTILE_ROWS and style.is_rounded and not style.linear:
        sample = np.sort(values[_spread_rows(len(values))])
        if sample[_QUANTILE_ROWS // 4] < sample[-_QUANTILE_ROWS // 4]:
            return sample
    return np.sort(values)


@lru_cache(1)
def _spread_rows(n_rows: int) -> Array:
    """One row at random from each of many equal stretches."""
    stretches = np.arange(_QUANTILE_ROWS)
    return ((stretches + row_draws(stretches)) / _QUANTILE_ROWS * n_rows).astype(np.intp)


def _blank_share(column: Column) -> float:
    return 1 - np.count_nonzero(column.is_filled()) / max(column.n_rows, 1)


def _standard_scores(ordered: Array, kind: NumberKind) -> tuple[Array, Array]:
    """Round values about the lowest and the highest, and their z-scores."""
    knots = rounded_cut_points(ordered, _distinct(ordered), ordered[[0, -1]], kind)
    scale = np.abs(ordered).max()  # keeps the squares finite
    scaled = ordered / scale
    return knots, (knots / scale - scaled.mean()) / scaled.std()


def _normal_scores(ordered: Array, kind: NumberKind, is_rounded: bool) -> tuple[Array, Array]:
    """Rounded quantiles of the values, and the normal scores of their mid-ranks."""
    # Quantiles of the distinct values resolve rare amounts among many zeros.
    distinct = _distinct(ordered)
    quantiles = np.union1d(_quantiles(ordered), _quantiles(distinct))
    knots = rounded_cut_points(ordered, distinct, quantiles, kind) if is_rounded else quantiles
    if len(distinct) == 1:
        return knots, np.zeros(1)
    mid_ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / 2
    shares = np.clip(mid_ranks / len(ordered), 0.002, 0.998)
    return knots, np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def _distinct(ordered: Array) -> Array:
    return ordered[np.r_[True, ordered[1:] != ordered[:-1]]]


def _quantiles(ordered: Array) -> Array:
    return ordered.take(np.linspace(0, len(ordered) - 1, _N_QUANTILES + 1).astype(int))


def _warn_of_unused_labels(name: str, column: Labels) -> None:
    if holds_contact_details(column):
        warn(f"column {name!r} holds contact details, which no model keeps or learns from; drop it")
    else:
        warn(
            f"column {name!r} is text, and most of its values are too rare to learn from. If it "
            "holds amounts or dates, convert it to those; otherwise group its values or drop it"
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
        words = (label for label in column.labels if not _is_number(label))
        found = f"text or categories such as {next(words, column.labels[0])[:60]!r}"
    else:
        found = column.kind
    return TypeError(
        f"column {name!r} held {trained_on} in training but holds {found} here; "
        "convert it, or read both tables the same way"
    )
