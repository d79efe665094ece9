"""Who is on a list: a short rule that mimics it, and the effect in segments of the customers."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._checks import sampled_rows
from .._data import Column, Labels, Rows, Table
from .._inputs import Array
from .._results import Estimate
from ..policy import PolicyTree

if TYPE_CHECKING:
    from ..effects import EffectTable

_MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 200_000, 2**22, 10_000
_RULE_COLUMNS, _RULE_ROWS, _RULE_BINS = 12, 50_000, 32
_LEAST_DEEPER_GAIN = 0.03  # in the share of rows on which the rule and the list agree
_SEGMENTED_COLUMNS, _MOST_SEGMENTS = 3, 6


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
        cls, table: Table, rows: Rows, scores: Array, actions: Array | None, names: list[str]
    ) -> "Audience":
        """`names` are the actions'. Columns are chosen by how far the scores vary with them."""
        scores, weight = scores.reshape(rows.n_rows, -1), rows.weights()
        cut = {name: _segments_of(table.column(name)) for name in table.names}
        spread = {name: _explained(codes, scores, weight) for name, (codes, _) in cut.items()}
        telling = sorted(
            (name for name in cut if len(cut[name][1]) > 1), key=lambda name: -spread[name]
        )
        each = (
            _segments(name, *cut[name], rows, scores, actions)
            for name in telling[:_SEGMENTED_COLUMNS]
        )
        segments = list(filter(None, each))
        if actions is None or not telling or not np.ptp(actions):
            return cls(None, 1.0, segments)
        return cls(*_rule(table.only(telling[:_RULE_COLUMNS]), actions, weight, names), segments)

    def to_dict(self) -> dict[str, Any]:
        rule = self.rule and {"sql": self.rule.to_sql(), "agreement": self.agreement}
        return {
            "rule": rule,
            "segments": [[one.to_dict() for one in own.effects] for own in self.segments],
        }


def described_rows(n_columns: int) -> int:
    return min(max(_MOST_CELLS // n_columns, _LEAST_ROWS), _MOST_ROWS)


def _rule(
    table: Table, actions: Array, weight: Array, names: list[str]
) -> tuple[PolicyTree, float]:
    some = table.take(at := sampled_rows(table.n_rows, _RULE_ROWS))
    rewards, best = np.eye(len(names))[actions[at]], None
    for depth in (1, 2):
        tree = PolicyTree(depth, len(at) // 100 + 1, _RULE_BINS).fit(
            some, rewards, sample_weight=weight[at], action_names=names
        )
        agreement = float(np.average(tree.predict(table) == actions, weights=weight))
        if not best or agreement > best[1] + _LEAST_DEEPER_GAIN:
            best = tree, agreement
    assert best
    return best


def _segments_of(column: Column) -> tuple[Array, list[Any]]:
    from ..effects import segments_of

    if isinstance(column, Labels):
        counts = np.bincount(column.values_present(), minlength=len(column.labels))
        common = set(
            np.argsort(-counts, kind="stable")[
                : _MOST_SEGMENTS + (len(counts) == _MOST_SEGMENTS + 1)
            ].tolist()
        )
        labels = [own if at in common else "(other)" for at, own in enumerate(column.labels)]
        values = np.array([*labels, None], object)[column.codes]
    elif column.kind == "dates":
        values = column.values.astype("M8[s]")
    else:
        values = column.values / (86_400 if column.kind == "durations" else 1)
    return segments_of(values, len(values), _MOST_SEGMENTS)


def _means(codes: Array, values: Array, weight: Array) -> Array:  # (segments, columns)
    totals = np.bincount(codes, weight).clip(1e-300)
    return np.column_stack([np.bincount(codes, weight * own) / totals for own in values.T])


def _explained(codes: Array, scores: Array, weight: Array) -> float:
    centred = scores - np.average(scores, 0, weight)
    return float(np.bincount(codes, weight) @ np.square(_means(codes, centred, weight)).sum(1))


def _segments(
    name: str, codes: Array, labels: list[Any], rows: Rows, scores: Array, actions: Array | None
) -> Segments | None:
    from ..effects import from_means

    whole, weight = from_means(rows, codes), rows.weights()
    effects, contrasts = [], list[Contrast | None]()
    for label, predicted in zip(rows.arms, _means(codes, scores, weight).T, strict=True):
        arm = whole.arm(label)
        try:
            effects.append(table := arm.by_code(name, codes, labels))
        except ValueError:  # no segment holds both arms
            return None
        low, *others = sorted(table.label, key=lambda own: predicted[labels.index(own)])
        if not others or low is None:
            contrasts.append(None)
            continue
        differences = arm.by_code(name, codes, labels, against=low)
        contrasts.append(Contrast(others[-1], low, differences[others[-1]]))
    sizes = dict(zip(labels, (np.bincount(codes, weight) / weight.sum()).tolist(), strict=True))
    listed = [] if actions is None else _means(codes, actions[:, None] > 0, weight)[:, 0].tolist()
    return Segments(name, sizes, dict(zip(labels, listed, strict=False)), effects, contrasts)
