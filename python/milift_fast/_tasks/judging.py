"""Judges a model's or anyone's scores on a trial's rows, in memory or streamed."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .._data import Batch, Field, Rows, per_arm
from .._inputs import Array, silenced
from .._io import checked_numbers
from .._messages import UsageError, option
from .._metrics import Ranker, average_effects
from .._models import explained, permutation_importance
from .._report import (
    AverageEffects,
    Ledger,
    Observed,
    Part,
    Passes,
    Question,
    Report,
    Terms,
    assess,
    cautions,
    described_rows,
    evaluation_report,
)
from .._results import Importance
from .._stats import LEVEL
from .memory import Memory
from .notes import Notes
from .prices import Prices
from .scoring import Scorer
from .segments import Segmenter
from .spool import spooled
from .trial import Trial

if TYPE_CHECKING:
    from .._crossfit import OutOfFold

_IMPORTANCE_CELLS = 1_000_000
_MIN_IMPORTANCE_ROWS = 5_000
_EXPLAINED_ROWS = 500
_EXPLAINED_CELLS = 200_000


@dataclass(frozen=True, kw_only=True)
class Judging:
    """What is to be judged, and how.

    Attributes:
        whole: The experiment, if `trial` is only its held-out rows.
        scores: By name, the field of each treated arm. A `scorer`, or a model's `out_of_fold`
            predictions, stand beside them.
        described: The features that say who is on the list, if the report is `in_detail`.
        ranked: Sorts a list on disk, if the rows pass the memory limit.
        logged: The field of a log's recommendations, and what reads them as actions.
    """

    trial: Trial
    prices: Prices | None
    whole: Trial | None = None
    scores: Mapping[str, Sequence[Field]] = field(default_factory=dict)
    scorer: Scorer | None = None
    out_of_fold: "OutOfFold | None" = None
    in_detail: bool = True
    described: Sequence[Field] = ()
    observed: Observed | None = None
    importance: Importance | None = None
    memory: Memory = field(default_factory=Memory)
    ranked: Ranker | None = None
    audited: Mapping[Field, Segmenter] = field(default_factory=dict)
    logged: tuple[Field, Callable[[Batch], Array]] | None = None

    def report(self, scope: str, checked: str | None, notes: Notes) -> Report:
        """`scope` says which rows these are, and `checked` which checks they had."""
        trial = self.trial.with_baseline()
        if self.prices and self.prices.has_ledger and (self.scores or not self.scorer):
            raise UsageError(
                "a cost or a guardrail that is an outcome needs a model's predictions of it; drop "
                f"{option('score')} and {option('folds')}"
            )
        question = self._question(notes)
        needs_torch = bool(self.scorer and self.scorer.model.needs_torch)
        if self.out_of_fold:
            scores = {self._model_name: self.out_of_fold.uplift}
            result = assess(question, Part.joined(self._parts(trial))._replace(scores=scores))
        elif self.prices and self.prices.has_ledger:
            n_bytes = self._bytes_in_memory(question) * (2 + len(trial.others))
            self.memory.require(n_bytes, "judging a list whose cost is an outcome")
            result = assess(question, Part.joined(self._parts(trial)))
        elif self.memory.holds(self._bytes_in_memory(question), with_torch=needs_torch):
            result = assess(question, Part.joined(self._parts(trial)))
        elif self.scorer:
            with tempfile.TemporaryFile() as spool:
                result = assess(question, spooled(self._parts(trial), spool), self.ranked)
        else:
            result = assess(question, Passes(lambda: self._parts(trial)), self.ranked)
        importance = self.importance
        why = None
        if self.scorer:
            self.scorer.model.encoder.encode(self.scorer.sample)  # which warns of odd columns
            importance = _importance(trial, self.scorer) if self.in_detail else None
            if self.in_detail and not self.scorer.model.user_objects and not needs_torch:
                sample = self.scorer.sample
                n_rows = min(_EXPLAINED_CELLS // len(sample.names), _EXPLAINED_ROWS)
                rows = np.arange(0, sample.n_rows, sample.n_rows // n_rows + 1)
                with silenced():
                    why = explained(self.scorer.model, sample.take(rows))
        for caution in cautions(result):
            notes.add(caution)
        background = notes.background(trial.names.outcome, scope, checked)
        return evaluation_report(
            result,
            background,
            observed=self.observed,
            importance=importance,
            why=why,
            ate=self._ate(),
        )

    def _ate(self) -> AverageEffects | None:
        """As `effect` measures it, or `None` if that of the scored rows is the same."""
        whole = self.whole or self.trial
        if self.observed and not whole.strata:
            return AverageEffects(self.observed.ate, whole.n_rows)
        if whole is self.trial and len(whole.arms) == 1:
            return None
        effects = average_effects((rows for rows, _ in whole.with_baseline().batches()), LEVEL)
        return AverageEffects(dict(zip(whole.arms, effects, strict=True)), whole.n_rows)

    @property
    def _model_name(self) -> str:
        return "the model" if "model" in self.scores else "model"

    def _question(self, notes: Notes) -> Question:
        trial = self.trial
        features = None
        if self.in_detail and self.described:
            features = trial.sample(self.described, described_rows(len(self.described))).table()
        has_model = self.scorer or self.out_of_fold
        return Question(
            outcome=trial.names.outcome,
            lower_is_better=trial.lower_is_better,
            is_binary=trial.is_binary,
            n_rows=trial.n_rows,
            names=[self._model_name, *self.scores] if has_model else list(self.scores),
            terms=terms_of(trial, self.prices, notes),
            in_detail=self.in_detail,
            out_of_fold=self.out_of_fold,
            features=features,
            audited={field.name: cut.labels for field, cut in self.audited.items()},
        )

    def _parts(self, trial: Trial) -> Iterator[Part]:
        fields = [field for of_arms in self.scores.values() for field in of_arms]
        fields += self.scorer.fields if self.scorer else []
        fields += self.prices.fields if self.prices else []
        fields += self.logged[:1] if self.logged else []
        for rows, batch in trial.batches([*fields, *trial.others, *self.audited]):
            if self.scorer and self.prices and self.prices.has_ledger:
                part = _with_ledger(rows, batch, trial, self.scorer, self.prices)
            else:
                part = self._scored(rows, batch)
            groups = [cut.codes(batch.column(field)) for field, cut in self.audited.items()]
            yield part._replace(previous=self.logged and self.logged[1](batch), audited=groups)

    def _scored(self, rows: Rows, batch: Batch) -> Part:
        scores = {self._model_name: self.scorer.uplift(batch)} if self.scorer else {}
        for name, of_arms in self.scores.items():
            each = [checked_numbers(batch, field, self.trial.title) for field in of_arms]
            scores[name] = np.require(per_arm(np.column_stack(each)), requirements="C")
        value, costs = self.prices.in_batch(batch) if self.prices else (None, [])
        return Part(rows, scores, value, costs)

    def _bytes_in_memory(self, question: Question) -> int:
        """At the peak of an exact assessment: the columns, twice while joined, and a sort."""
        trial = self.trial
        n_treated = len(trial.arms)
        n_floats = n_treated * len(question.names) + (not trial.is_binary) + bool(trial.groups)
        n_floats += (1 + n_treated) * trial.is_weighted
        n_floats += 2 * bool(trial.baseline or trial.nuisances)
        n_copies = 3 if n_treated > 1 else 2
        for_pairs = 16 if len(question.names) > 1 else 0
        for_profits = 140 + 60 * n_treated if self.prices else 0
        return trial.n_rows * (n_copies * (6 + 8 * n_floats) + 12 + for_pairs + for_profits)


def _with_ledger(rows: Rows, batch: Batch, trial: Trial, scorer: Scorer, prices: Prices) -> Part:
    predicted = scorer.predicted(batch)
    if lacking := [field.name for field in trial.others if field.name not in predicted.others]:
        raise ValueError(f"the model does not predict {lacking[0]!r}; fit it with that outcome")
    happened = {field.name: batch.array(field).astype(np.float64) for field in trial.others}
    guardrails = {name: happened[name] for name in prices.outlook.guardrails}
    offers = prices.offers(predicted, prices.money(batch))
    ledger = Ledger(prices.paid(rows, happened), guardrails, offers)
    return Part(rows, {"model": per_arm(predicted.uplift).copy()}, *prices.in_batch(batch), ledger)


def in_groups(trial: Trial) -> str:
    """What follows a count of the trial's rows, such as " (12 groups)", if those are known."""
    split = trial.split
    groups = split.groups if split else trial.groups
    if not groups or groups.strata or not len(groups.known):
        return ""
    n_groups = len(groups.known)
    if split:
        is_held_out = groups.draws(split.seed).draws < split.share
        n_groups = int(np.count_nonzero(is_held_out == trial.is_held_out))
    return f" ({n_groups:,} groups)"


def terms_of(trial: Trial, prices: Prices | None, notes: Notes) -> Terms:
    """With the share of the limit that falls to these rows."""
    if not prices:
        return Terms(trial.labels, are_doses=bool(trial.doses))
    if trial.share < 1 and prices.limit.total:
        notes.note(
            f"the scored rows are {trial.share:.0%} of the experiment, and get as much of the limit"
        )
    return prices.terms(trial.labels, trial.share)


def _importance(trial: Trial, scorer: Scorer) -> Importance:
    n_rows = max(_IMPORTANCE_CELLS // len(scorer.fields), _MIN_IMPORTANCE_ROWS)
    sample = trial.sample(scorer.fields, n_rows)
    # Among many rows, one shuffle adds little to the noise of the outcomes.
    n_repeats = 3 if sample.rows.n_rows < 2 * _MIN_IMPORTANCE_ROWS else 1
    return permutation_importance(scorer.model, sample.table(), sample.rows, n_repeats)
