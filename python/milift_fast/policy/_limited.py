"""The best tree that keeps within a budget.

A surcharge on spending (a Lagrange multiplier) lets the core search every column. But it finds only
trees on the convex hull of reward against spend, and those may leave most of the budget unused. So
they only point to the columns, of which every tree of two levels that fits is then tried.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _core
from .._inputs import Array
from .._results import Floats

# In the core's preorder: an order and its last bin on the left, or `None` and an action.
Nodes = list[tuple[int | None, int]]

_MOST_SURCHARGES = 8
_MOST_ORDERS = 8
_MOST_ACTIONS = 4  # with no contact
_MOST_CUTS = 200
_ROUNDING = 1e-9


class Tree(NamedTuple):
    nodes: Nodes
    reward: float
    spend: float


@dataclass(frozen=True)
class Search:
    """`rewards` and `costs` have a column for each action, of which the first costs nothing."""

    bins: Sequence[Array]
    rewards: Floats
    costs: Floats
    min_leaf: int

    def best_within(self, budget: float, depth: int) -> Tree:
        budget *= 1 + _ROUNDING
        over = self._surcharged(0, depth)
        if over.spend <= budget:
            return over
        within = self.measured([(None, 0)])
        for _ in range(_MOST_SURCHARGES):
            # At this surcharge the two trees tie, so any tree between them on the hull beats both.
            surcharge = (over.reward - within.reward) / (over.spend - within.spend)
            found = self._surcharged(surcharge, depth)
            if budget < found.spend < over.spend:
                over = found
            elif found.spend <= budget and found.reward > within.reward:
                within = found
            else:
                break
        hints = over.nodes + within.nodes
        candidates = [within.nodes, self.best_of_two_levels(budget, min(depth, 2), hints)]
        if depth > 2:
            candidates += [*self._regrown(over, budget), *self._regrown(within, budget)]
        trees = (tree for tree in map(self.measured, candidates) if tree.spend <= budget)
        return max(trees, key=lambda tree: tree.reward)

    def _surcharged(self, surcharge: float, depth: int) -> Tree:
        charged = (self.rewards - surcharge * self.costs).ravel()
        n_actions = self.rewards.shape[1]
        nodes, _ = _core.best_tree(list(self.bins), charged, n_actions, depth, self.min_leaf)
        return self.measured(nodes)

    def measured(self, nodes: Nodes) -> Tree:
        def actions(rest: Iterator[tuple[int | None, int]]) -> Array:
            order, value = next(rest)
            if order is None:
                return np.full(len(self.rewards), value)
            return np.where(self.bins[order] <= value, actions(rest), actions(rest))

        taken = np.arange(len(self.rewards)), actions(iter(nodes))
        return Tree(nodes, float(self.rewards[taken].sum()), float(self.costs[taken].sum()))

    def _regrown(self, tree: Tree, budget: float) -> Iterator[Nodes]:
        """Yields the tree with either side of its root made anew, for what the other leaves."""
        (order, cut), *below = tree.nodes
        if order is None:
            return
        n_open = np.cumsum([-1 if node[0] is None else 1 for node in below])
        n_left = int(np.argmax(n_open < 0)) + 1
        branches = below[:n_left], below[n_left:]
        is_left = self.bins[order] <= cut
        sides = self._of_rows(is_left), self._of_rows(~is_left)
        for new, kept in ((0, 1), (1, 0)):
            left_over = budget - sides[kept].measured(branches[kept]).spend
            if left_over >= 0:
                grown = sides[new].best_of_two_levels(left_over, 2, tree.nodes)
                yield [(order, cut), *(branches[0] + grown if new else grown + branches[1])]

    def _of_rows(self, is_kept: Array) -> "Search":
        bins = [column[is_kept] for column in self.bins]
        return Search(bins, self.rewards[is_kept], self.costs[is_kept], self.min_leaf)

    def best_of_two_levels(self, budget: float, depth: int, hints: Nodes) -> Nodes:
        """Returns the best tree that fits, of the likeliest orders and actions."""
        hinted = [action for order, action in hints if order is None]
        by_reward = np.argsort(-self.rewards.sum(0)).tolist()
        actions = list(dict.fromkeys([0, *hinted, *by_reward]))[:_MOST_ACTIONS]
        terms = np.vstack(
            [np.ones(len(self.costs)), self.rewards.T[actions], self.costs.T[actions]]
        )
        grids = {order: _Grid.of(bins, terms) for order, bins in enumerate(self.bins) if depth}

        def stumps_of(sums: dict[int, Floats], whole: Floats) -> "_Stumps":
            cuts = [(order, grids[order].cuts) for order in sums]
            return _Stumps(cuts, list(sums.values()), whole, actions, budget, self.min_leaf)

        whole = terms.sum(1)
        stumps = stumps_of({order: grid.below for order, grid in grids.items()}, whole)
        best, best_reward = stumps.nodes(-1), stumps.rewards[-1]
        if depth < 2:
            return best
        alone = {
            order: stumps_of({order: grid.below}, whole).rewards[-1]
            for order, grid in grids.items()
        }
        asked = [order for order, _ in hints if order is not None]
        ranked = sorted(alone, key=lambda order: -alone[order])
        orders = list(dict.fromkeys(ranked[:2] + asked + ranked))[:_MOST_ORDERS]
        for root in orders:
            both = {order: grids[root].below_both(grids[order], terms) for order in orders}
            for place, cut in enumerate(grids[root].cuts.tolist()):
                on_left = grids[root].below[:, place]
                if min(on_left[0], whole[0] - on_left[0]) < self.min_leaf:
                    continue
                lefts = {order: sums[:, place] for order, sums in both.items()}
                rights = {order: grids[order].below - sums for order, sums in lefts.items()}
                left, right = stumps_of(lefts, on_left), stumps_of(rights, whole - on_left)
                partners = right.spends.searchsorted(budget - left.spends, "right") - 1
                totals = left.rewards + right.rewards[partners]
                top = int(totals.argmax())
                # A second question must earn more than rounding does.
                if totals[top] > best_reward + _ROUNDING * abs(best_reward):
                    best = [(root, cut), *left.nodes(top), *right.nodes(int(partners[top]))]
                    best_reward = totals[top]
        return best


class _Grid(NamedTuple):
    """An order's cuts. A row's terms are 1, each action's reward, and each action's cost."""

    cuts: Array
    places: Array  # how many cuts lie below each row
    below: Floats  # the sums of the terms up to each cut: (terms, cuts)

    @classmethod
    def of(cls, bins: Array, terms: Floats) -> "_Grid":
        cuts = np.flatnonzero(np.bincount(bins))[:-1]
        cuts = cuts[:: len(cuts) // (_MOST_CUTS + 1) + 1]
        places = cuts.searchsorted(np.arange(bins.max() + 1)).astype(np.uint8)[bins]
        sums = np.array([np.bincount(places, term, len(cuts) + 1) for term in terms])
        return cls(cuts, places, sums.cumsum(1)[:, :-1])

    def below_both(self, other: "_Grid", terms: Floats) -> Floats:
        """Returns the sums up to each pair of cuts: (terms, own cuts, the other's cuts)."""
        height = len(self.cuts) + 1
        width = len(other.cuts) + 1
        cells = self.places.astype(np.intp) * width + other.places
        sums = np.array([np.bincount(cells, term, height * width) for term in terms])
        return np.asarray(sums.reshape(-1, height, width).cumsum(1).cumsum(2)[:, :-1, :-1])


class _Stumps:
    """Of some rows' trees of up to one question, those that fit and that no cheaper one beats.

    Attributes:
        spends: Rising from 0, as `rewards` rise too.
    """

    def __init__(
        self,
        cuts: list[tuple[int, Array]],
        below: list[Floats],
        whole: Floats,
        actions: list[int],
        budget: float,
        min_leaf: int,
    ) -> None:
        self._cuts = cuts
        self._actions = actions
        n_actions = len(actions)
        left = np.hstack([whole[:, None], *below])  # a plain leaf has every row on its left
        right = whole[:, None] - left
        is_allowed = np.minimum(left[0], right[0]) >= min_leaf
        is_allowed = is_allowed & ~np.eye(n_actions, dtype=bool)[..., None]
        is_allowed[:, 0, 0] = True
        self._shape = is_allowed.shape  # the action on the left, that on the right, and the cut
        sums = left[1:].reshape(2, n_actions, 1, -1) + right[1:].reshape(2, 1, n_actions, -1)
        rewards, spends = sums.reshape(2, -1)
        is_useful = is_allowed.ravel() & (spends <= budget) & (rewards > rewards[0])
        useful = np.r_[0, np.flatnonzero(is_useful)]
        useful = useful[np.argsort(spends[useful].clip(0), kind="stable")]
        best_so_far = np.maximum.accumulate(rewards[useful])
        self._kept = useful[np.r_[True, np.diff(best_so_far) > 0]]
        self.rewards = rewards[self._kept]
        self.spends = spends[self._kept].clip(0)

    def nodes(self, place: int) -> Nodes:
        on_left, on_right, cut = map(int, np.unravel_index(self._kept[place], self._shape))
        leaves: Nodes = [(None, self._actions[on_left]), (None, self._actions[on_right])]
        if not cut:
            return leaves[:1]
        questions = ((order, last_bin) for order, cuts in self._cuts for last_bin in cuts.tolist())
        return [next(itertools.islice(questions, cut - 1, None)), *leaves]
