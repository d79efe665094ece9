"""`milift rule`."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import Findings
from .._data import Table
from .._files import write_atomically
from .._inputs import Array
from .._io import FileTable
from .._metrics import of_actions, profit_of_actions
from .._report import CHECKED, Earnings, Lists, Observed, Part, RuleReport, Terms
from .._stats import LEVEL
from ..effects import cross_fitted
from ..policy import PolicyTree
from . import memory
from .checks import check_arms, checked_features
from .experiment import Experiment, read_experiment
from .files import open_table, require_no_table, require_safe_outputs
from .groups import Split
from .judging import terms_of
from .notes import Notes
from .observed import cross_fitted_effects
from .options import Design, Features, Prices, Reading, Training
from .training import rows_to_train_on, trained

_LEAST_SHARE = 0.02  # of the rows, in a leaf
_HALVINGS = 10


def rule(
    file: Path,
    depth: int,
    sql: Path | None,
    page: Path | None,
    design: Design,
    chosen: Features,
    prices: Prices,
    training: Training,
    reading: Reading,
    notes: Notes,
    *,
    as_json: bool = False,
) -> RuleReport:
    require_safe_outputs([sql, page], [file])
    require_no_table(sql, page)
    with notes.catching_warnings():
        experiment = read_experiment(open_table(file, reading, notes), design, prices, notes)
        check_arms(experiment, notes)
        split = Split(training.seed, training.holdout, experiment.groups)
        n_trained, observed = rows_to_train_on(experiment, split), None
        features, bytes_per_row = checked_features(experiment, design, chosen, notes)
        n_bytes = experiment.n_rows * (bytes_per_row + 100 * len(experiment.arm_sizes))
        memory.require(reading.memory_limit, n_bytes, "milift rule", with_torch=True)
        if design.observational:
            options = True, training.seed, reading, notes
            effects, experiment = cross_fitted_effects(experiment, features, *options)
            observed = Observed.of(effects)
        experiment.look_for_dominant_rows(notes)
        trained_on = replace(experiment, split=split._replace(is_held_out=False), n_rows=n_trained)
        held_out = replace(experiment, split=split, n_rows=experiment.n_rows - n_trained)
        terms = terms_of(held_out, notes)
        tree = _tree(trained_on, features, depth, terms, training.seed)
        model, _ = trained(trained_on, features, training, in_memory=True)
        part, table = _whole(held_out.with_baseline(notes), features)
        part.scores["model"] = model.uplift(table)

    assert terms.limit
    lists = Lists([part], "model", design.lower_is_better, terms.n_treated)
    by_rule, by_model = tree.predict(table), lists.actions(terms.limit, held_out.n_rows)
    ((_, rows, money),) = lists.judged()
    figures = Earnings.of(lists, by_rule), Earnings.of(lists, by_model)
    lead = profit_of_actions(by_rule, rows, money, LEVEL, less=by_model)
    if terms.limit.total and sum(figures[0].shares) < sum(figures[1].shares) / 2:
        notes.note(
            "a rule takes whole segments, and the one found within the limit is not always the "
            "best; run this with no limit too, and pick among its leaves"
        )
    _warn_of_padding(experiment.table, tree.to_dict()["tree"], notes)
    for note in lead.notes:
        notes.warn(f"for the rule less the model's list, {note}")
    scope = (
        f"Fitted on {n_trained:,} rows of {file.name}, and scored on the other {held_out.n_rows:,}."
    )
    asked = experiment.names.outcome, design.lower_is_better, terms.priced_as(part)
    findings, lines = Findings(notes.findings), [*notes.lines, CHECKED]
    report = RuleReport(*asked, tree, *figures, lead, scope, observed, findings, lines)
    notes.say(json.dumps(report.to_dict(), indent=1) if as_json else report.summary())
    if sql:
        write_atomically(sql, f"{tree.to_sql(labels=True)}\n".encode())
    if page:
        write_atomically(page, report.page().encode())
    return report


def _warn_of_padding(table: FileTable, node: dict[str, Any], notes: Notes) -> None:
    if condition := node.get("condition"):
        cell = f"{table.cell(condition['column'])}::VARCHAR"
        if condition["kind"] == "text" and table.fetch(
            f"FROM cells WHERE {cell} <> trim({cell}) LIMIT 1"
        ):
            notes.warn(
                f"{condition['column']!r} has spaces around its labels; trim it before the rule's "
                "SQL"
            )
        for side in ("yes", "no"):
            _warn_of_padding(table, node[side], notes)


def _whole(experiment: Experiment, features: dict[str, str]) -> tuple[Part, Table]:
    assert experiment.money  # both options are required
    rows, frame = experiment.sample(features | experiment.money.columns, experiment.n_rows)
    return Part(rows, {}, *experiment.money.in_rows(frame)), Table(frame[list(features)])


def _tree(
    experiment: Experiment, features: dict[str, str], depth: int, terms: Terms, seed: int
) -> PolicyTree:
    part, table = _whole(experiment, features)
    rows, money = part.rows.oriented(experiment.lower_is_better).checked("y"), part.money
    costs = money.cost.reshape(rows.n_rows, -1)
    rewards = cross_fitted(None, table, rows, False, seed=seed).rewards(money.value, costs)
    assert experiment.money
    limit = experiment.money.limit.for_share(rows.n_rows / sum(experiment.arm_sizes))
    prices = np.ones_like(costs) if limit.budget is None else costs

    def fitted(surcharge: float) -> PolicyTree:
        charged = rewards - np.c_[np.zeros(rows.n_rows), surcharge * prices]
        tree = PolicyTree(depth, int(_LEAST_SHARE * rows.n_rows) + 1)
        return tree.fit(table, charged, sample_weight=rows.weight, action_names=terms.action_names)

    def is_within(tree: PolicyTree) -> bool:
        used = rows.weights() @ of_actions(prices, tree.predict(table))
        return limit.total is None or bool(used <= limit.total)

    return _within_limit(fitted, is_within, _typical_return(rewards, prices))


def _typical_return(rewards: Array, prices: Array) -> float:
    return float(rewards.std() / (prices.mean() or 1) / 100) or 1.0


def _within_limit(
    fitted: Callable[[float], PolicyTree], is_within: Callable[[PolicyTree], bool], guess: float
) -> PolicyTree:
    """The tree of the lowest surcharge on each contact that keeps it within the limit."""
    if is_within(tree := fitted(0)):
        return tree
    low, high = 0.0, guess
    while not is_within(tree := fitted(high)):
        low, high = high, 4 * high
    for _ in range(_HALVINGS):
        if is_within(tried := fitted(middle := (low + high) / 2)):
            tree, high = tried, middle
        else:
            low = middle
    return tree
