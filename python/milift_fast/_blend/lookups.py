"""A shrunken mean for each label of a column that has many: stores, postcodes or products."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._data import (
    MIN_ROWS_TO_SHOW,
    Encoder,
    LabelCoding,
    Labels,
    NumberCoding,
    Numbers,
    Table,
    common_labels,
    matched_labels,
)
from .._inputs import Array
from .._models import Formula, Linear
from .._results import Floats
from .scores import Addition, Scores

_FEWEST_LABELS = 6
# Held-out evidence. Many columns of whole numbers are tried, and few of them are codes.
_ERRORS_FOR_TEXT = 1.5
_ERRORS_FOR_NUMBERS = 3.0
_HEAD = slice(200)


class Category(NamedTuple):
    """A column's labels or whole numbers, of which `codes` numbers each row's from 1, or has 0."""

    coding: NumberCoding | LabelCoding
    labels: list[str] | Floats
    codes: Array

    def lookup(self, scores: Scores, fold: Array, encoder: Encoder) -> Addition | None:
        """Empirical Bayes means of the centred scores, if held-out rows support them."""
        centred = scores.values - scores.mean(scores.values)
        n_folds = int(fold.max()) + 1
        cells = self.codes * n_folds + fold
        terms = scores.shares * centred, scores.shares, scores.shares**2
        size = (len(self.labels) + 1) * n_folds
        by_fold = np.array([np.bincount(cells, term, size).reshape(-1, n_folds) for term in terms])
        whole = by_fold.sum(2)
        noise = scores.mean(centred**2)
        if (between := _variance_between(whole[:, 1:], noise)) <= 0:
            return None
        without_fold = _shrunken(whole[:, :, None] - by_fold, noise / between)
        held_out = scores.within_folds(without_fold[self.codes, fold], fold)
        is_text = isinstance(self.coding, LabelCoding)
        least = _ERRORS_FOR_TEXT if is_text else _ERRORS_FOR_NUMBERS
        if scores.mean(held_out * centred) <= least * scores.noise(held_out * centred) ** 0.5:
            return None
        means = _shrunken(whole, noise / between)
        # An encoder's output is float32, which suits values of about 1.
        scale = between**0.5
        alone = Encoder([self._coding(means[1:] / scale)], encoder.has_names, encoder.names)
        part = Linear(alone, np.array([scale]), intercept=0.0, is_logistic=False)
        return Addition(Formula.of(part), held_out, means[self.codes])

    def _coding(self, values: Floats) -> NumberCoding | LabelCoding:
        """Gives each label its value, and any other 0."""
        name = self.coding.name
        if isinstance(self.labels, list):
            return LabelCoding(name, self.labels, flags_missing=False, scores=values.tolist())
        assert isinstance(self.coding, NumberCoding)
        knots = (self.labels[:, None] + [-0.25, 0, 0.25]).ravel().tolist()
        scores = (values[:, None] * [0, 1, 0]).ravel().tolist()
        return NumberCoding(name, "numbers", knots, scores, False, notation=self.coding.notation)


def categories_in(table: Table, rows: slice | Array, encoder: Encoder) -> Iterator[Category]:
    """The columns that have several labels or whole numbers which enough rows share."""
    for coding, name in zip(encoder.codings, encoder.names_in(table), strict=True):
        if isinstance(coding, LabelCoding):
            if len(coding.categories) >= _FEWEST_LABELS:
                yield _of_labels(
                    coding, coding.labels_in(table.column_like(name, "text", rows=rows))
                )
        elif coding.kind == "numbers" and len(coding.knots) >= _FEWEST_LABELS:
            head = table.column_like(name, "numbers", coding.notation, _HEAD)
            if isinstance(head, Numbers) and _are_whole(head.values_present()):
                column = table.column_like(name, "numbers", coding.notation, rows)
                assert isinstance(column, Numbers)
                yield from _of_numbers(coding, column)


def _of_labels(coding: LabelCoding, column: Labels) -> Category:
    labels = common_labels(column)
    places = np.array([*matched_labels(column.labels, labels), -1])
    return Category(coding, labels, places[column.codes] + 1)


def _of_numbers(coding: NumberCoding, column: Numbers) -> Iterator[Category]:
    distinct, codes, sizes = np.unique(column.values, return_inverse=True, return_counts=True)
    is_common = (sizes >= MIN_ROWS_TO_SHOW) & (np.abs(distinct) < 2**50)
    if is_common.sum() >= _FEWEST_LABELS and _are_whole(distinct[is_common]):
        numbers = is_common.cumsum() * is_common
        yield Category(coding, distinct[is_common].astype(np.float64), numbers[codes])


def _are_whole(values: Array) -> bool:
    return bool((values == values.round()).all())


def _variance_between(sums: Floats, noise: float) -> float:
    """Of the labels' true means, by the method of moments."""
    totals, weights, squares = sums
    excess = (totals**2 - noise * squares) / weights
    return float(excess.sum() / weights.sum())


def _shrunken(sums: Floats, noise_ratio: float) -> Floats:
    """Each label's posterior mean. Rows that have no common label get 0."""
    totals, weights, squares = sums
    has_rows = weights > 1e-9 * weights.max()
    means = totals * weights / np.where(has_rows, weights**2 + noise_ratio * squares, np.inf)
    means[0] = 0
    return np.asarray(means)
