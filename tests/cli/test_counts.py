"""Aggregated tables give what their expansions give."""

import json

import numpy as np
import polars as pl
import pytest

import milift_fast as mf
from tests.reference.counts import expanded, summary

ROLES = "--outcome y --treatment arm"
EFFECTS = [0.1] * 4 + [-0.03] * 6


@pytest.fixture(autouse=True)
def random(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(0)


def experiment(table, **options):
    return mf.Experiment(table, outcome="y", treatment="arm", **options)


@pytest.mark.parametrize(
    "line",
    [
        "effect {} --by segment",
        "effect {} --strata segment",
        "evaluate {} --score score --value 10 --cost 0.1 --max-contacts 5000",
    ],
)
def test_figures_are_those_of_the_expanded_table(milift, random, line):
    table = summary(random, 20_000, EFFECTS)
    table.to_csv("summary.csv", index=False)
    expanded(table).to_csv("expanded.csv", index=False)
    counted, right = (
        json.loads(milift(f"{line.format(file)} {ROLES} --json").stdout)
        for file in ("summary.csv --count n", "expanded.csv")
    )
    for key in {"effects", "scores", "profit_per_customer", "verdict", "findings"} & set(right):
        assert counted[key] == right[key]


def test_an_effect_needs_no_memory_for_each_customer(random):
    table = summary(random, 300_000, EFFECTS)
    in_full, tallied = (
        experiment(table, count="n", memory_limit=limit).effect(by="segment")
        for limit in ("2GB", "300MB")
    )
    assert (tallied.ate.value, tallied.ate.se) == pytest.approx((in_full.ate.value, in_full.ate.se))
    assert tallied.to_text() == in_full.to_text()


def test_a_fit_splits_the_customers_of_each_row(random):
    table = summary(random, 40_000, EFFECTS).drop(columns="score")
    fitted = experiment(pl.from_pandas(table), count="n").fit(value=10, cost=0.1, detail=False)
    assert not fitted.report.findings
    assert fitted.report.verdict == "better"
    contacts = mf.decide(fitted.model, table[["segment"]].drop_duplicates(), value=10, cost=0.1)
    assert sorted(contacts["segment"]) == ["s0", "s1", "s2", "s3"]
    held_out = fitted.held_out.to_pandas().groupby(["segment", "arm", "y"])["n"].sum()
    assert held_out.to_numpy() / table["n"].to_numpy() == pytest.approx(0.3, abs=0.15)
    again = mf.Experiment(table).evaluate(fitted.model, detail=False)
    assert again.to_dict()["scores"] == fitted.report.to_dict()["scores"]


@pytest.mark.parametrize("name", ["n", "w"])
def test_a_weight_that_looks_like_counts_asks_which_it_is(milift, random, name):
    table = summary(random, 20_000, EFFECTS).rename(columns={"n": name})
    table.to_csv("test.csv", index=False)
    said = milift(f"effect test.csv {ROLES} --weight {name}", fails=True).output
    assert f"--count {name}" in said
    assert "--weight-kind sampling" in said
    sampled, counted = (
        experiment(table, weight=name, weight_kind=kind).effect().ate
        for kind in ("sampling", "frequency")
    )
    assert sampled.value == pytest.approx(counted.value)
    assert sampled.se > 10 * counted.se


def test_sampling_weights_on_single_customers_pass(random):
    table = expanded(summary(random, 2_000, EFFECTS))
    for weight in (np.where(table["y"], 1, 10), random.integers(1, 50, len(table))):
        means = (table["y"] * weight).groupby(table["arm"]).sum() / np.bincount(
            table["arm"], weight
        )
        ate = experiment(table.assign(w=weight), weight="w").effect().ate
        assert ate.value == pytest.approx(means[1] - means[0])


def test_totals_are_not_taken_for_each_customers_outcome(random):
    table = summary(random, 20_000, EFFECTS)
    table["y"] *= table["n"]
    totals = table.groupby(["segment", "arm"], as_index=False)[["y", "n"]].sum()
    with pytest.raises(ValueError, match="a total or a mean"):
        experiment(totals, count="n").effect()


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ({"n": 2.5}, "2.5 in data row 4"),
        ({"n": -1}, "-1 in data row 4"),
        ({"n": 1e12}, "adds up to"),
        ({"score": np.nan}, "data row 4;"),
    ],
)
def test_a_bad_cell_is_named_by_its_row_of_the_summary(random, cell, cause):
    table = summary(random, 2_000, EFFECTS).astype({"n": float})
    table.loc[3, list(cell)] = list(cell.values())
    with pytest.raises(ValueError, match=cause):
        experiment(table, count="n").evaluate(score="score")
