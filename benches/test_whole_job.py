"""From a CSV to a judged model and a list, from the start of each process to its last byte."""

import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from benches.peak_memory import peak_growth
from benches.workloads import peer

MILIFT = [sys.executable, "-m", "milift_fast"]
TEST = ["--outcome", "y", "--treatment", "t"]
VALUE, COST = 10, 0.5
MONEY = ["--value", str(VALUE), "--cost", str(COST)]
PEER = f"""
import os, sys, numpy, pandas, sklift.metrics
from benches import uplift_peers
uplift_peers.N_THREADS = os.cpu_count()
past, customers, out = sys.argv[1:]
table = pandas.read_csv(past)
y, t = table.pop("y").to_numpy(), table.pop("t").to_numpy()
x, fit = table.drop(columns="customer_id").to_numpy("f4"), uplift_peers.PEERS["LightGBM X"]
held = numpy.random.default_rng(0).random(len(x)) < 0.3
print(sklift.metrics.uplift_auc_score(y[held], fit(x[~held], y[~held], t[~held])(x[held]), t[held]))
model, table = fit(x, y, t), pandas.read_csv(customers)
table["profit"] = {VALUE} * model(table.drop(columns="customer_id").to_numpy("f4")) - {COST}
table[table["profit"] > 0].sort_values("profit", ascending=False).to_csv(out, index=False)
"""


def simulated_files(folder, n_rows, n_columns, suffix="csv"):
    """A past test, a file of other customers, and what a contact earns from each of those."""
    paths = folder / f"past{n_rows}x{n_columns}.{suffix}", folder / f"new{n_columns}.{suffix}"
    for seed, path in enumerate(paths):
        data = mf.datasets.simulate_campaign(n_rows, n_features=n_columns, random_state=seed)
        frame = pd.DataFrame(data.X.round(4)).add_prefix("x")
        frame.insert(0, "customer_id", np.arange(n_rows))
        if not seed:
            frame = frame.assign(y=data.y, t=data.treatment)
        duckdb.from_df(frame).query("frame", f"COPY frame TO '{path}'")
    return *paths, VALUE * data.effect - COST


def milift(*arguments):
    subprocess.run([*MILIFT, *map(str, arguments)], check=True, capture_output=True)


def fit_and_decide(past, customers, folder):
    milift("fit", past, *TEST, *MONEY, "--out", folder / "model")
    milift("decide", folder / "model", customers, *MONEY, "--out", folder / "ours.csv")
    return folder / "ours.csv"


@pytest.mark.parametrize("n_rows", [100_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_a_csv_to_a_list(race, tmp_path, n_rows):
    peer("lightgbm"), peer("sklift.metrics", "scikit-uplift")
    past, customers, profit = simulated_files(tmp_path, n_rows, 50)

    def by_hand():
        command = [sys.executable, "-W", "ignore", "-c", PEER, past, customers, tmp_path / "x.csv"]
        subprocess.run(command, check=True, capture_output=True, cwd=Path(__file__).parents[1])
        return tmp_path / "x.csv"

    lists = race(
        f"the whole job, a CSV of {n_rows:,} x 50",
        lambda: fit_and_decide(past, customers, tmp_path),
        "pandas, LightGBM X-learner, scikit-uplift",
        by_hand,
        goal=2 if n_rows == 1_000_000 else None,
        rounds=1,
        warm_up=False,
    )
    ours, theirs = (profit[pd.read_csv(path, usecols=[0]).iloc[:, 0]].sum() for path in lists)
    assert ours > 0.98 * theirs > 0


@pytest.mark.long
def test_many_columns(race, tmp_path):
    wide = simulated_files(tmp_path, 10_000, 1_000)
    narrow = simulated_files(tmp_path, 200_000, 50)
    lists = race(
        "fit and decide, 10,000 x 1,000",
        lambda: pd.read_csv(fit_and_decide(*wide[:2], tmp_path), usecols=[0]),
        "the same on as many cells, 200,000 x 50",
        lambda: pd.read_csv(fit_and_decide(*narrow[:2], tmp_path), usecols=[0]),
        goal=1,
        rounds=1,
        warm_up=False,
    )
    for listed, (_, _, profit) in zip(lists, (wide, narrow), strict=True):
        assert profit[listed.iloc[:, 0]].sum() > profit.sum()


@pytest.mark.long
def test_a_rule(race, tmp_path):
    past, customers, profit = simulated_files(tmp_path, 1_000_000, 12)
    race(
        "milift rule, 1,000,000 x 12",
        lambda: milift("rule", past, *TEST, *MONEY, "--sql", tmp_path / "rule.sql"),
        "milift fit",
        lambda: milift("fit", past, *TEST, *MONEY, "--out", tmp_path / "model"),
        goal=0.5,
        rounds=1,
        warm_up=False,
    )
    rule = (tmp_path / "rule.sql").read_text()
    listed = duckdb.sql(f"SELECT customer_id FROM '{customers}' WHERE {rule} = 'contact'").df()
    assert profit[listed["customer_id"]].sum() > profit.clip(0).sum() / 2


@pytest.mark.long
@pytest.mark.parametrize("task", ["fit()", "effect()", "rule(value=10, cost=0.5)"])
def test_memory_at_ten_times_the_rows(report, tmp_path, task):
    peaks = []
    for n_rows in (1_000_000, 10_000_000):
        past, _, _ = simulated_files(tmp_path, n_rows, 8, "parquet")
        options = f"outcome='y', treatment='t', observational={task == 'effect()'}"
        work = f"mf.Experiment({str(past)!r}, {options}, memory_limit='500MB').{task}"
        peaks.append(peak_growth("import milift_fast as mf", work)[1])
    measured = f"{peaks[0] / 1e6:.0f} MB, then {peaks[1] / 1e6:.0f} MB"
    report("Limits", work=f"{task} on 1M and 10M rows", measured=measured, limit="twice as much")
