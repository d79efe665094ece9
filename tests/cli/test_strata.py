"""Tests that were randomised within blocks, waves or pairs."""

import json

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from tests.reference.strata import blocked, post_stratified


@pytest.fixture(autouse=True)
def random(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(0)


def experiment(table, **options):
    return mf.Experiment(table, outcome="y", treatment="arm", **{"strata": "block"} | options)


def waves(random, effect=1.0):
    return blocked(random, [600, 400, 1_000], [120, 200, 800], effect)


def ate_of_scores(test):
    return test.evaluate(score="score", detail=False).to_dict()["scores"]["score"]["ate"]


def test_the_effect_and_its_error_are_the_post_stratified_ones(milift, random):
    table = waves(random).assign(region=random.choice(["north", "south"], 2_000))
    table.to_csv("test.csv", index=False)
    effect, error = post_stratified(table, ["block", "region"])
    roles = "test.csv --outcome y --treatment arm --strata block --strata region --json"
    said = milift(f"effect {roles}")
    assert "within the strata of 'block' by 'region' (6)" in said.stderr
    judged = json.loads(milift(f"evaluate {roles} --score score").stdout)["scores"]["score"]
    for ate in (json.loads(said.stdout)["effects"][0]["ate"], judged["ate"]):
        assert ate["value"] == pytest.approx(effect)
        assert ate["se"] == pytest.approx(error, rel=0.02)


def test_several_arms_and_weights(random):
    table = waves(random)
    table["arm"] *= np.where(random.random(2_000) < 0.2 + 0.3 * table["block"], 2, 1)
    table["w"] = random.choice([1, 3], 2_000)
    repeated = table.loc[table.index.repeat(table["w"])]
    plain = experiment(table, control=0).effect().ate
    weighted = experiment(table, control=0, weight="w").effect().ate
    for arm in (1, 2):
        effect, error = post_stratified(table, ["block"], arm)
        assert plain[arm].value == pytest.approx(effect)
        assert plain[arm].se == pytest.approx(error, rel=0.03)
        assert weighted[arm].value == pytest.approx(post_stratified(repeated, ["block"], arm)[0])


@pytest.mark.parametrize("option", ["baseline", "features"])
def test_what_was_known_before_narrows_the_error(random, option):
    table = waves(random)
    effect, error = post_stratified(table.assign(y=table["y"] - table["before"]), ["block"])
    ate = experiment(table, **{option: "before"}).effect().ate
    assert ate.value == pytest.approx(effect, abs=error / 2)
    assert ate.se == pytest.approx(error, rel=0.05)


@pytest.mark.parametrize("rows_per_unit", [1, 5])
def test_pairs_get_the_paired_error(random, rows_per_unit):
    table = blocked(random, [2] * 200, 1, rows_per_unit=rows_per_unit)
    differences = table.pivot_table("y", "block", "arm").diff(axis=1)[1]
    test = experiment(table, group="unit" if rows_per_unit > 1 else None)
    for ate in (test.effect().ate.to_dict(), ate_of_scores(test)):
        assert ate["value"] == pytest.approx(differences.mean())
        assert ate["se"] == pytest.approx(differences.sem(), rel=0.01)


@pytest.mark.filterwarnings("ignore:.*too few")
def test_pairs_are_held_out_whole_and_found_again(random):
    table = blocked(random, [2] * 600, 1).drop(columns="unit")
    fitted = experiment(table).fit(max_steps=20, detail=False)
    assert not any(finding.is_serious for finding in fitted.report.findings)
    assert (fitted.held_out.groupby("block").size() == 2).all()
    again = mf.Experiment(table).evaluate(fitted.model, detail=False)
    assert again.to_dict()["scores"] == fitted.report.to_dict()["scores"]


def test_a_fit_on_waves_with_no_effect_contacts_nobody(random):
    table = blocked(random, [2_000, 2_000], [400, 1_600], effect=0).drop(columns="unit")
    table["y"] += 10 * table["block"]
    fitted = experiment(table).fit(detail=False)
    assert not any(finding.is_serious for finding in fitted.report.findings)
    assert "block" in fitted.model.feature_names
    assert np.abs(fitted.model.predict(table)).mean() < 0.3
    assert fitted.report.verdict != "better"


def test_batches_change_nothing(random, monkeypatch):
    table = blocked(random, [300] * 4 + [4] * 50, [60, 100, 150, 200] + [2] * 50).sample(
        frac=1, random_state=0
    )
    whole = ate_of_scores(experiment(table, baseline="before"))
    monkeypatch.setattr("milift_fast._io.source.batch_rows", lambda *_: 97)
    in_batches = ate_of_scores(experiment(table, baseline="before"))
    assert (in_batches["value"], in_batches["se"]) == pytest.approx((whole["value"], whole["se"]))


def test_a_stratum_without_an_arm_is_left_out_unless_it_is_large(random):
    table = waves(random)
    untested = table[table["arm"] == 1].assign(block=9, y=100)
    report = experiment(pd.concat([table, untested[:100]])).effect()
    assert report.ate.value == pytest.approx(post_stratified(table, ["block"])[0])
    assert "100 rows (4.8%) are in strata of 'block' that lack an arm" in repr(report)
    with pytest.raises(ValueError, match="lack an arm"):
        experiment(pd.concat([table, untested])).effect()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"strata": "arm"}, "the treatment"), ({"observational": True}, "give neither")],
)
def test_options_that_do_not_go_with_strata(random, options, cause):
    with pytest.raises(ValueError, match=cause):
        experiment(waves(random), **options).effect()
