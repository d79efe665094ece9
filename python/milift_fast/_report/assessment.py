"""Everything that `milift evaluate` measures."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._checks import Findings, is_sampled
from .._data import Rows, Table
from .._inputs import Array
from .._metrics import (
    GainCurve,
    Limit,
    ProfitCurve,
    Ranker,
    ScoredRows,
    Source,
    Streamed,
    curve_of,
    difference_of,
    evaluation_of,
    quantile_table_of,
)
from .._results import Curve, Estimate, Evaluation, Importance, QuantileTable
from .._stats import LEVEL, estimate
from .audience import Audience, described_rows
from .earnings import Earnings, Lists, gain_curve, profit_curve
from .part import Part, Passes, numbered

if TYPE_CHECKING:
    from .._crossfit import OutOfFold
    from .observed import Observed

Verdict = Literal["better", "worse", "unclear", "withheld"]

_BY_PRECEDENCE: tuple[Verdict, ...] = "withheld", "better", "worse", "unclear"
_N_POINTS = 201
_N_SLICES = 10

_Pair = tuple[str, str]


class Terms(NamedTuple):
    """What a list is made under."""

    labels: Sequence[Any] | None = None  # of the arms, from the control on
    limit: Limit | None = None  # `None` if there is no money to count
    currency: str = ""
    value: float | None = None  # `None` if it differs between rows
    costs: Sequence[float | None] = ()

    @property
    def n_treated(self) -> int:
        return len(self.labels) - 1 if self.labels else 1

    @property
    def action_names(self) -> list[str]:
        return ["no contact", *(map(str, self.labels[1:]) if self.labels else ["contact"])]

    @property
    def spoken_names(self) -> list[str]:
        """A bare number would read as an amount."""
        return [
            f"arm {name}" if name.replace(".", "").isdigit() else name for name in self.action_names
        ]

    def priced_as(self, part: Part) -> "Terms":
        if not self.limit:
            return self
        value, *costs = (None if np.ndim(own) else float(own) for own in (part.value, *part.cost))
        return self._replace(value=value, costs=costs)


class Question(NamedTuple):
    outcome: str
    lower_is_better: bool
    is_binary: bool  # in the whole experiment
    n_rows: int
    names: list[str]  # of the scores
    terms: Terms
    in_detail: bool
    out_of_fold: "OutOfFold | None" = None  # if the one score is cross-evaluated
    features: Table | None = None  # of a sample of `described_rows`

    def ranked_rows(self, part: Part) -> Rows:
        return part.rows.oriented(self.lower_is_better, self.is_binary)


class Details(NamedTuple):
    """What the page draws of one score."""

    curve: Curve
    deciles: QuantileTable
    predicted: Array  # the mean score of each decile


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
    by_arm: dict[Any, "Assessment"] = field(default_factory=dict)
    _terms: Terms = field(default_factory=Terms)
    _curves: dict[str, ProfitCurve | GainCurve] = field(default_factory=dict)
    _audience: Audience | None = None  # of the leader
    findings: Findings = field(default_factory=Findings)
    scope: str = ""
    notes: tuple[str, ...] = ()
    importance: Importance | None = None
    _observed: "Observed | None" = None

    @property
    def leader(self) -> str:
        """The name of the scores with the highest AUUC, or among several arms, profit."""
        if self.by_arm and self.earnings:
            return max(self.earnings, key=lambda name: self.earnings[name].chosen.value)
        return max(self.evaluations, key=lambda name: self.evaluations[name].auuc.value)

    @property
    def verdict(self) -> Verdict:
        """`"better"`, `"worse"`, `"unclear"` or `"withheld"`: the leader against random."""
        return self.verdicts[self.leader]

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """The same for each of the scores. Among several arms, one that is clear decides."""
        found = {}
        for name in self.evaluations:
            answers = set(self._arm_verdicts(name))
            found[name] = next(own for own in _BY_PRECEDENCE if own in answers)
        return found

    def _arm_verdicts(self, name: str) -> list[Verdict]:
        """The arms share one chance of a false finding."""
        gains = [own.evaluations[name].over_random for own in self.by_arm.values() or [self]]
        level = 1 - (1 - LEVEL) / len(gains)
        return [self._verdict_on(estimate(g.value, g.se, level, g.notes, g.dof)) for g in gains]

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
            "profit_per_customer": {name: own.to_dict() for name, own in self.earnings.items()},
            "offers": {name: own.offers_to_dict() for name, own in self.earnings.items()},
            "arms": [
                {"arm": arm, **{key: own.to_dict()[key] for key in ("scores", "comparisons")}}
                for arm, own in self.by_arm.items()
            ],
            "audience": self._audience and self._audience.to_dict(),
            "verdict": self.verdict,
            "verdicts": self.verdicts,
            "findings": [finding.to_dict() for finding in self.findings],
            "observational": self._observed and self._observed.to_dict(),
            "scope": self.scope,
            "notes": list(self.notes),
        }


def assess(
    question: Question, rows: Part | Iterable[Part], ranked: Ranker | None = None
) -> Assessment:
    """One part is ranked exactly. Several go through streams, and are read more than once."""
    parts = [rows] if isinstance(rows, Part) else rows
    terms = question.terms.priced_as(next(iter(parts)))
    if terms.labels and terms.n_treated > 1:
        by_arm = {
            label: _of_arm(question, rows, arm) for arm, label in enumerate(terms.labels[1:], 1)
        }
        result = replace(_of_arm(question._replace(in_detail=False), rows, None), by_arm=by_arm)
    else:
        result = _ranking(question, rows)
    result = replace(result, _terms=terms)
    sample, at = _sample(question, parts) if question.in_detail else (None, None)
    actions = {}
    for name in question.names if terms.limit else ():
        assert terms.limit
        lists = Lists(parts, name, question.lower_is_better, terms.n_treated)
        earnings = Earnings.of(lists, every := lists.actions(terms.limit, question.n_rows, ranked))
        if folds := question.out_of_fold:
            gain = earnings.over_random if result.by_arm else result.evaluations[name].over_random
            earnings = earnings.widened(folds.inflation(gain) ** 0.5)
        result.earnings[name] = earnings
        if sample:
            actions[name] = every[at]
            if not result.by_arm:
                result._curves[name] = profit_curve(lists, question.n_rows)
            elif sample.money.cost.any():
                result._curves[name] = gain_curve(replace(lists, parts=[sample]))
    if not (sample and question.features):
        return result
    listed = sample.scores[result.leader], actions.get(result.leader), terms.action_names
    audience = Audience.of(
        question.features, sample.rows.oriented(question.lower_is_better), *listed
    )
    return replace(result, _audience=audience)


def _sample(question: Question, parts: Iterable[Part]) -> tuple[Part, Array]:
    """The rows whose features are at hand, and their numbers."""
    n_columns = len(question.features.names) if question.features else 1
    share, some, numbers = described_rows(n_columns) / question.n_rows, [], []
    for span, part in numbered(parts):
        at = np.flatnonzero(is_sampled(np.arange(span.start, span.stop), share))
        some.append(part.take(at))
        numbers.append(span.start + at)
    return Part.joined(some), np.concatenate(numbers)


def _of_arm(question: Question, rows: Part | Iterable[Part], arm: int | None) -> Assessment:
    if not isinstance(rows, Part):
        return _ranking(question, Passes(lambda: (part.of_arm(arm) for part in rows)))
    pair, folds = rows.of_arm(arm), question.out_of_fold
    if folds:
        fold = folds.fold[rows.rows.pair(arm)[0]] if arm else folds.fold
        folds = folds._replace(uplift=pair.scores[question.names[0]], fold=fold)
    return _ranking(question._replace(out_of_fold=folds), pair)


def _ranking(question: Question, rows: Part | Iterable[Part]) -> Assessment:
    """Of two arms."""
    names = question.names
    sources = _sources(question, rows, names)
    evaluations = {name: evaluation_of(source, LEVEL)[0] for name, source in sources.items()}
    streamed = {name: source for name, source in sources.items() if isinstance(source, Streamed)}
    bounds = {name: source.stream.error_bound() for name, source in streamed.items()}
    differences = {
        (a, b): difference_of(sources[a], sources[b], LEVEL)
        for a, b in itertools.combinations(names, 2)
    }
    if folds := question.out_of_fold:
        evaluations = {name: folds.widened(result) for name, result in evaluations.items()}

    def details(name: str) -> Details:
        scores = _sources(question, rows, [name], of_scores=True)[name]
        predicted = quantile_table_of(scores, _N_SLICES, LEVEL)
        return Details(
            curve_of(sources[name], None, _N_POINTS, LEVEL),
            quantile_table_of(sources[name], _N_SLICES, LEVEL),
            (predicted.rate_treated + predicted.rate_control) / 2,
        )

    detailed = {name: details(name) for name in names if question.in_detail}
    facts = question.outcome, question.lower_is_better, question.n_rows
    return Assessment(*facts, evaluations, differences, {}, bounds, detailed)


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
