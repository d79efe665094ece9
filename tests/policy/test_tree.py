import pickle
import signal
import sqlite3
import threading
import time

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.base import clone

import milift_fast as mf
from milift_fast.policy import PolicyTree
from tests.effects.test_reference import REFERENCE, close, inputs
from tests.examples import column_of


def brute_force(x, rewards, depth, min_leaf):
    best = rewards.sum(0).max()
    for column in x.T if depth else ():
        for left in (column <= cut for cut in np.unique(column)[:-1]):
            if min(left.sum(), (~left).sum()) >= min_leaf:
                sides = (
                    brute_force(x[at], rewards[at], depth - 1, min_leaf) for at in (left, ~left)
                )
                best = max(best, sum(sides))
    return best


def earned(tree, X, rewards):
    return rewards[np.arange(len(rewards)), tree.predict(X)].sum()


@pytest.mark.parametrize("case", REFERENCE["policy_tree"]["answers"])
def test_the_answers_of_policytree(case):
    x, rewards = inputs("policy_tree").values()
    tree = PolicyTree(case["depth"], case["min_leaf"], None).fit(x, rewards)
    assert earned(tree, x, rewards) == close(tree.total_reward_) == case["total_reward"]


@given(st.data(), st.integers(1, 12), st.integers(1, 2), st.integers(1, 3), st.integers(2, 4))
def test_equal_to_brute_force(data, n_rows, depth, min_leaf, n_actions):
    x = np.reshape(data.draw(column_of(st.integers(0, 5), 2 * n_rows)), (n_rows, 2))
    rewards = np.reshape(data.draw(column_of(st.integers(-9, 9), n_actions * n_rows)), (n_rows, -1))
    tree = PolicyTree(depth, min_leaf, None).fit(x, rewards)
    assert earned(tree, x, rewards) == brute_force(x, rewards, depth, min_leaf)


def awkward(seed, n_rows=400):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            'so "called"': random.choice(["O'Brien", 'a"b', "x'); DROP TABLE t; --", "é"], n_rows),
            "many": random.choice(list("abcdefghijkl"), n_rows),
            "select": random.lognormal(3, 2, n_rows),
            "single": random.normal(size=n_rows).astype(np.float32),
            "flag": random.integers(2, size=n_rows),
            "joined": pd.Timestamp("2020")
            + pd.to_timedelta(random.integers(999, size=n_rows), "D"),
        }
    )
    return X.mask(random.random(X.shape) < 0.1), random.normal(size=(n_rows, 3))


@pytest.mark.parametrize("seed", range(12))
def test_databases_give_the_same_actions(seed):
    (X, rewards), (new, _) = awkward(seed), awkward(100 + seed)
    X = X.iloc[:, [seed % 6, (seed + 1 + seed // 6) % 6]]
    names = ["no one", "Women's", 'the "big" one']
    tree = PolicyTree(1 + seed % 3, max_bins=[None, 8][seed % 2]).fit(
        X, rewards, action_names=names
    )
    lite, duck = sqlite3.connect(":memory:"), duckdb.connect()
    new.to_sql("t", lite, index=False)
    duck.register("t", new)
    for database in (lite, duck):
        rows = database.execute(f"SELECT {tree.to_sql()}, {tree.to_sql(labels=True)} FROM t")
        assert rows.fetchall() == [(action, names[action]) for action in tree.predict(new)]
    lite.close()
    assert earned(tree, X, rewards) == close(tree.total_reward_)


def test_a_rule_reads_in_the_user_s_terms():
    X = pd.DataFrame({"plan": ["basic", "plus"] * 50, "spend": np.arange(100) * 31.7})
    pays = (X["plan"] == "plus") & (X["spend"] > 1_000)
    tree = PolicyTree().fit(X, np.c_[np.zeros(100), pays - 0.5], action_names=["none", "coupon"])
    (line,) = (line for line in repr(tree).splitlines() if "coupon" in line)
    assert "spend > 1,000" in line
    assert "plan is" in line
    assert pickle.loads(pickle.dumps(tree)).predict(X).tolist() == pays.tolist()
    ax = mf.plot.policy_tree(tree, ax=Figure().add_subplot())
    assert any("coupon" in text.get_text() for text in ax.texts)


def test_labels_match_whatever_their_spelling_unless_training_told_them_apart():
    def actions(training, new):
        rewards = [[0, 1 if label == training[0] else -1] for label in training]
        tree = PolicyTree(1).fit(pd.DataFrame({"a": training}), rewards)
        return tree.predict(pd.DataFrame({"a": new})).tolist()

    assert actions(["gold", "iron", "tin"], [" GOLD", "Tin ", "lead"]) == [1, 0, 0]
    assert actions(["gold", "GOLD", "tin"], ["gold ", "GOLD", "Gold"]) == [1, 0, 0]
    assert actions(["10001", "E1", "N7"], ["10001", "10002"]) == [1, 0]
    assert actions(["13/03/2024", "13/05/2024", "13/06/2024"], ["05/02/2024", "02/05/2024"]) == [
        1,
        0,
    ]


def test_more_depth_never_earns_less_and_a_weight_is_a_count():
    X, rewards = awkward(0, 1_500)
    totals = [PolicyTree(depth).fit(X, rewards).total_reward_ for depth in range(4)]
    assert totals == sorted(set(totals))
    X, weight = X[["select"]], np.arange(1_500) % 3
    weighted = PolicyTree(max_bins=None).fit(X, rewards, sample_weight=weight)
    copies = np.arange(1_500).repeat(weight)
    repeated = PolicyTree(max_bins=None).fit(X.iloc[copies], rewards[copies])
    assert weighted.total_reward_ == close(repeated.total_reward_)


def test_bad_input():
    X, rewards = awkward(0)
    with pytest.raises(ValueError, match="depth is 4"):
        PolicyTree(4).fit(X, rewards)
    with pytest.raises(ValueError, match="no contact first"):
        PolicyTree().fit(X, rewards[:, 0])
    with pytest.raises(ValueError, match="not fitted"):
        PolicyTree().predict(X)
    with pytest.raises(ValueError, match="X lacks 'select'"):
        PolicyTree().fit(X[["select"]], rewards).predict(X[["flag"]])
    with pytest.raises(ValueError, match="would take too long"):
        PolicyTree(3, max_bins=None).fit(
            np.random.default_rng(0).random((9_000, 600)), np.ones((9_000, 2))
        )


def test_a_clone_has_the_settings_and_is_not_fitted():
    tree = PolicyTree(1, 5, None, min_label_rows=3).fit(*awkward(0))
    copy = clone(tree).set_params(depth=2)
    assert vars(copy) == {"depth": 2, "min_leaf": 5, "max_bins": None, "min_label_rows": 3}
    with pytest.raises(ValueError, match="'max_depth'; use one of 'depth'"):
        copy.set_params(max_depth=2)


def test_rewards_carry_their_weights_into_the_tree():
    row = np.arange(400)
    X, arm, is_heavy = row[:, None], row % 2, row % 8 < 2
    weight, nothing = np.where(is_heavy, 9, 1), np.zeros(400)
    y = arm * np.where(is_heavy, 1, -1)
    effects = mf.effects.from_predictions(y, arm, nothing, nothing, sample_weight=weight)
    rewards = effects.rewards()

    def total(rewards, rows=slice(None), **options):
        return PolicyTree(0).fit(X[rows], rewards, **options).total_reward_

    assert total(rewards) == total(rewards, sample_weight=weight) == close(0.5 * weight.sum())
    assert total(pickle.loads(pickle.dumps(2 * rewards.copy()))) == close(weight.sum())
    assert total(rewards[is_heavy], is_heavy) == close(900)
    assert total(rewards, sample_weight=np.ones(400)) == 0
    with pytest.raises(ValueError, match="as sample_weight"):
        total(rewards.take(row[::-1], 0))


def test_ctrl_c_stops_a_search():
    random = np.random.default_rng(0)
    bins = [random.permutation(20_000).astype(np.uint32) for _ in range(150)]  # minutes of work
    rewards = random.normal(size=60_000)
    started = time.monotonic()
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        mf._core.best_tree(bins, rewards, 3, 3, 1)
    assert time.monotonic() - started < 10


@pytest.mark.parametrize("cost", [{"call": 9, "gift": 1}, {2: 9, 1: 1}, [1, 9]])
def test_rewards_and_costs_are_matched_to_the_actions_by_name(cost):
    rewards = pd.DataFrame({"call": [5.0], "none": [0.0], "gift": [2.0]})
    names = ["none", "gift", "call"]
    tree = PolicyTree(0).fit([[1]], rewards, action_names=names, budget=1, cost=cost)
    assert (tree.predict([[1]]).tolist(), tree.total_reward_) == ([1], 2)
