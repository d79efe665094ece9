import itertools

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast.policy import PolicyTree


def every_tree(x, rewards, costs, depth, min_leaf):
    """Returns the spend and the reward of each."""
    found = set(zip(costs.sum(0), rewards.sum(0), strict=True))
    for column in x.T if depth else ():
        for left in (column <= cut for cut in np.unique(column)[:-1]):
            if min(left.sum(), (~left).sum()) >= min_leaf:
                sides = [
                    every_tree(x[rows], rewards[rows], costs[rows], depth - 1, min_leaf)
                    for rows in (left, ~left)
                ]
                found |= {(a[0] + b[0], a[1] + b[1]) for a, b in itertools.product(*sides)}
    return found


@pytest.mark.parametrize("seed", range(24))
def test_equal_to_brute_force(seed):
    random = np.random.default_rng(seed)
    n_actions = 2 + seed % 2
    min_leaf = 1 + seed % 3
    x = random.integers(5, size=(40, 3))
    rewards = random.integers(-6, 9, (40, n_actions))
    costs = random.integers(4, size=(40, n_actions)) * (np.arange(n_actions) > 0)
    budget = random.integers(30)

    def earned(depth):
        tree = PolicyTree(depth, min_leaf).fit(
            x, rewards, budget=budget, cost=costs[:, 1:].squeeze()
        )
        taken = np.arange(40), tree.predict(x)
        assert costs[taken].sum() <= budget
        assert rewards[taken].sum() == tree.total_reward_
        return tree.total_reward_

    for depth in range(3):
        trees = every_tree(x, rewards, costs, depth, min_leaf)
        assert earned(depth) == max(reward for spend, reward in trees if spend <= budget)
    assert earned(3) >= earned(2)


def test_a_weight_spends_as_that_many_rows():
    x = np.arange(200.0)[:, None]
    rewards = np.c_[np.zeros(200), x]
    tree = PolicyTree(1).fit(x, rewards, sample_weight=np.full(200, 3), budget=60)
    assert tree.predict(x).tolist() == [0] * 180 + [1] * 20


@pytest.mark.parametrize(
    ("limit", "share"), [({"max_contacts": 2_400}, 0.2), ({"budget": 60}, 0.01)]
)
@pytest.mark.filterwarnings("ignore:.*too few responders")
def test_a_rule_uses_a_limit_that_is_smaller_than_the_best_segment(limit, share):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((12_000, 2)), columns=["x", "z"])
    table["arm"] = random.integers(2, size=12_000)
    table["y"] = table["arm"] * np.where(table["x"] > 0.5, 1, -1) + random.normal(0, 0.3, 12_000)
    rule = mf.Experiment(table, outcome="y", treatment="arm").rule(value=1, cost=0.5, **limit)
    contacted = rule.tree.predict(table) == 1
    assert (table["x"][contacted] > 0.49).all()
    assert contacted.mean() == pytest.approx(share, rel=0.15)
    assert f"contacts {sum(rule.report.earnings['rule'].shares):.0%} of" in str(rule)
    assert "SQL has no cap" in str(rule)
