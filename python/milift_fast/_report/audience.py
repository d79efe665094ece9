"""Who is on a list: a short rule that mimics it, and the effect in segments of the customers."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._checks import sampled_rows
from .._data import Column, Labels, Rows, Table
from .._inputs import Array
from .._results import Estimate
from ..policy import PolicyTree, discreet_tree

if TYPE_CHECKING:
    from ..effects import Effects, EffectTable

_MOST_ROWS = 200_000
_MOST_CELLS = 2**22
_LEAST_ROWS = 10_000
_RULE_COLUMNS = 12
_RULE_ROWS = 50_000
_RULE_BINS = 32
_LEAST_DEEPER_GAIN = 0.03  # in the share of rows on which the rule and the list agree
_SEGMENTED_COLUMNS = 3
_MOST_SEGMENTS = 6


class Contrast(NamedTuple):
    """Of the segments with the highest and lowest scores, which were chosen without outcomes."""

    high: Any
    low: Any
    difference: Estimate


class Segments(NamedTuple):
    column: str
    sizes: dict[Any, float]  # each label's share of the customers
    listed: dict[Any, float]  # the share of each that is on the list, if there is one
    effects: list["EffectTable"]  # for each treated arm, as are the contrasts
    contrasts: list[Contrast | None]


class Audience(NamedTuple):
    rule: PolicyTree | None
    agreement: float  # the share of customers to whom the rule gives the list's action
    segments: list[Segments]

    @classmethod
    def of(
        cls,
        table: Table,
        rows: Rows,
        *,
        scores: Array,
        actions: Array | None,
        action_names: list[str],
    ) -> "Audience":
        """Columns are chosen by how far the scores vary with them, and never by outcomes."""
        scores = scores.reshape(rows.n_rows, -1)
        weight = rows.weights()
        cuts = {name: _segments_of(table.column(name), rows) for name in table.names}
        spreads = {
            name: _explained(codes, scores, weight)
            for name, (codes, labels) in cuts.items()
            if len(labels) > 1
        }
        telling = sorted(spreads, key=lambda name: -spreads[name])
        each = (
            _segments(name, cuts[name], rows, scores, actions)
            for name in telling[:_SEGMENTED_COLUMNS]
        )
        segments = list(filter(None, each))
        if actions is None or not telling or not np.ptp(actions):
            return cls(None, 1.0, segments)
        rule, agreement = _rule(table.only(telling[:_RULE_COLUMNS]), actions, weight, action_names)
        return cls(rule, agreement, segments)

    def to_dict(self) -> dict[str, Any]:
        rule = self.rule and {"sql": self.rule.to_sql(), "agreement": self.agreement}
        return {
            "rule": rule,
            "segments": [[table.to_dict() for table in by.effects] for by in self.segments],
        }


def described_rows(n_columns: int) -> int:
    return min(max(_MOST_CELLS // n_columns, _LEAST_ROWS), _MOST_ROWS)


def _rule(
    table: Table, actions: Array, weight: Array, names: list[str]
) -> tuple[PolicyTree, float]:
    """The tree that best mimics the actions, and the share of rows on which it agrees."""
    sampled = sampled_rows(table.n_rows, _RULE_ROWS)
    sample = table.take(sampled)
    rewards = np.eye(len(names))[actions[sampled]]
    best = None
    for depth in (1, 2):
        tree = discreet_tree(depth, len(sampled) // 100 + 1, len(sampled), _RULE_BINS)
        tree.fit(sample, rewards, sample_weight=weight[sampled], action_names=names)
        agreement = float(np.average(tree.predict(table) == actions, weights=weight))
        if not best or agreement > best[1] + _LEAST_DEEPER_GAIN:
            best = tree, agreement
    assert best
    return best


def _segments_of(column: Column, rows: Rows) -> tuple[Array, list[Any]]:
    from ..effects import segments_of

    if isinstance(column, Labels):
        counts = np.bincount(column.values_present(), minlength=len(column.labels))
        # A lone "(other)" might as well keep its name.
        n_named = len(counts) if len(counts) == _MOST_SEGMENTS + 1 else _MOST_SEGMENTS
        common = set(np.argsort(-counts, kind="stable")[:n_named].tolist())
        labels = [text if code in common else "(other)" for code, text in enumerate(column.labels)]
        values = Labels(column.codes, labels).to_array()
    elif column.kind == "dates":
        values = column.values.astype("M8[s]")
    else:
        values = column.values / (86_400 if column.kind == "durations" else 1)
    return segments_of(values, len(values), _MOST_SEGMENTS, rows)


def _means(codes: Array, values: Array, weight: Array) -> Array:  # (segments, columns)
    totals = np.bincount(codes, weight).clip(1e-300)
    return np.column_stack([np.bincount(codes, weight * column) / totals for column in values.T])


def _explained(codes: Array, scores: Array, weight: Array) -> float:
    centred = scores - np.average(scores, 0, weight)
    return float(np.bincount(codes, weight) @ np.square(_means(codes, centred, weight)).sum(1))


def _segments(
    name: str, cut: tuple[Array, list[Any]], rows: Rows, scores: Array, actions: Array | None
) -> Segments | None:
    from ..effects import from_means

    codes, labels = cut
    whole = from_means(rows, codes)
    weight = rows.weights()
    effects = []
    contrasts: list[Contrast | None] = []
    for label, predicted in zip(rows.arms, _means(codes, scores, weight).T, strict=True):
        arm = whole.arm(label)
        try:
            effects.append(table := arm.by_code(name, codes, labels))
        except ValueError:  # no segment holds both arms
            return None
        low, *others = sorted(table.label, key=lambda segment: predicted[labels.index(segment)])
        if not others or low is None:
            contrasts.append(None)
            continue
        differences = arm.by_code(name, codes, labels, against=low)
        contrasts.append(Contrast(others[-1], low, _as_cautious(differences[others[-1]], arm)))
    sizes = dict(zip(labels, (np.bincount(codes, weight) / weight.sum()).tolist(), strict=True))
    listed = [] if actions is None else _means(codes, actions[:, None] > 0, weight)[:, 0].tolist()
    return Segments(name, sizes, dict(zip(labels, listed, strict=False)), effects, contrasts)


def _as_cautious(difference: Estimate, effects: "Effects") -> Estimate:
    """A table's row keeps neither its degrees of freedom nor its cautious error."""
    ate = effects.plain_ate()
    factor = ate.cautious_se / ate.se if ate.se else 1.0
    notes = ate.notes + difference.notes
    return replace(difference, notes=notes, _dof=ate.dof, _cautious_se=factor * difference.se)
