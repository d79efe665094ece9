"""Fitting, predicting and serving, against the LightGBM X-learner. Both get every core."""

import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from benches import uplift_peers
from benches.peak_memory import peak_growth
from benches.uplift_tasks import TASKS, simulated
from benches.workloads import peer

X_LEARNER = "LightGBM X-learner"
LARGE_FIT = """
import hashlib, time, milift_fast as mf
data = mf.datasets.simulate_campaign(1_000_000, n_features=50)
model, start = mf.UpliftEstimator(random_state=0), time.perf_counter()
model.fit(data.X, data.y, data.treatment)
print(time.perf_counter() - start, hashlib.sha256(model.predict(data.X[:9999])).hexdigest())
"""


@pytest.fixture(autouse=True)
def every_core(monkeypatch):
    peer("lightgbm")
    monkeypatch.setattr(uplift_peers, "N_THREADS", os.cpu_count())


def race_models(race, name, task, trial, rounds):
    """The peer is handed an encoded matrix, and we the raw table."""
    X, y, treatment = trial.rows(trial.training)
    x = uplift_peers.as_matrix(trial.data.X)
    encoded = x[trial.training]
    ours, theirs = race(
        f"fit, {name}",
        lambda: mf.UpliftEstimator(random_state=0).fit(X, y, treatment),
        X_LEARNER,
        lambda: uplift_peers.PEERS["LightGBM X"](encoded, y, treatment),
        goal=3 if len(y) >= 10**6 else 2,
        rounds=rounds,
        warm_up=rounds > 1,
    )
    predictions = (lambda: ours.predict(X)), X_LEARNER, lambda: theirs(encoded)
    race(f"predict, {name}", *predictions, goal=2, rounds=rounds)
    uplifts = ours.predict(trial.rows(trial.test)[0]), theirs(x[trial.test])
    ours, theirs = (task.score(trial, uplift) for uplift in uplifts)
    assert ours > 0.95 * theirs


@pytest.mark.parametrize("n_rows", [30_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_simulated(race, n_rows):
    task = simulated("smooth", n_rows, 1, n_features=50)
    rounds = 5 if n_rows < 10**6 else 1
    race_models(race, f"{n_rows:,} x 50", task, task.trial(None, 0), rounds)


def test_hillstrom(race, data_file):
    task = TASKS["Hillstrom, women's, visit"]
    race_models(race, "Hillstrom", task, task.trial(data_file, 0), 5)


@pytest.mark.long
def test_time_per_row_as_rows_grow(report):
    for n_rows in (100_000, 1_000_000, 10_000_000):
        data, start = mf.datasets.simulate_campaign(n_rows), time.perf_counter()
        model = mf.UpliftEstimator(random_state=0).fit(data.X, data.y, data.treatment)
        per_row = f"{1e6 * (time.perf_counter() - start) / n_rows:.1f} us"
        report("A fit's time per row, 10 columns", rows=f"{n_rows:,}", time=per_row)
        assert np.corrcoef(model.predict(data.X[:50_000]), data.effect[:50_000])[0, 1] > 0.9


@pytest.mark.long
def test_two_threads_against_one(report):
    def fitted(n_threads):
        environment = os.environ | {"RAYON_NUM_THREADS": str(n_threads)}
        printed = subprocess.check_output([sys.executable, "-c", LARGE_FIT], env=environment)
        seconds, digest = printed.split()
        return float(seconds), digest

    (one, bits_of_one), (two, bits_of_two) = fitted(1), fitted(2)
    assert bits_of_one == bits_of_two
    report("Limits", work="two threads, fit 1M x 50", measured=f"{one / two:.2f}x", limit="1.8x")


def test_cross_fitting(race):
    learner = peer("econml.dr", "econml").LinearDRLearner
    data = mf.datasets.simulate_campaign(300_000, n_features=50)
    rows = data.X, data.y, data.treatment

    def in_econml():
        trees = uplift_peers.trees
        models = {"model_propensity": trees(data.y), "model_regression": trees(data.y + 0.5)}
        fit = learner(**models, cv=5, random_state=0).fit(data.y, data.treatment, W=data.X)
        return fit.ate()

    def ours():
        return mf.effects.cross_fit(*rows).ate().value

    def default_fit():
        return mf.UpliftEstimator(random_state=0).fit(*rows)

    work = "cross_fit, 300,000 x 50"
    race(work, ours, "our default fit", default_fit, goal=1, rounds=2, warm_up=False)
    ates = race(work, ours, "EconML's DR, LightGBM", in_econml, goal=3, rounds=1, warm_up=False)
    assert ates == pytest.approx([data.effect.mean()] * 2, abs=0.004)


def test_serving_one_record(race, report, tmp_path):
    data = mf.datasets.simulate_campaign(30_000, n_features=50)
    X = pd.DataFrame(data.X).add_prefix("x")
    model = mf.UpliftEstimator(random_state=0).fit(X, data.y, data.treatment)
    model.save(tmp_path / "model")
    predictor, (record,) = mf.load(tmp_path / "model"), X[:1].to_dict("records")
    booster, row = uplift_peers.trees(data.y).fit(data.X, data.y).booster_, data.X[:1]
    uplift, _ = race(
        "predict_one, a raw dict of 50",
        lambda: predictor.predict_one(record),
        "one LightGBM booster, an encoded row",
        lambda: booster.predict(row, num_threads=1),
        goal=0.5,
        calls=2_000,
    )
    assert uplift == model.predict(X[:1])[0]
    work = f"predictor = mf.load({str(tmp_path / 'model')!r})\n"
    work += f"for _ in range(10_000): predictor.predict_one({record})"
    _, peak = peak_growth("import milift_fast as mf", work)
    report("Limits", work="a serving process", measured=f"{peak / 1e6:.0f} MB", limit="100 MB")
