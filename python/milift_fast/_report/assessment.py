"""Everything that `milift evaluate` measures."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _metrics
from .._inputs import Array
from .._metrics import _intervals
from .._metrics._source import Source, scored_rows
from .._results import Curve, Estimate, Evaluation, QuantileTable
from ..policy import ProfitCurve
from .earnings import LEVEL, Earnings, Ranker, profit_curve
from .rows import Limit, Part

_N_POINTS = 201
_N_SLICES = 10

_Pair = tuple[str, str]


class Question(NamedTuple):
    outcome: str
    lower_is_better: bool
    n_rows: int
    names: list[str]  # of the scores
    limit: Limit | None  # `None` if there is no money to count
    in_detail: bool


class Details(NamedTuple):
    """What the page draws of one score."""

    curve: Curve
    deciles: QuantileTable
    predicted: Array  # the mean score of each decile
    profits: ProfitCurve | None


@dataclass(frozen=True)
class Assessment:
    outcome: str
    lower_is_better: bool
    n_rows: int
    evaluations: dict[str, Evaluation]
    error_bounds: dict[str, float]  # empty if the rows were ranked exactly
    differences: dict[_Pair, Estimate]
    earnings: dict[str, Earnings]
    details: dict[str, Details]

    @classmethod
    def of(cls, question: Question, rows: Part | Iterable[Part], ranked: Ranker) -> "Assessment":
        """One part is ranked exactly. Several go through streams, and are read more than once."""
        names, limit = question.names, question.limit
        parts = [rows] if isinstance(rows, Part) else rows
        sources = _sources(rows, names)
        evaluations = {name: _intervals.evaluation(own, LEVEL) for name, own in sources.items()}
        streams = {name: own for name, own in sources.items() if isinstance(own, _core.Stream)}
        bounds = {name: stream.error_bound() for name, stream in streams.items()}
        if isinstance(rows, Part):
            differences = {
                pair: _difference(rows, pair) for pair in itertools.combinations(names, 2)
            }
        else:
            differences = _streamed_differences(parts, streams, evaluations)
        earnings = {name: Earnings.of(parts, name, limit, ranked) for name in names if limit}

        def details(name: str) -> Details:
            scores = _sources(rows, [name], of_scores=True)[name]
            predicted = _intervals.quantile_table(scores, _N_SLICES, LEVEL)
            return Details(
                _intervals.curve(sources[name], None, _N_POINTS, LEVEL),
                _intervals.quantile_table(sources[name], _N_SLICES, LEVEL),
                (predicted.rate_treated + predicted.rate_control) / 2,
                limit and profit_curve(parts, name, question.n_rows),
            )

        detailed = {name: details(name) for name in names if question.in_detail}
        return cls(*question[:3], evaluations, bounds, differences, earnings, detailed)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": 1,
            "outcome": self.outcome,
            "lower_is_better": self.lower_is_better,
            "rows": self.n_rows,
            "streamed": bool(self.error_bounds),
            "scores": {
                name: result.to_dict() | {"error_bound": self.error_bounds.get(name, 0.0)}
                for name, result in self.evaluations.items()
            },
            "comparisons": [
                {"a": a, "b": b, "auuc_a_less_b": difference.to_dict()}
                for (a, b), difference in self.differences.items()
            ],
            "profit_per_customer": {
                name: {which: profit.to_dict() for which, profit in vars(earnings).items()}
                for name, earnings in self.earnings.items()
            },
        }


def _scored(part: Part, name: str, *, of_scores: bool = False) -> Any:
    rows, scores = part.outcomes, part.scores[name]
    return scored_rows(scores if of_scores else rows.y, scores, rows.treatment, **rows.weighting)


def _sources(
    rows: Part | Iterable[Part], names: list[str], *, of_scores: bool = False
) -> dict[str, Source]:
    """`of_scores` puts each score in the outcome's place."""
    if isinstance(rows, Part):
        return {name: _scored(rows, name, of_scores=of_scores) for name in names}
    streams = {name: _core.Stream(False) for name in names}
    for part in rows:
        for name, stream in streams.items():
            stream.update(*_scored(part, name, of_scores=of_scores))
    return dict(streams)


def _difference(part: Part, pair: _Pair) -> Estimate:
    rows, (a, b) = part.outcomes, pair
    return _metrics.compare(
        rows.y, part.scores[a], part.scores[b], rows.treatment, **rows.weighting
    )


def _streamed_differences(
    parts: Iterable[Part], streams: dict[str, _core.Stream], evaluations: dict[str, Evaluation]
) -> dict[_Pair, Estimate]:
    """A second pass looks up each row's influence on every score's AUUC."""
    variances = dict.fromkeys(itertools.combinations(streams, 2), 0.0)
    if not variances:
        return {}
    influences = {name: _core.Influences(stream) for name, stream in streams.items()}
    for part in parts:
        phi = {name: own.of(*_scored(part, name)) for name, own in influences.items()}
        for a, b in variances:
            variances[a, b] += float(np.square(phi[a] - phi[b]).sum())
    gains = {name: own.over_random for name, own in evaluations.items()}
    return {
        (a, b): Estimate._of(gains[a].value - gains[b].value, own**0.5, LEVEL, gains[a].notes)
        for (a, b), own in variances.items()
    }
