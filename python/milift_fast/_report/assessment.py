"""Measures some scores on an experiment's rows: their rankings, and their lists' profits."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from .._checks import Findings, is_sampled
from .._data import Table
from .._inputs import Array
from .._metrics import (
    GainCurve,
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
from .._results import Curve, Estimate, Evaluation, QuantileTable
from .._stats import LEVEL
from .accounts import Accounts, Books
from .audience import Audience, described_rows
from .audit import Audit, audits_of
from .earnings import Earnings, Lists, gain_curve, profit_curve
from .part import Part, Passes, numbered
from .terms import Terms
from .verdicts import Judgement, Verdict, judged

if TYPE_CHECKING:
    from .._crossfit import OutOfFold

_BY_PRECEDENCE: tuple[Verdict, ...] = "withheld", "better", "worse", "unclear"
_N_POINTS = 201
_N_SLICES = 10


class Question(NamedTuple):
    """What is to be measured.

    Attributes:
        is_binary: Whether the whole experiment's outcomes are 0 or 1.
        names: Of the scores.
        in_detail: Whether to measure what only the page shows.
        out_of_fold: Where the one score came from, if it is cross-evaluated.
        features: Of a sample of `described_rows`, to say who is on the list.
    """

    outcome: str
    lower_is_better: bool
    is_binary: bool
    n_rows: int
    names: list[str]
    terms: Terms
    in_detail: bool
    out_of_fold: "OutOfFold | None" = None
    features: Table | None = None
    audited: Mapping[str, list[Any]] = {}  # the labels of each audited column's groups


class Details(NamedTuple):
    """What the page draws of one score."""

    curve: Curve
    deciles: QuantileTable
    predicted: Array  # the mean score of each decile


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Assessment:
    """The answers to a `Question`, each by the name of its scores."""

    question: Question
    evaluations: dict[str, Evaluation]
    differences: dict[tuple[str, str], Estimate]
    error_bounds: dict[str, float]  # empty if the rows were ranked exactly
    details: dict[str, Details]
    by_arm: dict[Any, "Assessment"] = field(default_factory=dict)
    earnings: dict[str, Earnings] = field(default_factory=dict)
    curves: dict[str, ProfitCurve | GainCurve] = field(default_factory=dict)
    accounts: Accounts | None = None  # of the model, if a cost or a guardrail is an outcome
    audits: dict[str, Audit] = field(default_factory=dict)  # of the leader
    audience: Audience | None = None  # of the leader
    findings: Findings = field(default_factory=Findings)

    @property
    def leader(self) -> str:
        """The name of the scores with the highest AUUC, or among several arms, profit."""
        if self.by_arm and self.earnings:
            return max(self.earnings, key=lambda name: self.earnings[name].chosen.value)
        return max(self.evaluations, key=lambda name: self.evaluations[name].auuc.value)

    @property
    def is_withheld(self) -> bool:
        return any(finding.is_serious for finding in self.findings)

    @property
    def n_tries(self) -> int:
        """How many rankings are set against random targeting."""
        return len(self.evaluations) * self.question.terms.n_treated

    def verdict(self, name: str) -> Verdict:
        return self.judgement(name).verdict

    def judgement(self, name: str) -> Judgement:
        """The scores against random targeting. Among several arms, one that is clear decides."""

        def precedence(judgement: Judgement) -> tuple[int, int]:
            return _BY_PRECEDENCE.index(judgement.verdict), _BY_PRECEDENCE.index(judgement.leaning)

        return min(self.arm_judgements(name), key=precedence)

    def arm_judgements(self, name: str) -> list[Judgement]:
        """The same for each arm."""
        gains = [arm.evaluations[name].over_random for arm in self.by_arm.values() or [self]]
        return [judged(gain, self.findings, self.n_tries) for gain in gains]


def assess(
    question: Question, rows: Part | Iterable[Part], ranked: Ranker | None = None
) -> Assessment:
    """One part is ranked exactly. Several go through streams, and are read more than once."""
    parts = [rows] if isinstance(rows, Part) else rows
    terms = question.terms
    if terms.labels and terms.n_treated > 1:
        by_arm = {
            label: _of_arm(question, rows, arm) for arm, label in enumerate(terms.labels[1:], 1)
        }
        any_against_none = _of_arm(question._replace(in_detail=False), rows, None)
        result = replace(any_against_none, question=question, by_arm=by_arm)
    else:
        result = _ranking(question, rows)

    sample, sampled = _sample(question, parts) if question.in_detail else (None, None)
    actions = {}
    for name in question.names if terms.limit else ():
        if isinstance(rows, Part) and rows.ledger:
            actions[name], result.earnings[name], accounts = _with_ledger(question, rows)
            result = replace(result, accounts=accounts)
            continue
        assert terms.limit
        lists = _lists(question, parts, name)
        actions[name] = lists.actions(terms.limit, question.n_rows, ranked)
        earnings = Earnings.of(lists, actions[name])
        if question.out_of_fold:
            gain = earnings.over_random if result.by_arm else result.evaluations[name].over_random
            earnings = earnings.widened(question.out_of_fold.inflation(gain) ** 0.5)
        result.earnings[name] = earnings
        if sample and not result.by_arm:
            result.curves[name] = profit_curve(lists, question.n_rows)
        elif sample and sample.money.cost.any():
            result.curves[name] = gain_curve(replace(lists, parts=[sample]))

    listed = actions.get(result.leader)
    if question.audited:
        audited = _helped(parts, result.leader) if listed is None else listed
        lists = _lists(question, parts, result.leader)
        result = replace(result, audits=audits_of(lists, audited, question.audited))
    if not (sample and question.features):
        return result
    audience = Audience.of(
        question.features,
        sample.rows.oriented(question.lower_is_better, question.is_binary),
        scores=sample.scores[result.leader],
        actions=None if listed is None else listed[sampled],
        action_names=terms.action_names,
    )
    return replace(result, audience=audience)


def _lists(question: Question, parts: Iterable[Part], name: str) -> Lists:
    n_treated = question.terms.n_treated
    return Lists(parts, name, question.lower_is_better, question.is_binary, n_treated)


def _with_ledger(question: Question, part: Part) -> tuple[Array, Earnings, Accounts]:
    assert part.ledger
    assert question.terms.limit
    offers = part.ledger.offers._replace(weight=part.rows.weight)
    actions, binding = question.terms.limit.choose([offers], question.n_rows)
    oriented = part.rows.oriented(question.lower_is_better, question.is_binary)
    books = Books(part._replace(rows=oriented))
    return actions, *books.results(actions, binding, in_detail=question.in_detail)


def _helped(parts: Iterable[Part], name: str) -> Array:
    """Each row's arm of highest score, if that is above 0."""
    each = (np.c_[np.zeros(part.rows.n_rows), part.scores[name]].argmax(1) for part in parts)
    return np.concatenate([actions.astype(np.uint8) for actions in each])


def _sample(question: Question, parts: Iterable[Part]) -> tuple[Part, Array]:
    """The rows whose features are at hand, and their numbers."""
    n_columns = len(question.features.names) if question.features else 1
    share = described_rows(n_columns) / question.n_rows
    pieces = []
    numbers = []
    for span, part in numbered(parts):
        places = np.flatnonzero(is_sampled(np.arange(span.start, span.stop), share))
        pieces.append(part.take(places))
        numbers.append(span.start + places)
    return Part.joined(pieces), np.concatenate(numbers)


def _of_arm(question: Question, rows: Part | Iterable[Part], arm: int | None) -> Assessment:
    """One treated arm against the control; or, for `None`, any of them."""
    if not isinstance(rows, Part):
        return _ranking(question, Passes(lambda: (part.of_arm(arm) for part in rows)))
    pair = rows.of_arm(arm)
    if out_of_fold := question.out_of_fold:
        fold = out_of_fold.fold[rows.rows.pair(arm)[0]] if arm else out_of_fold.fold
        out_of_fold = out_of_fold._replace(uplift=pair.scores[question.names[0]], fold=fold)
    return _ranking(question._replace(out_of_fold=out_of_fold), pair)


def _ranking(question: Question, rows: Part | Iterable[Part]) -> Assessment:
    """Of two arms."""
    sources = _sources(question, rows, question.names)
    evaluations = {name: evaluation_of(source, LEVEL)[0] for name, source in sources.items()}
    if out_of_fold := question.out_of_fold:
        evaluations = {name: out_of_fold.widened(result) for name, result in evaluations.items()}

    def details(name: str) -> Details:
        scores = _sources(question, rows, [name], of_scores=True)[name]
        predicted = quantile_table_of(scores, _N_SLICES, LEVEL)
        return Details(
            curve=curve_of(sources[name], None, _N_POINTS, LEVEL),
            deciles=quantile_table_of(sources[name], _N_SLICES, LEVEL),
            predicted=(predicted.rate_treated + predicted.rate_control) / 2,
        )

    return Assessment(
        question=question,
        evaluations=evaluations,
        differences={
            (first, second): difference_of(sources[first], sources[second], LEVEL)
            for first, second in itertools.combinations(question.names, 2)
        },
        error_bounds={
            name: source.stream.error_bound()
            for name, source in sources.items()
            if isinstance(source, Streamed)
        },
        details={name: details(name) for name in question.names if question.in_detail},
    )


def _sources(
    question: Question, rows: Part | Iterable[Part], names: list[str], *, of_scores: bool = False
) -> dict[str, Source]:
    """What the metrics read, for each name. `of_scores` puts the scores in the outcome's place."""

    def scored(part: Part, name: str) -> ScoredRows:
        scores = part.scores[name]
        oriented = part.rows.oriented(question.lower_is_better, question.is_binary)
        if of_scores:
            oriented = replace(oriented, outcome=scores, groups=None, offset=None)
        return question.out_of_fold.ranks if question.out_of_fold else scores, oriented

    if isinstance(rows, Part):
        return {name: scored(rows, name) for name in names}
    streams = {name: _core.Stream(False) for name in names}
    for part in rows:
        for name, stream in streams.items():
            scores, last_rows = scored(part, name)
            stream.update(scores, last_rows.net())
    return {
        name: Streamed(stream, Passes(partial(map, partial(scored, name=name), rows)), last_rows)
        for name, stream in streams.items()
    }
