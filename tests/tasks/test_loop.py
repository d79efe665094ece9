"""Before and after a campaign: plan, assign, explore, measure, and learn again."""

import hashlib
import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import milift_fast as mf

pytestmark = pytest.mark.filterwarnings("ignore:the model was judged")

YEAR = runpy.run_path(str(Path(__file__).parents[2] / "examples/a_year_of_campaigns.py"))
MONEY, LOG, returned = YEAR["MONEY"], YEAR["LOG"], YEAR["returned"]
CUSTOMERS = YEAR["customers_of"](1, 12_000)
ASSIGNING = {"id": "customer_id", "arms": {"none": 0.2, "mail": 0.8}, "salt": "spring"}
EXPLORING = {"explore": 0.2, "id": "customer_id", "salt": "may"}


@pytest.fixture(scope="module")
def model():
    test = returned(mf.assign(CUSTOMERS, **ASSIGNING), False, np.random.default_rng(0))
    return mf.Experiment(test, **LOG).fit(**MONEY, detail=False).model


@pytest.fixture(scope="module")
def log(model):
    sent = mf.decide(model, CUSTOMERS, **MONEY, **EXPLORING)
    return returned(sent, False, np.random.default_rng(1))


def test_a_plan_agrees_with_statsmodels():
    power = pytest.importorskip("statsmodels.stats.power")
    size = 2 * np.arcsin(0.044**0.5) - 2 * np.arcsin(0.04**0.5)
    of_rates = 2 * power.NormalIndPower().solve_power(size, power=0.8, alpha=0.05)
    assert mf.plan(base_rate=0.04, lift=0.1).rows == pytest.approx(of_rates, rel=0.02)
    of_amounts = 5 * power.TTestIndPower().solve_power(0.05, power=0.9, alpha=0.05, ratio=4)
    planned = mf.plan(mean=20, sd=40, lift=0.1, power=0.9, shares=[0.2, 0.8], value=1, cost=0.5)
    assert planned.rows == pytest.approx(of_amounts, rel=0.02)
    assert planned.holdout_cost == pytest.approx(1.5 * planned.rows_by_arm[0])


@pytest.mark.parametrize("arms", [2, 4])
def test_tests_of_the_planned_size_reach_their_power(arms):
    planned = mf.plan(base_rate=0.04, lift=0.2, arms=arms)
    n_rows = planned.rows_by_arm[0]
    rates = np.random.default_rng(0).binomial(n_rows, [[0.04], [0.048]], (2, 9_000)) / n_rows
    errors = (rates[1] - rates[0]) / ((rates * (1 - rates)).sum(0) / n_rows) ** 0.5
    assert np.mean(errors > {2: 1.96, 4: 2.394}[arms]) == pytest.approx(0.8, abs=0.02)
    assert mf.plan(base_rate=0.04, rows=planned.rows, arms=arms).lift == pytest.approx(0.2, 1e-3)


def test_a_plan_from_a_past_table():
    random = np.random.default_rng(0)
    store, before = np.arange(40_000) // 20, random.normal(size=40_000)
    y = 10 + before + 0.2**0.5 * random.normal(size=2_000)[store]
    y += 0.8**0.5 * random.normal(size=40_000)
    past = pd.DataFrame({"y": y, "store": store, "before": before})
    found = mf.plan(past, outcome="y", group="store", baseline="before", lift=0.01)
    assert found.design_effect == pytest.approx((1 + 19 * 0.2) / 2, rel=0.08)
    assert found.groups == pytest.approx(found.rows / 20, abs=1)


def test_the_hash_is_the_documented_one_in_any_format(tmp_path):
    def arm(identifier):
        draw = int(hashlib.md5(f"spring:{identifier}".encode()).hexdigest()[:13], 16) / 16**13
        return "mail" if draw < 0.8 else "none"

    some = CUSTOMERS[:300]
    some[::-1].to_csv(tmp_path / "a.csv", index=False)
    floats = some.astype({"customer_id": float})
    for table in (some, tmp_path / "a.csv", floats, pl.from_pandas(some)):
        found = mf.assign(table, **ASSIGNING)
        assert list(found["arm"]) == [arm(int(each)) for each in found["customer_id"]]
        assert set(found["propensity_none"]) == {0.2}


def test_salts_are_independent_groups_whole_and_strata_exact():
    table = CUSTOMERS.assign(home=CUSTOMERS.index // 3, area=CUSTOMERS.index // 300)
    first, second = (mf.assign(table, **ASSIGNING | {"salt": salt})["arm"] for salt in "ab")
    assert abs(np.corrcoef(first == "mail", second == "mail")[0, 1]) < 0.03
    found = mf.assign(table, **ASSIGNING, group="home", strata="area")
    assert (found.groupby("home")["arm"].nunique() == 1).all()
    assert ((found["arm"] == "none").groupby(found["area"]).sum() == 60).all()
    with pytest.raises(ValueError, match="no identifier in data row 2"):
        mf.assign(pd.DataFrame({"customer_id": ["a", " ", "c"]}), **ASSIGNING)


@pytest.mark.parametrize("limits", [{"budget": 1_000}, {"budget": 1_000, "max_contacts": 1_900}])
def test_limits_count_the_explored_contacts(model, limits):
    log = mf.decide(model, CUSTOMERS, **MONEY, **EXPLORING, **limits)
    most = limits.get("max_contacts", 2_000)
    assert most - 25 <= (log["arm"] == "mail").sum() <= most
    assert log.index.equals(CUSTOMERS.index)
    assert log["propensity_mail"].equals(log["recommended"].map({"mail": 0.9, "none": 0.1}))
    assert (log["arm"] != log["recommended"]).mean() == pytest.approx(0.1, abs=0.01)
    with pytest.raises(ValueError, match="explored contacts alone pass the budget"):
        mf.decide(model, CUSTOMERS, **MONEY, **EXPLORING, budget=100)


def test_a_log_is_measured_with_its_outcomes_or_a_file_of_purchases(log):
    report = mf.Experiment(log, **LOG).measure(**MONEY)
    assert report.profit.low < YEAR["true_profit"](log, log["arm"] == "mail", False)
    assert (report.verdict, report.campaign.is_stale) == ("better", False)
    assert report.campaign.over_everyone["mail"].low > 0
    assert "made a profit" in report.to_html()

    bought = log.loc[log["bought"], ["customer_id", "bought"]]
    apart = {"data": log.drop(columns="bought"), "outcomes": pd.concat([bought, bought[:9]])}
    joined = mf.Experiment(**apart, **LOG, absent_is_zero=True).measure(**MONEY)
    assert "counts once" in str(joined)
    assert joined.profit.value == pytest.approx(report.profit.value)
    with pytest.raises(ValueError, match="say so with absent_is_zero=True"):
        mf.Experiment(**apart, **LOG).measure(**MONEY)


def test_a_log_that_lost_rows_or_outcomes_is_refused(log):
    is_sent = log["arm"] == "mail"
    for table, cause in [
        (log[is_sent], "the log was filtered"),
        (log.assign(bought=log["bought"] & is_sent), "cover only the contacted"),
        (log.assign(bought=(1.0 * log["bought"]).where(is_sent)), "covers only the customers who"),
    ]:
        with pytest.raises(ValueError, match=cause):
            mf.Experiment(table, **LOG).measure(**MONEY)
    thinned = mf.Experiment(log[is_sent | (log.index % 4 > 0)], **LOG).measure(**MONEY)
    assert (thinned.verdict, thinned.findings[0].kind) == ("withheld", "sample_ratio")


def test_planned_shares_are_checked():
    test = returned(mf.assign(CUSTOMERS, **ASSIGNING), False, np.random.default_rng(0))
    roles = {"outcome": "bought", "treatment": "arm", "control": "none"}
    for share, kinds in ((0.2, []), (0.23, ["sample_ratio"])):
        report = mf.Experiment(test, **roles, shares={"none": share, "mail": 1 - share}).effect()
        assert [finding.kind for finding in report.findings] == kinds


def test_a_list_with_only_a_holdout_is_measured_and_not_learnt_from():
    random = np.random.default_rng(0)
    chance = 0.8 * (CUSTOMERS["age"] > 0.3)
    sent = CUSTOMERS.assign(p=chance, arm=np.where(random.random(12_000) < chance, "mail", "none"))
    roles = {"outcome": "bought", "treatment": "arm", "control": "none", "propensity": "p"}
    test = mf.Experiment(returned(sent, False, random), **roles)
    report = test.measure(**MONEY)
    assert report.profit.value == pytest.approx(1.5 * chance.mean(), abs=3 * report.profit.se)
    assert "cannot be compared with mail for all" in str(report)
    with pytest.raises(ValueError, match="can only be measured"):
        test.fit()


def test_learning_again_follows_a_drift(model):
    random = np.random.default_rng(2)
    sent = (mf.decide(model, CUSTOMERS, **MONEY, **EXPLORING | {"salt": salt}) for salt in "ab")
    logs = [returned(log, True, random) for log in sent]
    assert mf.Experiment(logs[0], **LOG).measure(**MONEY).campaign.is_stale
    fitted = mf.Experiment(logs, **LOG).fit(**MONEY, detail=False)
    assert fitted.model.feature_names == ("age", "visits", "spend")
    assert (fitted.held_out.groupby("customer_id").size() == 2).all()
    assert fitted.report.earnings["model"].over_previous.low > 0


def test_a_short_year():
    months = YEAR["year"](drifts_in=2, n_months=5, n_customers=6_000)
    assert months["true"].iloc[-1] > 1.5 * months["first model"].iloc[-1]


def test_the_published_effects_on_those_who_were_reached(data_file):
    roles = {"outcome": "v98", "treatment": "persngrp", "received": "cntany", "group": "id1"}
    report = mf.Experiment(data_file("new_haven.parquet"), **roles).effect()
    found = report.ate.value, report.reached.value, report.reached.se
    assert found == pytest.approx((0.0274, 0.0877, 0.0258), abs=1e-4)
    roles = {"outcome": "earnings", "treatment": "assignment", "received": "treatment"}
    report = mf.Experiment(data_file("jtpa_men.parquet"), **roles).effect()
    assert (report.ate.value, report.reached.value) == pytest.approx((1116.6, 1825.5), abs=0.1)


def test_a_weak_instrument_has_no_bounds():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(900, 3)), columns=[*"ytr"])
    report = mf.Experiment(table, outcome="y", treatment="t", received="r").effect()
    assert (report.reached.low, report.reached.high) == (-np.inf, np.inf)
    assert "unbounded" in str(report)
    json.dumps(report.to_dict(), allow_nan=False)


def test_the_commands(milift, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m")
    CUSTOMERS.to_csv("all.csv", index=False)
    assert json.loads(milift("plan --base-rate 0.04 --lift 0.1 --json").stdout)["rows"] == 78_946
    milift("assign all.csv --id customer_id --arms none=0.5 --arms mail=0.5 --salt a --out a.csv")
    money = "--value 10 --cost 0.5"
    milift(f"decide m all.csv {money} --explore 0.2 --id customer_id --salt b --out b.csv")
    for name in ("a.csv", "b.csv"):
        returned(pd.read_csv(name), False, np.random.default_rng(0)).to_csv(name, index=False)
    log = f"--log --outcome bought --control none {money}"
    assert "The campaign made a profit" in milift(f"measure b.csv {log}").stdout
    printed = milift(f"fit a.csv --also b.csv {log} --out again").stdout
    assert "old model's" in printed
    assert milift(f"evaluate b.csv --model again {money} --unseen").stdout


def profit_of(table, **roles):
    return mf.Experiment(table, **LOG | roles).measure(**MONEY).profit.value


def test_a_log_is_told_from_an_earlier_one_and_from_the_customers_own_columns(model, log):
    earlier = mf.assign(CUSTOMERS, **ASSIGNING)
    both = mf.decide(model, earlier, **MONEY, **EXPLORING, prefix="new_").assign(bought=log.bought)
    with pytest.raises(ValueError, match="several campaigns"):
        profit_of(both)
    assert profit_of(both, treatment="new_arm") == pytest.approx(profit_of(log))
    assert profit_of(log.assign(propensity_score=0.3)) == pytest.approx(profit_of(log))
    assert profit_of(log, log=False, treatment="arm") == pytest.approx(profit_of(log))


def test_a_column_named_action_does_not_hide_a_stale_model(model):
    listed = mf.decide(model, CUSTOMERS.assign(action="none"), **MONEY)
    sent = mf.assign(listed, **ASSIGNING).assign(bought=listed["spend"] > 0)
    assert mf.Experiment(sent, **LOG).measure(**MONEY).campaign.is_stale


def test_exploring_is_independent_of_an_assignment_with_its_salt(model):
    first = mf.assign(CUSTOMERS, **ASSIGNING)["arm"]
    sent = mf.decide(model, CUSTOMERS, **MONEY, **EXPLORING | {"salt": ASSIGNING["salt"]})
    is_moved = sent["arm"] != sent["recommended"]
    assert (first[is_moved] == "mail").mean() == pytest.approx(0.8, abs=0.05)


def test_outcomes_whose_ids_lost_their_zeros_are_refused(log):
    padded = log.assign(customer_id=log["customer_id"].astype(str).str.zfill(6))
    bought = padded.loc[log["bought"], ["customer_id", "bought"]]
    bought.iloc[::2, 0] = bought.iloc[::2, 0].str[1:]
    with pytest.raises(ValueError, match="leading zeros"):
        profit_of(padded.drop(columns="bought"), outcomes=bought, absent_is_zero=True)


def test_logs_with_other_arms_and_their_own_outcomes_are_joined(log):
    arms = {"none": 0.4, "mail": 0.3, "sms": 0.3}
    later = mf.assign(CUSTOMERS, **ASSIGNING | {"arms": arms})
    logs = [log, returned(later, False, np.random.default_rng(2))]
    assert profit_of(logs) == pytest.approx(np.mean(list(map(profit_of, logs))), abs=0.02)
    outcomes = [each[["customer_id", "bought"]] for each in logs]
    apart = [each.drop(columns="bought") for each in logs]
    assert profit_of(apart, outcomes=outcomes) == pytest.approx(profit_of(logs))
    with pytest.raises(ValueError, match="given twice"):
        profit_of([log, log])


def test_a_campaign_of_doses_has_its_reasons_and_is_measured_at_its_prices():
    table = mf.datasets.simulate_discounts(8_000).table[["age", "discount", "bought"]]
    money = {"value": 36, "cost_per_dose": 1, "paid_on": "outcome"}
    test = mf.Experiment(table, outcome="bought", treatment="discount", dose=True)
    model = test.fit(**money, detail=False).model
    customers = table[["age"]].reset_index(names="customer_id")
    slight, full = (
        mf.decide(model, customers, **money, doses=[dose], reasons=1)["reason_1"].iloc[0]
        for dose in (0.5, 5)
    )
    assert 0 < 3 * float(slight.split()[-2]) < float(full.split()[-2])
    log = mf.decide(model, customers, **money, **EXPLORING).assign(bought=customers["age"] < 30)
    cost = mf.Experiment(log, **LOG | {"control": 0}).measure(**money).campaign.cost
    assert cost.low < (log["arm"].astype(float) * log["bought"]).mean() < cost.high


@pytest.mark.parametrize("is_file", [False, True])
def test_a_table_of_outcomes_may_have_words_and_gaps(log, tmp_path, is_file):
    words = log[["customer_id"]].assign(bought=np.where(log["bought"], "won", "lost"))
    words.loc[words.index[:50], "bought"] = None
    sent = log.drop(columns="bought")
    if is_file:
        sent.to_csv(sent := tmp_path / "log.csv", index=False)
        words.to_csv(words := tmp_path / "outcomes.csv", index=False)
    with pytest.raises(ValueError, match="no finite number in data row 1;"):
        profit_of(sent, outcomes=words, success="won")
    found = profit_of(sent, outcomes=words, success="won", drop_missing=True)
    assert found == pytest.approx(profit_of(log.iloc[50:]))


def test_logs_whose_ids_are_spelt_differently_are_refused(log):
    ids = log["customer_id"].astype(str)
    with pytest.raises(ValueError, match="differ between the tables only in case or leading zeros"):
        profit_of([log.assign(customer_id=ids), log.assign(customer_id="00" + ids)])
