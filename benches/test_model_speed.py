"""Fitting, predicting and serving, against the LightGBM X-learner. Both get every core."""

import os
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
        goal=1,
        rounds=rounds,
    )
    race(f"predict, {name}", lambda: ours.predict(X), X_LEARNER, lambda: theirs(encoded), goal=2)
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
def test_time_per_row_at_ten_times_the_size(report):
    for n_rows in (30_000, 300_000, 100_000, 1_000_000):
        data, start = mf.datasets.simulate_campaign(n_rows, n_features=50), time.perf_counter()
        model = mf.UpliftEstimator(random_state=0).fit(data.X, data.y, data.treatment)
        fitted = time.perf_counter()
        uplift = model.predict(data.X)
        seconds = {"fit": fitted - start, "predict": time.perf_counter() - fitted}
        per_row = {work: f"{1e6 * own / n_rows:.2f} us" for work, own in seconds.items()}
        report("Time per row, 50 columns", rows=f"{n_rows:,}", **per_row)
        assert np.corrcoef(uplift, data.effect)[0, 1] > 0.7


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
