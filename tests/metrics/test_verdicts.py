import copy
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast._data import labelled_rows
from milift_fast._report import Background, Terms, effect_report, rule_report
from milift_fast._report.sections import Paragraph
from milift_fast.effects import from_means
from tests.reference.no_effect import quick_report, shares_said_better, simulated


def test_the_best_of_several_random_scores_is_seldom_better():
    # With no allowance for their number, the rankings' share is about 0.12.
    assert max(shares_said_better("plain", 5, n_runs=100).values()) <= 0.05


def test_a_small_arm_with_no_responders_proves_nothing():
    arm = np.arange(5_000) >= 50
    y = arm & (np.arange(5_000) % 50 == 0)
    score = y + np.random.default_rng(0).random(5_000)
    report = mf.report(y, score, arm, value=1, cost=0)
    assert (
        report.evaluations["model"].over_random.value
        > 8 * report.evaluations["model"].over_random.se
    )
    assert report.verdict == "unclear"
    assert "This list seems to pay, but that could be luck, given so few responders" in str(report)


def test_a_list_in_which_nobody_responds_is_not_shown_to_lose():
    arm = np.arange(200) % 2
    assert "Do not use" not in str(mf.report(0 * arm, np.ones(200), arm, value=1_000, cost=1))
    assert "Do not use" in str(mf.report(0 * arm, np.full(200, 9), arm, value=2, cost=1))


@pytest.mark.parametrize("unit", [1, 40])
def test_overwhelming_evidence_is_clear_with_few_responders(unit):
    random = np.random.default_rng(0)
    score = random.random(2_000) - 0.5
    arm = random.integers(2, size=2_000)
    y = unit * (random.random(2_000) < np.where(arm & (score > 0), 0.6, 0.005))
    report = mf.report(y, np.sign(score), arm, value=10, cost=0.5)
    assert "too few" in report.notes[0]
    assert report.verdict == "better"
    assert "Contact these" in report.to_text()
    effect = mf.Experiment(
        pd.DataFrame({"y": y, "arm": arm}), outcome="y", treatment="arm"
    ).effect()
    assert "The treatment raises 'y'" in effect.to_text()


def sign_of(estimate):
    return (estimate.low > 0) - (estimate.high < 0)


def sign_said(text, above, below, neither):
    (sign,) = (
        sign for sign, words in {1: above, -1: below, 0: neither}.items() if re.search(words, text)
    )
    return sign


def weak_effect(seed):
    """Tests of many sizes, whose figures lie on both sides of every bar."""
    random = np.random.default_rng(seed)
    options = {"n_groups": 8} if seed % 4 == 0 else {"control": random.choice([0.1, 0.5])}
    x, y, arm, design = simulated(random, 600, rate=random.choice([0.02, 0.3]), **options)
    moved = random.random(600) < random.uniform(0, 0.25) * (arm == (seed % 3 > 0)) * (x > 0)
    return x, np.maximum(y, moved), arm, design


@pytest.mark.parametrize("seed", range(60))
def test_no_sentence_contradicts_its_interval(seed):
    x, y, arm, design = weak_effect(seed)
    scores = {"a": x, "b": -x} if seed % 2 else {"a": x}
    report = quick_report(y, scores, arm, value=1, cost=0.01, **design)
    text = report.to_text(full=True)
    for name, evaluation in report.evaluations.items():
        ranks = f"The score '{name}' (picks|seems to pick) customers"
        said = sign_said(text, f"{ranks} better", f"{ranks} worse", f"whether the score '{name}'")
        assert said == sign_of(evaluation.over_random)
        earnings = report.earnings[name]
        verdict = report.to_text().splitlines()[-2]
        if len(scores) > 1:
            verdict = text.split(f"that the score '{name}' makes")[1].split("\n\n")[2]
        for rival, lead in {
            "no one": earnings.chosen,
            "everyone": earnings.over_everyone,
            "random": earnings.over_random,
        }.items():
            loses = (
                "less than[^.]*no one|loses money"
                if rival == "no one"
                else f"less than[^.]*{rival}"
            )
            beats = f"(beats|seems to beat)[^.]*{rival}"
            assert sign_said(verdict, beats, loses, f"not shown[^.]*{rival}") == sign_of(lead)

    leader = max(scores, key=lambda name: report.evaluations[name].auuc.value)
    earnings = report.earnings[leader]
    headline = report.sections[0].blocks[0].text
    quoted = earnings.everyone if headline.startswith("Contact everyone") else earnings.chosen
    assert sign_said(headline, "^Contact|seems to pay", "loses? money", "not shown") == sign_of(
        quoted
    )

    background = Background("y", "", mf.Findings(), [])
    text = effect_report({1: report.ate}, {1: {}}, background, observed=None, reached={}).to_text()
    assert sign_said(text, "raise", "lower", "can't tell") == sign_of(report.ate)

    text = rule_report(
        mf.policy.PolicyTree(0).fit([[0]], [[0, 1]]),
        background,
        of_rule=earnings,
        of_model=earnings,
        lead=earnings.over_everyone,
        terms=Terms(value=1, costs=[0.01]),
        lower_is_better=False,
        dialect=None,
        observed=None,
    ).to_text()
    said = sign_said(text, "earns? more", "earns? less", "can't tell")
    assert said == sign_of(earnings.over_everyone)


@pytest.mark.parametrize("seed", range(12))
def test_a_sentence_on_segments_agrees_with_their_difference(seed):
    x, y, arm, design = weak_effect(seed)
    X = pd.DataFrame({"side": np.where(x > 0, "high", "low")})
    report = mf.report(y, x, arm, X=X, **design)
    blocks = (block for section in report.sections for block in section.blocks)
    text = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
    codes = 1 * (x > 0)
    effects = from_means(labelled_rows(y, arm, None, **design).numbered(), codes)
    claim = "(does|seems to do) more where side is"
    said = sign_said(text, f"{claim} high", f"{claim} low", "not shown to do more")
    assert said == sign_of(effects.by_segment(codes, against=0)[1])


@pytest.fixture(scope="module")
def stores():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2_400, 2)), columns=["x", "before"])
    table["store"] = np.arange(2_400) // 40
    table["arm"] = random.integers(2, size=2_400)
    table["offer"] = random.choice(["none", "call", "mail"], 2_400)
    table["y"] = 1 * (table["before"] + 0.3 * table["arm"] + random.normal(size=2_400) > 0)
    return table


@pytest.mark.parametrize(
    "design",
    [
        {"lower_is_better": True},
        {"group": "store", "baseline": "before"},
        {"treatment": "offer", "control": "none", "ignore": ["arm", "store"]},
        {"observational": True},
    ],
)
def test_a_fit_quotes_the_average_effect_of_all_rows(stores, design):
    ignored = ["offer"] if "group" in design else ["offer", "store"]
    test = mf.Experiment(stores, **{"outcome": "y", "treatment": "arm", "ignore": ignored} | design)
    fitted = test.fit(max_steps=20, detail=False)

    def figures(report):
        effects = report.to_dict()["effects"]
        each = report.ate.values() if isinstance(report.ate, dict) else [report.ate]
        assert [ate.to_dict() for ate in each] == [effect["ate"] for effect in effects]
        return [end for ate in each for end in (ate.low, ate.high)]

    wanted = figures(test.effect())
    for report in (fitted.report, test.evaluate(fitted.model, detail=False)):
        assert figures(report) == pytest.approx(wanted)
        assert f"interval {1000 * wanted[0]:.0f} to {1000 * wanted[1]:.0f})" in report.to_text()
    if "group" in design:
        assert re.findall(r"rows \((\d+) groups\)", fitted.report.to_text()) == ["60", "18"]
        assert "groups like these" in fitted.report.to_text()
        for again in (copy.deepcopy(fitted), pickle.loads(pickle.dumps(fitted))):
            assert again.held_out.equals(fitted.held_out)


def test_lower_is_better_leaves_the_average_effect_as_recorded(stores):
    means = stores.groupby("arm")["y"].mean()
    report = mf.report(stores["y"], stores["x"], stores["arm"], lower_is_better=True)
    assert report.ate.value == pytest.approx(means[1] - means[0])


def test_scores_that_predict_the_arm_are_no_plain_test(stores):
    y, score = stores["y"], stores["x"]
    chance = np.where(score > 0, 0.8, 0.2)
    arm = np.random.default_rng(1).random(2_400) < chance
    for refusing in (mf.evaluate, mf.uplift_by_quantile):
        with pytest.raises(ValueError, match="propensity"):
            refusing(y, score, arm)
    with pytest.raises(ValueError, match="uplift_b"):
        mf.compare(y, stores["before"], score, arm)
    for warning in (mf.auuc, mf.qini, mf.uplift_at_k, mf.uplift_curve, mf.qini_curve):
        with pytest.warns(mf.DataWarning, match="propensity"):
            warning(y, score, arm)
    ate = mf.evaluate(y, score, arm, propensity=chance).ate
    assert ate.low < 0 < ate.high
