"""Arms that were not drawn with one chance for all. Nothing here has any effect."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import milift_fast as mf
from milift_fast._tasks import checking


def waves(n_rows, gap, rates=(0.1, 0.4)):
    random = np.random.default_rng(0)
    is_late = random.random(n_rows) < 0.5
    columns = {
        "season": np.where(is_late, "autumn", "spring"),
        "age": random.integers(18, 70, n_rows),
        "arm": (random.random(n_rows) < 0.5 + gap * (is_late - 0.5)).astype(int),
        "y": (random.random(n_rows) < np.where(is_late, rates[1], rates[0])).astype(int),
    }
    return pd.DataFrame(columns)


def serious(report):
    return [(finding.kind, finding.column) for finding in report.findings if finding.is_serious]


def effect_of(table, **options):
    return mf.Experiment(table, outcome="y", treatment="arm", **options).effect()


@pytest.mark.parametrize("gap", [0.04, 0.16])
def test_a_gap_that_moves_the_result_withholds_the_verdict(gap):
    assert serious(effect_of(waves(20_000, gap))) == [("uneven_shares", "season")]


def test_a_gap_that_moves_nothing_does_not():
    assert not serious(effect_of(waves(20_000, 0.06, rates=(0.2, 0.2))))


def test_a_gap_too_small_for_the_sample_is_found_in_all_rows(monkeypatch):
    monkeypatch.setattr(checking, "CHECKED_MONEY_ROWS", 2_000)
    assert serious(effect_of(waves(200_000, 0.015))) == [("uneven_shares", "season")]


def test_given_chances_are_checked_too():
    table = waves(20_000, 0.3)
    right = np.where(table["season"] == "autumn", 0.65, 0.35)
    assert not serious(effect_of(table.assign(chance=right), propensity="chance"))
    assert serious(effect_of(table.assign(chance=right / 2 + 0.25), propensity="chance"))


@pytest.mark.parametrize("learner", [mf.UpliftEstimator(random_state=0), mf.learners.DRLearner()])
def test_a_fit_estimates_the_propensity_that_it_was_not_given(learner):
    table = waves(4_000, 0.5)
    with pytest.warns(mf.DataWarning, match="propensity is estimated.*assumes"):
        learner.fit(table[["season", "age"]], table["y"], table["arm"])
    assert abs(learner.predict(table).mean()) < 0.04  # the plain difference is 0.15
    assert not any(finding.is_serious for finding in learner.findings_)


def test_so_do_cross_fit_and_an_experiment():
    table = waves(4_000, 0.5)
    with pytest.warns(mf.DataWarning, match="propensity is estimated"):
        effects = mf.effects.cross_fit(
            table[["season", "age"]], table["y"], table["arm"], outcome_model=Ridge()
        )
    with pytest.warns(mf.DataWarning, match="propensity is estimated"):
        report = mf.Experiment(table, outcome="y", treatment="arm").fit(detail=False).report
    assert effects.ate().low < 0 < effects.ate().high
    assert report.ate.low < 0 < report.ate.high
    assert report.to_dict()["observational"]


def test_rows_from_disk_cannot_be_adjusted_and_are_refused():
    table = waves(4_000, 0.5)
    with pytest.raises(ValueError, match="need their propensities given"):
        mf.UpliftEstimator().fit_batches(lambda: [(table[["season"]], table["y"], table["arm"])])


def sent_list():
    """Each customer got the offer that a model chose, except for a random holdout."""
    random = np.random.default_rng(0)
    x = random.normal(size=6_000)
    arm = np.where(random.random(6_000) < 0.15, "none", np.where(x > 0, "A", "B"))
    y = (random.random(6_000) < np.where(x > 0, 0.3, 0.1)).astype(int)
    return pd.DataFrame({"x": x, "arm": arm, "y": y, "uplift_A": x, "uplift_B": -x})


def test_a_sent_list_is_no_plain_test():
    table = sent_list()
    test = mf.Experiment(table.drop(columns="x"), outcome="y", treatment="arm", control="none")
    assert test.evaluate(score="uplift", value=10, cost=0.1).verdict == "withheld"
    assert serious(effect_of(table[["x", "arm", "y"]], control="none"))
    scores = table[["uplift_A", "uplift_B"]]
    assert mf.report(table["y"], scores, table["arm"], control="none").verdict == "withheld"
    action = np.where(table["x"] > 0, 1, 2)
    with pytest.raises(ValueError, match="contact predicts who was treated"):
        mf.policy.profit(action, table["y"], table["arm"], control="none", value=10, cost=0.1)


def test_the_remedy_for_a_sent_list_gives_its_profit():
    rows = sent_list().query("x > 0")
    profit = mf.policy.profit(np.ones(len(rows)), rows["y"], rows["arm"] == "A", value=10, cost=0.1)
    assert profit.low < -0.1 < profit.high


def test_stores_that_were_assigned_whole_raise_no_alarm():
    random = np.random.default_rng(0)
    store = np.arange(20_000) // 500
    contact, arm = random.integers(2, size=(2, 40))[:, store]
    y = random.integers(2, size=20_000)
    profit = mf.policy.profit(contact, y, arm, value=1, cost=0, groups=store)
    assert profit.low < 0 < profit.high
