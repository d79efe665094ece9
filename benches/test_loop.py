"""The campaign loop: the coverage of `measure`, what learning again earns, and `assign`'s speed."""

import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from benches.peak_memory import peak_growth
from examples import a_year_of_campaigns as example

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("has_effect", [True, False])
def test_coverage_of_measure(report, has_effect):
    customers = example.customers_of(0, 8_000)
    customers["score"] = 0.2 * (customers["age"] > 0)
    terms = example.MONEY | {"explore": 0.2, "id": "customer_id", "salt": "a"}
    log = mf.decide(customers, score="score", **terms).replace({"0": "none", "1": "mail"})
    log = log.rename(columns={"propensity_0": "propensity_none", "propensity_1": "propensity_mail"})
    effect = example.true_effect(log, False) * has_effect
    hits = []
    for seed in range(400):
        random = np.random.default_rng(seed)
        is_sent = random.random(len(log)) < log["propensity_mail"]
        bought = random.random(len(log)) < 0.1 + 0.1 * (log["spend"] > 0) + effect * is_sent
        table = log.assign(arm=np.where(is_sent, "mail", "none"), bought=bought)
        profit = mf.Experiment(table, **example.LOG).measure(**example.MONEY).profit
        hits.append(profit.low <= ((10 * effect - 0.5) * is_sent).mean() <= profit.high)
    report("Coverage, 400 runs", of=f"measure, effect: {has_effect}", share=np.mean(hits))
    assert np.mean(hits) > 0.92


def test_coverage_of_the_effect_on_the_reached(report):
    hits = []
    for seed in range(400):
        random = np.random.default_rng(seed)
        sent, keen = random.random((2, 3_000)) < [[0.5], [0.3]]
        y = keen + 0.5 * (seed % 2) * (sent & keen) + random.normal(size=3_000)
        table = pd.DataFrame({"y": y, "sent": sent, "got": sent & keen})
        found = mf.Experiment(table, outcome="y", treatment="sent", received="got").effect().reached
        hits.append(found.low <= 0.5 * (seed % 2) <= found.high)
    report("Coverage, 400 runs", of="reached, half with no effect", share=np.mean(hits))
    assert np.mean(hits) > 0.92


@pytest.mark.parametrize("drifts_in", [5, 99])
def test_learning_again(report, drifts_in):
    months = pd.concat(example.year(drifts_in, seed=seed) for seed in range(2))
    means = months[["true", "first model"]].mean().round()
    report("Profit per 1,000, two simulated years", drifts=drifts_in < 12, **means)
    assert means["true"] > 0.95 * means["first model"]


def test_assign_against_a_copy(race, report, tmp_path):
    file, out = tmp_path / "customers.parquet", tmp_path / "out.parquet"
    features = ", ".join(f"round(random(), 4) AS x{number}" for number in range(8))
    duckdb.sql(f"COPY (SELECT range AS id, {features} FROM range(10000000)) TO '{file}'")
    work = f"mf.assign({str(file)!r}, id='id', arms=dict(a=0.2, b=0.8), salt='s', out={str(out)!r})"
    copy = f"import duckdb; duckdb.sql(\"COPY (FROM '{file}') TO '{tmp_path}/copy.parquet'\")"
    (_, peak), _ = race(
        "assign, ten million rows of Parquet",
        lambda: peak_growth("import milift_fast as mf", work),
        "a DuckDB copy",
        lambda: subprocess.run([sys.executable, "-c", copy], check=True, capture_output=True),
        goal=0.5,
        rounds=2,
        warm_up=False,
    )
    report("Limits", work="assign, ten million rows", measured=f"{peak / 1e6:.0f} MB", limit="flat")
    ((share,),) = duckdb.sql(f"SELECT avg((arm = 'a')::INT) FROM '{out}'").fetchall()
    assert share == pytest.approx(0.2, abs=0.001)
