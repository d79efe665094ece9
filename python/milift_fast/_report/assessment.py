"""Everything that `milift evaluate` measures."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .. import _core
from .._checks import Findings
from .._data import Rows
from .._inference import LEVEL
from .._inputs import Array
from .._metrics import (
    ScoredRows,
    Source,
    Streamed,
    curve_of,
    difference_of,
    evaluation_of,
    quantile_table_of,
)
from .._profit import Limit, ProfitCurve, Ranker, ranked_in_memory
from .._results import Curve, Estimate, Evaluation, Importance, QuantileTable
from .earnings import Earnings, Lists, profit_curve
from .part import Part, Passes

if TYPE_CHECKING:
    from .._crossfit import OutOfFold
    from .observed import Observed

Verdict = Literal["better", "worse", "unclear", "withheld"]

_N_POINTS = 201
_N_SLICES = 10

_Pair = tuple[str, str]


class Question(NamedTuple):
    outcome: str
    lower_is_better: bool
    is_binary: bool  # in the whole experiment
    n_rows: int
    names: list[str]  # of the scores
    limit: Limit | None  # `None` if there is no money to count
    in_detail: bool
    out_of_fold: "OutOfFold | None" = None  # if the one score is cross-evaluated

    def ranked_rows(self, part: Part) -> Rows:
        return part.rows.oriented(self.lower_is_better, self.is_binary)


class Details(NamedTuple):
    """What the page draws of one score."""

    curve: Curve
    deciles: QuantileTable
    predicted: Array  # the mean score of each decile
    profits: ProfitCurve | None


@dataclass(frozen=True, repr=False, eq=False)
class Assessment:
    outcome: str
    lower_is_better: bool
    n_rows: int
    evaluations: dict[str, Evaluation]
    differences: dict[_Pair, Estimate]
    earnings: dict[str, Earnings]
    _error_bounds: dict[str, float]  # empty if the rows were ranked exactly
    _details: dict[str, Details]
    findings: Findings = field(default_factory=Findings)
    scope: str = ""
    notes: tuple[str, ...] = ()
    importance: Importance | None = None
    _observed: "Observed | None" = None

    @property
    def leader(self) -> str:
        """The name of the scores with the highest AUUC."""
        return max(self.evaluations, key=lambda name: self.evaluations[name].auuc.value)

    @property
    def verdict(self) -> Verdict:
        """`"better"`, `"worse"`, `"unclear"` or `"withheld"`: the leader against random."""
        return self.verdicts[self.leader]

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """The same for each of the scores."""
        return {
            name: self._verdict_on(result.over_random) for name, result in self.evaluations.items()
        }

    def _verdict_on(self, lead: Estimate) -> Verdict:
        if any(finding.is_serious for finding in self.findings):
            return "withheld"
        if lead.notes or lead.low <= 0 <= lead.high:
            return "unclear"
        return "better" if lead.low > 0 else "worse"

    def to_dict(self) -> dict[str, Any]:
        """What `milift evaluate --json` prints: unrounded, as plain values."""
        return {
            "format": 1,
            "outcome": self.outcome,
            "lower_is_better": self.lower_is_better,
            "rows": self.n_rows,
            "streamed": bool(self._error_bounds),
            "scores": {
                name: result.to_dict() | {"error_bound": self._error_bounds.get(name, 0.0)}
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
            "verdict": self.verdict,
            "verdicts": self.verdicts,
            "findings": [finding.to_dict() for finding in self.findings],
            "observational": self._observed and self._observed.to_dict(),
            "scope": self.scope,
            "notes": list(self.notes),
        }


def assess(
    question: Question, rows: Part | Iterable[Part], ranked: Ranker = ranked_in_memory
) -> Assessment:
    """One part is ranked exactly. Several go through streams, and are read more than once."""
    names, limit = question.names, question.limit
    parts = [rows] if isinstance(rows, Part) else rows
    sources = _sources(question, rows, names)
    evaluations = {name: evaluation_of(source, LEVEL)[0] for name, source in sources.items()}
    streamed = {name: source for name, source in sources.items() if isinstance(source, Streamed)}
    bounds = {name: source.stream.error_bound() for name, source in streamed.items()}
    differences = {
        (a, b): difference_of(sources[a], sources[b], LEVEL)
        for a, b in itertools.combinations(names, 2)
    }
    lists = {name: Lists(parts, name, question.lower_is_better) for name in names}
    earnings = {name: Earnings.of(lists[name], limit, ranked) for name in names if limit}
    if folds := question.out_of_fold:
        for name, result in evaluations.items():
            evaluations[name] = folds.widened(result)
            if limit:
                earnings[name] = earnings[name].widened(folds.inflation(result.over_random) ** 0.5)

    def details(name: str) -> Details:
        scores = _sources(question, rows, [name], of_scores=True)[name]
        predicted = quantile_table_of(scores, _N_SLICES, LEVEL)
        return Details(
            curve_of(sources[name], None, _N_POINTS, LEVEL),
            quantile_table_of(sources[name], _N_SLICES, LEVEL),
            (predicted.rate_treated + predicted.rate_control) / 2,
            limit and profit_curve(lists[name], question.n_rows),
        )

    detailed = {name: details(name) for name in names if question.in_detail}
    facts = question.outcome, question.lower_is_better, question.n_rows
    return Assessment(*facts, evaluations, differences, earnings, bounds, detailed)


def _sources(
    question: Question, rows: Part | Iterable[Part], names: list[str], *, of_scores: bool = False
) -> dict[str, Source]:
    """`of_scores` puts each score in the outcome's place."""

    def scored(part: Part, name: str) -> ScoredRows:
        ranked, scores = question.ranked_rows(part), part.scores[name]
        if of_scores:
            ranked = replace(ranked, outcome=scores, groups=None, offset=None)
        return question.out_of_fold.ranks if question.out_of_fold else scores, ranked

    if isinstance(rows, Part):
        return {name: scored(rows, name) for name in names}
    streams = {name: _core.Stream(False) for name in names}
    for part in rows:
        for name, stream in streams.items():
            scores, like = scored(part, name)
            stream.update(scores, like.net())
    return {
        name: Streamed(stream, Passes(partial(map, partial(scored, name=name), rows)), like)
        for name, stream in streams.items()
    }
