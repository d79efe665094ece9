"""Verdicts on tests with groups, waves, extreme rows, few rows or no randomisation."""

import json

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from tests.reference import designs

ROLES = "--outcome y --treatment arm"
FIT = f"fit test.csv {ROLES} --out test.model"
EVALUATE = f"evaluate test.csv {ROLES} --score score"


@pytest.fixture(autouse=True)
def random(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(0)


def write(name="test.csv", **columns):
    (table := pd.DataFrame(columns)).to_csv(name, index=False)
    return table


def stores(random, n_groups=100):
    store, good, poor, arm, control, effect = designs.stores(random, n_groups, True, True)
    traits = {"area": random.normal(size=n_groups).round(2)[store], "score": good, "other": poor}
    return write(store=[f"s{at}" for at in store], **traits, arm=arm, y=control + arm * effect)


def test_stores_withhold_the_verdict_until_they_are_named(milift, random):
    stores(random)
    for line in (FIT, EVALUATE):
        said = milift(line).output
        assert "No verdict" in said
        assert "'store'" in said
        assert "--group" in said
    assert "No verdict" in milift("evaluate test.csv --model test.model").output
    fitted = milift(f"{FIT} --group store").stdout
    assert "picks customers better" in fitted
    assert fitted.splitlines()[-1] in milift("evaluate test.csv --model test.model").stdout


def test_a_trait_of_a_few_stores_is_a_feature(milift, random):
    stores(random, 14)
    milift(f"{FIT} --group store")
    assert "area" in mf.load("test.model").feature_names


def test_an_ignored_identifier_still_shows_repeat_customers(milift, random):
    people = {"customer_id": np.arange(2_000), "age": random.integers(18, 70, 2_000)}
    people |= {name: random.integers(2, size=2_000) for name in ("arm", "y")}
    write(**{name: np.repeat(column, 3) for name, column in people.items()})
    found, named, sure = (
        effect_of(milift, "test.csv", f"{ROLES} {flags}")["se"]
        for flags in ("--ignore customer_id", "--group customer_id", "--keep customer_id")
    )
    assert found == named == pytest.approx(3**0.5 * sure, rel=0.01)


def test_groups_in_a_streamed_file_give_python_s_intervals(milift, random):
    table = stores(random)
    line = f"{EVALUATE} --score other --group store --value 1 --cost 0.1 --json"
    exact, streamed = (
        json.loads(milift(f"{line} --memory-limit {limit}").stdout) for limit in ("1GB", "200MB")
    )
    assert streamed["streamed"]
    scores, money = {name: table[name] for name in ("score", "other")}, {"value": 1, "cost": 0.1}
    python = mf.report(table["y"], scores, table["arm"], groups=table["store"], **money).to_dict()

    def ends(found):
        figures = found["scores"]["score"]["over_random"], found["comparisons"][0]["auuc_a_less_b"]
        return [own["low"] for own in (*figures, found["profit_per_customer"]["score"]["chosen"])]

    assert ends(exact) == pytest.approx(ends(python), rel=1e-6)
    assert ends(streamed) == pytest.approx(ends(python), rel=1e-3)


def test_a_missing_group_and_one_group_in_an_arm(milift, random):
    table = stores(random)
    write(**table.assign(store=table["store"].mask(table.index == 6)))
    assert "'store'" in milift(f"{EVALUATE} --group store", fails=True).output
    write(**table.assign(store=table["store"].mask(table["arm"] == 0, "all")))
    assert "control rows in one group" in milift(f"{FIT} --group store", fails=True).output


def test_waves_with_other_shares(milift, random):
    wave = random.integers(2, size=4_000)
    arm, y = (random.random(4_000) < chance for chance in (0.2 + 0.6 * wave, 0.2 + 0.45 * wave))
    write(wave=wave, chance=0.2 + 0.6 * wave, score=random.normal(size=4_000), arm=arm, y=y)
    assert json.loads(milift(f"{EVALUATE} --json").stdout)["verdict"] == "withheld"
    mended = json.loads(milift(f"{EVALUATE} --propensity chance --json").stdout)
    assert not mended["findings"]
    assert mended["scores"]["score"]["ate"]["p_value"] > 0.05


def test_one_tiny_propensity_is_named(milift, random):
    arm, chance = random.integers(2, size=3_000), np.full(3_000, 0.5)
    y = random.random(3_000) < 0.2 + 0.2 * arm
    arm[7], y[7], chance[7] = 1, 0, 0.0001
    write(score=random.normal(size=3_000), chance=chance, arm=arm, y=y)
    for line in (FIT, EVALUATE, f"effect test.csv {ROLES}"):
        said = milift(f"{line} --propensity chance").output
        assert "'chance' makes it count for 10,000 rows" in said
        assert "No verdict" in said


def test_a_cap_is_stated_and_kept_with_the_model(milift, random):
    arm = random.integers(2, size=3_000)
    y = random.uniform(10, 30, 3_000) * (random.random(3_000) < 0.35 + 0.2 * arm)
    arm[7], y[7] = 0, 50_000
    write(age=random.integers(18, 70, 3_000), arm=arm, y=y)
    assert "'y' is 50,000" in milift(FIT).stderr
    for line in (f"{FIT} --cap 30", "evaluate test.csv --model test.model"):
        assert milift(line).stderr.count("capped at 30, which changes 1;") == 1
    assert mf.load("test.model").predict_one({"age": 40}) > 2


def test_a_list_that_loses_money_is_said_to(milift, random):
    write(
        score=random.uniform(0.6, 0.9, 3_000),
        arm=np.arange(3_000) % 2,
        y=random.random(3_000) < 0.3,
    )
    said = milift(f"{EVALUATE} --value 10 --cost 5 --full").stdout
    assert "The list loses money." in said
    assert "scored rows" in said  # that would settle an unclear verdict


def test_a_caution_names_its_figure(milift, random):
    arm, pays = random.integers(2, size=3_000), np.arange(3_000) >= 30
    write(score=0.3 * pays, arm=arm, y=pays & (random.random(3_000) < 0.3 + 0.3 * arm))
    cautions = milift(f"{EVALUATE} --value 10 --cost 1").stderr.splitlines()
    assert cautions
    assert all("for the list less everyone" in line for line in cautions)


def test_training_rows_that_cannot_be_ruled_out(milift, random):
    features = {name: random.choice(list("abcd"), 4_000) for name in "abcde"}
    table = write(**features, arm=random.integers(2, size=4_000), y=random.integers(2, size=4_000))
    milift(FIT)
    write("again.csv", **table[:-1])
    line = "evaluate again.csv --model test.model"
    assert "training rows cannot be told from these" in milift(line).stderr
    assert not milift(f"{line} --unseen").stderr


def test_folds_judge_every_row_and_a_baseline_narrows_the_interval(milift, random):
    before, good, _, control, effect = designs.spenders(random, 3_000)
    write(before=before, good=good, arm=(arm := np.arange(3_000) % 2), y=control + arm * effect)
    assert "can't tell" in milift(FIT).stdout
    said = milift(f"{FIT} --folds 3 --baseline before --report page.html").stdout
    assert "Fitted on 3,000 rows" in said
    assert "picks customers better" in said
    assert "fitted on every row" in milift("evaluate test.csv --model test.model", True).output


def test_data_that_nobody_randomised(milift, random):
    X, y, arm = designs.confounded(random, 4_000, 0.5)
    write(**pd.DataFrame(X).add_prefix("x"), arm=arm, y=y)
    assert "propensity is estimated" in milift(FIT).stderr
    fitted = milift(f"{FIT} --observational --report page.html").stdout
    assert all(words in fitted for words in ("Nobody randomised", "robustness value", "better"))
    assert fitted.splitlines()[-1] in milift("evaluate test.csv --model test.model").stdout
    line = f"effect test.csv {ROLES} --observational --by x3 --json --report effect.html"
    (found,) = json.loads(milift(line).stdout)["effects"]
    assert found["ate"]["low"] < 0.5 < found["ate"]["high"]
    assert np.all(np.diff(found["segments"][0]["value"]) > 0)


def effect_of(milift, path, options):
    return json.loads(milift(f"effect {path} {options} --json").stdout)["effects"][0]["ate"]


def test_the_schools_clustered_error(milift, data_file):
    options = "--outcome outcome.test.score --treatment treatment --group school"
    ate = effect_of(milift, data_file("schoolrct.parquet"), options)
    assert (ate["value"], ate["se"]) == (pytest.approx(4.33, abs=0.01), pytest.approx(0.58, 0.05))


def test_the_published_adjusted_effects(milift, data_file):
    features = "age,inc,educ,fsize,marr,twoearn,db,pira,hown"
    options = f"--outcome net_tfa --treatment e401 --observational --features {features}"
    assert (
        7_856 - 1_100
        < effect_of(milift, data_file("pension_401k.parquet"), options)["value"]
        < 8_860 + 1_100
    )
    pd.read_parquet(data_file("nhefs.parquet")).dropna(subset="wt82_71").to_parquet("kept.parquet")
    features = "sex,race,age,education,smokeintensity,smokeyrs,exercise,active,wt71"
    options = f"--outcome wt82_71 --treatment qsmk --observational --features {features}"
    assert effect_of(milift, "kept.parquet", options)["value"] == pytest.approx(3.46, abs=0.49)
