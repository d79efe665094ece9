"""Finds a short rule for whom to contact, and judges it beside the default model."""

import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from .._checks import require_accepted
from .._crossfit import Nuisances
from .._data import Batch
from .._inputs import silenced
from .._messages import UsageError, option
from .._metrics import profit_of_batches
from .._report import Earnings, Lists, Part, Report, rule_report
from .._stats import LEVEL
from ..policy import PolicyTree, dialect_named, discreet_tree
from .checking import CHECKED, Features
from .job import Job
from .judging import in_groups, terms_of
from .nuisances import sample_to_fit
from .prices import GivenPrices, Prices
from .spool import spooled
from .training import Training
from .trial import Sample, Trial

_LEAST_SHARE = 0.02  # of the rows, in a leaf
_MOST_ROWS = 500_000  # which settle three questions


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """What `Experiment.rule` returns. It prints and shows as its report.

    Attributes:
        tree: The `PolicyTree`, which predicts and writes SQL.
        report: What it earned on held-out rows, beside the default model's list.
    """

    tree: PolicyTree
    report: Report

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def rule(
    job: Job,
    given: GivenPrices,
    training: Training,
    *,
    depth: int,
    holdout: float,
    accepted: Collection[str],
    dialect: str | None = None,
) -> Rule:
    dialect_named(dialect)  # a wrong name should not wait for the fit
    notes = job.notes
    if not (prices := job.prices(given)):
        raise UsageError(f"a rule needs {option('value')} and {option('cost')}")
    if prices.has_ledger or not prices.limit.is_simple or isinstance(prices.value, dict):
        raise UsageError(
            "a rule takes one value, costs that are known beforehand, and either "
            f"{option('budget')} or {option('max_contacts')}; for more, fit a model"
        )
    job, features = job.ready_to_fit(prices, training.seed)
    require_accepted(notes.findings, accepted, "rule")
    trained_on, held_out = job.sides(training.seed, holdout)
    terms = terms_of(held_out, prices, notes)
    assert terms.limit

    sample = sample_to_fit(trained_on, [*features.fields, *prices.fields], job.memory, _MOST_ROWS)
    tree = _best_tree(sample, trained_on, features, prices, depth=depth, seed=training.seed)
    del sample
    (model,) = training.models([trained_on], features, job.memory)

    def scored() -> Iterator[Part]:
        for rows, batch in held_out.with_baseline().batches([*features.fields, *prices.fields]):
            table = batch.table(features.fields)
            with silenced():  # one batch need not be typical
                scores = {"model": model.uplift(table), "rule": tree.predict(table)}
            yield Part(rows, scores, *prices.in_batch(batch))

    with tempfile.TemporaryFile() as spool:
        parts = spooled(scored(), spool)
        lists = Lists(parts, "model", held_out.lower_is_better, held_out.is_binary, terms.n_treated)
        by_rule = np.concatenate([part.scores["rule"].astype(np.uint8) for part in parts])
        by_model = lists.actions(terms.limit, held_out.n_rows, job.source.ranked)
        of_rule = Earnings.of(lists, by_rule)
        of_model = Earnings.of(lists, by_model)
        both = (
            (rows, money, by_rule[span], by_model[span]) for span, rows, money in lists.judged()
        )
        lead = profit_of_batches(both, LEVEL)
    for note in lead.notes:
        notes.warn(f"for the rule less the model's list, {note}")
    scope = (
        f"Fitted on {trained_on.n_rows:,} rows{in_groups(trained_on)} of {job.source.name}, and "
        f"scored on the other {held_out.n_rows:,}{in_groups(held_out)}."
    )
    report = rule_report(
        tree,
        notes.background(held_out.names.outcome, scope, CHECKED),
        of_rule=of_rule,
        of_model=of_model,
        lead=lead,
        terms=terms,
        lower_is_better=held_out.lower_is_better,
        observed=job.observed,
        dialect=dialect,
    )
    return Rule(tree, report)


def _best_tree(
    sample: Sample, trial: Trial, features: Features, prices: Prices, *, depth: int, seed: int
) -> PolicyTree:
    """The tree whose doubly robust rewards are highest on a sample, within its share of a limit."""
    from ..effects import cross_fitted

    whole = Batch(range(sample.rows.n_rows), lambda field, _: sample.columns[field])
    part = Part(sample.rows, {}, *prices.in_batch(whole))
    table = sample.table(features.fields)
    rows = part.rows.oriented(trial.lower_is_better).checked("y")
    money = part.money
    costs = money.cost.reshape(rows.n_rows, -1)
    rewards = cross_fitted(Nuisances(table, table, rows, seed=seed), rows, False).rewards(
        money.value, costs, known_beforehand=True
    )
    terms = prices.terms(trial.labels, rows.n_rows / trial.n_whole)
    assert terms.limit
    total = terms.limit.total
    usage = np.ones_like(costs) if terms.limit.budget is None else costs  # of the limit
    leaf_share = _LEAST_SHARE
    if total is not None and (for_everyone := (rows.weights() @ usage).max()):
        leaf_share = min(leaf_share, total / for_everyone / 2)  # or no leaf would fit
    tree = discreet_tree(depth, int(leaf_share * rows.n_rows) + 1, rows.n_rows)
    return tree.fit(
        table,
        rewards,
        sample_weight=rows.weight,
        action_names=terms.action_names,
        budget=total,
        cost=usage,
    )
