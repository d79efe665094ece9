"""Learns from training rows how each column becomes network inputs. Its state is plain data."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._inputs import Array, warn
from .table import ALL_ROWS, Column, Labels, NumberKind, Numbers, Table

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

    @classmethod
    def learn(cls, name: str, column: Numbers, linear: bool = False) -> "NumberCoding":
        """`linear` standardises instead, within the range seen, for outcomes that scale with it."""
        values = np.sort(column.values[np.isfinite(column.values)])
        knots = scores = np.zeros(1)
        if linear and len(values) and values[0] < values[-1]:
            knots, size = values[[0, -1]], np.abs(values).max()
            scores = (knots / size - (values / size).mean()) / (values / size).std()
        elif len(values):
            # Quantiles of the distinct values resolve rare amounts among many zeros.
            knots = np.union1d(_quantiles(values), _quantiles(np.unique(values)))
            middle_ranks = (values.searchsorted(knots) + values.searchsorted(knots, "right")) / 2
            scores = ndtri(np.clip(middle_ranks / len(values), 0.002, 0.998))
        flags_missing = bool(len(values) and np.isnan(column.values).any())
        return cls(name, column.kind, knots.tolist(), scores.tolist(), flags_missing)

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def write(self, column: Column, out: Array) -> None:
        missing = column.codes < 0 if isinstance(column, Labels) else np.isnan(column.values)
        # A column with no value in training, or none here, has no type to disagree about.
        if self.scores != [0.0] and missing.all():
            if not self.flags_missing and len(missing) >= _MIN_ROWS_TO_WARN:
                _warn_of_strange_values(self.name, "only missing values")
        elif self.scores != [0.0]:
            if isinstance(column, Labels) or column.kind != self.kind:
                raise _changed_kind(self.name, self.kind, column)
            out[:, 0] = np.where(missing, 0.0, np.interp(column.values, self.knots, self.scores))
        if self.flags_missing:
            out[:, 1] = missing


@dataclass(frozen=True)
class LabelCoding:
    """One input per common category, and one for missing. Rare and unseen ones are all zeros."""

    name: str
    categories: list[str]
    flags_missing: bool
    coverage: float = 0.0  # the share of training rows that had one of the categories

    @classmethod
    def learn(cls, name: str, column: Labels) -> "LabelCoding":
        counts = np.bincount(column.codes + 1, minlength=len(column.labels) + 1)
        common = np.flatnonzero(counts[1:] >= _MIN_CATEGORY_ROWS)
        by_count = sorted((-counts[code + 1], column.labels[code]) for code in common)
        categories = sorted(label for _, label in by_count[:MAX_CATEGORIES])
        n_covered, n_present = (
            -sum(count for count, _ in by_count[:MAX_CATEGORIES]),
            counts[1:].sum(),
        )
        if n_covered < n_present / 2 and n_present >= _MIN_ROWS_TO_WARN:
            _warn_of_rare_labels(name, column.labels)
        coverage = float(n_covered / max(len(column.codes), 1))
        return cls(name, categories, bool(0 < counts[0] < len(column.codes)), coverage)

    @property
    def width(self) -> int:
        return max(len(self.categories) + self.flags_missing, 1)

    def write(self, column: Column, out: Array) -> None:
        labels = column if isinstance(column, Labels) else Labels.of(column.values)
        place_of = {label: place for place, label in enumerate(self.categories)}
        places = [place_of.get(label, -1) for label in labels.labels]
        all_text = self.categories and not any(map(_is_number, self.categories))
        if isinstance(column, Numbers) and places and all_text:
            raise _changed_kind(self.name, "text", column)
        if self.coverage > 0.5 and len(out) >= _MIN_ROWS_TO_WARN and max(places, default=-1) < 0:
            found = f"values such as {labels.labels[0]!r}" if places else "only missing values"
            _warn_of_strange_values(self.name, f"{found}, and none like {self.categories[0]!r}")
        elif self.coverage > 0.95 and len(out) >= _MIN_ROWS_TO_WARN:
            counts = np.bincount(labels.codes + 1, minlength=len(places) + 1)[1:]
            if (unseen := counts * (np.array(places) < 0)).sum() > len(out) / 4:
                example = labels.labels[unseen.argmax()]
                _warn_of_strange_values(self.name, f"many new values, such as {example!r}")
        missing_place = len(self.categories) if self.flags_missing else -1
        row_places = np.array([*places, missing_place])[labels.codes]
        rows = np.flatnonzero(row_places >= 0)
        out[rows, row_places[rows]] = 1.0


@dataclass(frozen=True)
class Encoder:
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
    def width(self) -> int:
        return sum(coding.width for coding in self.codings)

    def inputs_of(self, columns: list[int]) -> list[int]:
        """Where these columns are in an encoded row."""
        starts = np.cumsum([0, *(coding.width for coding in self.codings)]).tolist()
        return [at for column in columns for at in range(starts[column], starts[column + 1])]

    def encode(self, table: Table, rows: slice | Array = ALL_ROWS) -> Array:
        """A float32 matrix, `width` wide. Columns match by name where both sides have names."""
        n_rows = len(range(table.n_rows)[rows]) if isinstance(rows, slice) else len(rows)
        encoded, start = np.zeros((n_rows, self.width), np.float32), 0
        for coding, name in zip(self.codings, self._names_in(table), strict=True):
            coding.write(table.column(name, rows), encoded[:, start : start + coding.width])
            start += coding.width
        return encoded

    def to_data(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Encoder":
        codings: list[NumberCoding | LabelCoding] = [
            LabelCoding(**coding) if "categories" in coding else NumberCoding(**coding)
            for coding in data["codings"]
        ]
        return cls(codings, data["has_names"])

    def _names_in(self, table: Table) -> list[str]:
        if (self.has_names and table.has_names) or set(self.names) == set(table.names):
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
    found = (
        f"text or categories such as {column.labels[0]!r}"
        if isinstance(column, Labels)
        else column.kind
    )
    return TypeError(
        f"column {name!r} held {trained_on} in training but holds {found} here; "
        "convert it, or read both tables the same way"
    )
