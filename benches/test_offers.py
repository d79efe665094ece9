"""Several offers: speed, true profit on simulated tests, Hillstrom's three arms, and coverage."""

import os
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import milift_fast as mf
from benches import uplift_peers
from benches.test_coverage_of_designs import require_coverage
from benches.workloads import peer
from milift_fast._data import stratified_split
from milift_fast._reproduce.tables import paired_change
from tests.reference.offers import VALUE, coverage, offer_test


def test_gain_curve_against_a_sort(race):
    random = np.random.default_rng(0)
    uplift, scores = random.normal(0.5, 1, (2, 1_000_000, 5))
    cost = random.uniform(0.1, 1, uplift.shape)
    curve, _ = race(
        "gain_curve with its band and rivals, 1M x 5",
        lambda: mf.policy.gain_curve(uplift, scores, cost=cost),
        "stable NumPy argsort of 5M",
        lambda: np.argsort(uplift.ravel(), kind="stable"),
        goal=0.5,
        rounds=3,
    )
    best = np.take_along_axis(scores, uplift.argmax(1)[:, None], 1)[:, 0] * (uplift.max(1) > 0)
    assert curve.value[-1] == pytest.approx(best.mean())


@pytest.mark.parametrize(
    ("shape", "max_bins", "goal"), [((10_000, 10), None, 0.067), ((1_000_000, 20), "auto", 1)]
)
def test_policy_tree_against_a_greedy_one(race, shape, max_bins, goal):
    random = np.random.default_rng(0)
    x = random.normal(size=shape)
    rewards = random.normal(size=(len(x), 3)) + np.c_[0 * x[:, 0], x[:, 0] * x[:, 1], x[:, 2] - 1]
    ours, greedy = race(
        f"PolicyTree of depth 2, {len(x):,} x {shape[1]}, 3 actions, max_bins={max_bins}",
        lambda: mf.policy.PolicyTree(2, max_bins=max_bins).fit(x, rewards),
        "scikit-learn's greedy tree",
        lambda: DecisionTreeRegressor(max_depth=2).fit(x, rewards),
        goal=goal,
        rounds=3 if max_bins is None else 1,
    )
    assert ours.total_reward_ > rewards[np.arange(len(x)), greedy.predict(x).argmax(1)].sum()


def x_learners(x, y, arm):
    pairs = ((arm == 0) | (arm == own) for own in range(1, arm.max() + 1))
    each = [uplift_peers.PEERS["LightGBM X"](x[at], y[at], 1 * (arm[at] > 0)) for at in pairs]
    return lambda new: np.column_stack([predict(new) for predict in each])


def network(x, y, arm):
    return mf.UpliftEstimator(control=0, random_state=0).fit(x, y, arm).predict


@pytest.mark.long
@pytest.mark.parametrize("n_rows", [30_000, 200_000])
@pytest.mark.parametrize("n_arms", [3, 6])
def test_true_profit(report, monkeypatch, n_arms, n_rows):
    peer("lightgbm")
    monkeypatch.setattr(uplift_peers, "N_THREADS", os.cpu_count())
    profits, seconds = np.empty((2, 5 if n_rows < 10**5 else 3, 2))
    for seed in range(len(profits)):
        random = np.random.default_rng(seed)
        past, new = (offer_test(random, size, n_arms) for size in (n_rows, 50_000))
        money = {"value": VALUE, "cost": new.cost}
        best = new.true_profit(mf.policy.allocate(new.effect, **money))
        for at, fit in enumerate((network, x_learners)):
            start = time.perf_counter()
            predict = fit(past.X, past.y, past.arm)
            seconds[seed, at] = time.perf_counter() - start
            actions = mf.policy.allocate(predict(new.X), **money)
            profits[seed, at] = 100 * new.true_profit(actions) / best
    report(
        "True profit, % of the best possible (simulated)",
        test=f"{n_arms} arms, {n_rows:,} rows",
        ours=f"{profits[:, 0].mean():.1f}",
        X_learners=f"{profits[:, 1].mean():.1f}",
        lead=paired_change(profits[:, 0] - profits[:, 1]),
        goal="met" if profits[:, 0].mean() >= profits[:, 1].mean() else "MISSED",
        seconds_to_fit="{:.2f} against {:.2f}".format(*np.median(seconds, 0)),
    )
    assert 0 < profits.min() <= profits.max() <= 100


@pytest.mark.long
def test_hillstrom(report, data_file):
    table, profits = pd.read_csv(data_file("hillstrom.csv.gz")), []
    y, arm = table["visit"].to_numpy(), table["segment"].to_numpy()
    X = table.drop(columns=["visit", "segment", "conversion", "spend"])
    for seed in range(20):
        past, new = stratified_split(y, arm, 0.3, seed)
        model = mf.UpliftEstimator(control="No E-Mail", random_state=seed)
        uplift = model.fit(X.iloc[past], y[past], arm[past]).predict(X.iloc[new])
        money, ones = {"value": 5, "cost": 0.2}, np.ones(len(new), int)
        lists = mf.policy.allocate(uplift, **money), ones, 2 * ones
        each = (
            mf.policy.profit(own, y[new], arm[new], control="No E-Mail", **money) for own in lists
        )
        profits.append([1000 * profit.value for profit in each])
    ours, mens, womens = np.transpose(profits)
    means = {"the_list": ours, "mens_for_all": mens, "womens_for_all": womens}
    cells = {name: f"{own.mean():.1f}" for name, own in means.items()}
    report("Hillstrom, $ per 1,000", **cells, list_less_mens=paired_change(ours - mens))
    assert ours.mean() > womens.mean()


@pytest.mark.long
@pytest.mark.parametrize(
    ("n_arms", "strength", "group_size"), [(3, 1, None), (6, 1, None), (3, 0, None), (3, 1, 40)]
)
def test_coverage(report, n_arms, strength, group_size):
    design = f"{n_arms} arms{', no effect' * (not strength)}{', 100 groups' * bool(group_size)}"
    misses = coverage(2_000, n_arms, strength, group_size=group_size)
    require_coverage(report, "with several arms", design, misses)
