"""Boosted trees on the scores of an effect, trained by the core."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data import Encoder
from .._inputs import Array
from .._models import Formula, Trees
from .._results import Floats
from .scores import Addition, Scores

_N_BINS = 64
_EDGE_ROWS = 8_192
_STEPS_PER_UNIT = 1024  # edges are rounded, or they would give customers' values away
_ROWS_PER_TREE = 100_000
_PAIRED_ROWS = 50_000
_MOST_PAIRED_WORK = 4e7  # rows times pairs of inputs
_COARSENESS = 4
_PAIR_ERRORS = 6.0
_MOST_DEVIATIONS = 8.0  # beyond which a score counts for no more


class Settings(NamedTuple):
    """The core's, for scores of unit variance and weights of mean 1."""

    least_weight: float
    least_gain: float
    learning_rate: float = 0.15
    depth: int = 4
    rows_per_tree: int = _ROWS_PER_TREE
    most_rounds: int = 150
    patience: int = 5
    opening: tuple[int, int] | None = None


class Booster:
    """Bins the encoded rows once, for any number of targets."""

    def __init__(self, x: Array, encoder: Encoder, fold: Array) -> None:
        self._x = x
        self._encoder = encoder
        self._fold = fold.astype(np.uint8)
        sample = np.sort(x[:: len(x) // _EDGE_ROWS + 1].T)
        quantiles = sample[:, np.arange(1, _N_BINS) * sample.shape[1] // _N_BINS]
        # A flag that is rarer than one bin still gets its edge.
        quantiles[:, 0] = sample[:, 0]
        rounded = np.ceil(quantiles * _STEPS_PER_UNIT) / _STEPS_PER_UNIT
        self._edges = [np.unique(of_input).tolist() for of_input in rounded]
        self._binned = _core.Binned(x.ravel(), self._edges)

    def fit(self, scores: Scores, *, with_pairs: bool = False) -> Addition | None:
        """Trees for the scores less their mean, or `None` if held-out rows support none.

        `with_pairs` also looks for two inputs that tell nothing alone.
        """
        centred = scores.values - scores.mean(scores.values)
        if not (spread := scores.mean(centred**2) ** 0.5):
            return None
        # Rare, large amounts would each earn a leaf. Those of a rare 0/1 outcome must stay whole.
        reach = max(_MOST_DEVIATIONS, float(np.quantile(np.abs(centred[::7]), 0.998)) / spread)
        target = (centred / spread).clip(-reach, reach)
        target -= scores.mean(target)
        n_rows = len(target)
        n_cuts = sum(map(len, self._edges))
        settings = Settings(
            least_weight=float(np.clip(n_rows / 200, 10, 200)),
            least_gain=math.log(n_cuts + 1),
        )
        weight = (scores.shares * n_rows).astype(np.float32)
        boost = partial(self._binned.boost, target.astype(np.float32), weight, self._fold)
        trees, held_out = boost(settings)
        if with_pairs and (opening := self._opening(weight * (target - held_out))):
            trees, held_out = boost(settings._replace(opening=opening))
        if not trees:
            return None
        part = self._part(trees, spread / (self._fold.max() + 1))
        return Addition(Formula.of(part), spread * held_out, part.kernel.predict(self._x))

    def _opening(self, residual: Floats) -> tuple[int, int] | None:
        """The first cut of the best tree of depth 2, if that explains far more than chance."""
        # The network finds any such pair of flags by itself.
        inputs = [source for source, edges in enumerate(self._edges) if len(edges) > 2]
        rows = slice(0, None, len(residual) // _PAIRED_ROWS + 1)
        residual = residual[rows]
        if len(inputs) < 2 or len(inputs) ** 2 * len(residual) > _MOST_PAIRED_WORK:
            return None
        rewards = np.column_stack([np.zeros(len(residual)), residual - residual.mean()]).ravel()

        def best_tree(among: Sequence[int], coarseness: int) -> tuple[list[Any], float]:
            edges = (_thinned(self._edges[source], coarseness) for source in among)
            bins = [
                _core.bins_of(self._x[rows, source].astype(np.float64), of_input)
                for source, of_input in zip(among, edges, strict=True)
            ]
            return _core.best_tree(bins, rewards, 2, 2, len(residual) // 50 + 1)

        nodes, total = best_tree(inputs, _COARSENESS)
        if total <= _PAIR_ERRORS * np.square(residual).sum() ** 0.5 / 2:
            return None
        paired = sorted({inputs[place] for place, _ in nodes if place is not None})
        (place, last_bin), *_ = best_tree(paired, 1)[0]
        return paired[place], last_bin

    def _part(self, trees: list[list[tuple[int, float, int, int]]], scale: float) -> Trees:
        nodes = [node for tree in trees for node in tree]
        values = [
            scale * value if source < 0 else self._edges[source][int(value)]
            for source, value, _, _ in nodes
        ]
        return Trees(
            self._encoder,
            sizes=np.array([len(tree) for tree in trees], np.int32),
            input=np.array([node[0] for node in nodes], np.int32),
            value=np.array(values),
            children=np.array([node[2:] for node in nodes], np.int32),
            intercept=0.0,
            is_logistic=False,
        )


def _thinned(edges: list[float], coarseness: int) -> Floats:
    """Every few of the edges, unless there are only a few."""
    step = coarseness if len(edges) > 2 * coarseness else 1
    return np.array(edges[step - 1 :: step])
