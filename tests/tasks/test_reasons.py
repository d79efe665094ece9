"""Shapley values, intervals for those who score alike, and audits."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

import milift_fast as mf
from milift_fast._models import model_of
from milift_fast._models.explaining import background_for

MONEY = {"value": 10, "cost": 1}


def campaign(n_rows=8_000, seed=0):
    """`level` moves only the baseline, and `fixed` is the same for all."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=["age", "level", "noise"])
    X = X.assign(area=random.choice(["=north", "south"], n_rows), fixed=1.0)
    effect = 0.25 * (X["age"] > 0) + 0.15 * (X["area"] == "south") * (X["age"] > -1)
    t = random.integers(2, size=n_rows)
    y = 1 * (random.random(n_rows) < 0.1 + 0.3 * (X["level"] > 0) + effect * t)
    return X, y, t, effect.to_numpy()


X, Y, T, EFFECT = campaign()
TABLE = X.assign(y=Y, t=T, sex=np.where(X["age"] + X["noise"] > 0, "f", "m"))
ESTIMATORS = {
    "blend": mf.UpliftEstimator(random_state=0),
    "torch": mf.UpliftEstimator("tarnet", 0, max_steps=40, random_state=0),
    "x": mf.learners.XLearner(random_state=0),
    "yours": mf.learners.TLearner(Ridge()),
}


@pytest.fixture(scope="module")
def fitted():
    return mf.Experiment(TABLE, outcome="y", treatment="t", ignore="sex").fit(**MONEY, audit="sex")


def by_brute_force(model, rows):
    background = background_for(model_of(model)).to_frame()
    names, values = list(rows), np.zeros(rows.shape)
    pairs = rows.merge(background, how="cross", suffixes=("", "_"))
    for is_own in itertools.product([0, 1], repeat=len(names)):
        mixed = {
            name: pairs[name + "_" * (1 - own)] for name, own in zip(names, is_own, strict=True)
        }
        worth = model.predict(pd.DataFrame(mixed)).reshape(len(rows), -1).mean(1)
        for place, own in enumerate(is_own):
            share = 1 / len(names) / math.comb(len(names) - 1, sum(is_own) - own)
            values[:, place] += (2 * own - 1) * share * worth
    return values


@pytest.mark.parametrize("name", ESTIMATORS)
def test_contributions_are_shapley_values(name):
    model = ESTIMATORS[name].fit(X, Y, T)
    rows = X[:40]
    why, exact = model.explain(rows), by_brute_force(model, rows)
    np.testing.assert_allclose(why.base + why.values.sum(axis=1), model.predict(rows), atol=1e-12)
    assert np.abs(why.values - exact).max() < 0.02 * np.abs(exact).max()
    closer = model.explain(rows, n_pairs=30).values
    assert np.abs(closer - exact).max() < 0.005 * np.abs(exact).max()
    assert not why.to_frame()["fixed"].any()


def test_what_moves_only_the_baseline_ranks_below_what_moves_the_effect(fitted):
    why = fitted.model.explain(X[:2_000])
    assert set(why.to_frame().abs().mean().nlargest(2).index) == {"age", "area"}
    assert why.base == pytest.approx(fitted.model.predict(X).mean(), abs=0.02)
    page = fitted.report.to_html()
    assert "higher where age is high than where it is low" in page
    assert "are not causes" in page


def test_several_arms_old_files_plots_and_shap():
    arms = np.where(T, np.where(X["noise"].rank() % 2, "a", "b"), "none")
    model = mf.UpliftEstimator(control="none", random_state=0).fit(X, Y, arms)
    why = model.explain(X[:50])
    np.testing.assert_allclose(why.base + why.values.sum(axis=1), model.predict(X[:50]))
    ax = mf.plot.contributions(why, 3, arm="b", ax=Figure().add_subplot())
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(why.values[3, :, 1].sum())
    assert len(mf.plot.contributions(why, arm="a", ax=Figure().add_subplot()).collections) == 4 + 1
    ax = mf.plot.dependence(why.arm("a"), "area", ax=Figure().add_subplot())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["=north", "south"]
    pytest.importorskip("shap")
    np.testing.assert_array_equal(why.to_shap()[:, "age", "a"].values, why.values[:, 0, 0])


def test_reasons_come_with_the_list(fitted, milift, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contacts = mf.decide(fitted.model, X[:500], **MONEY, reasons=2)
    why = fitted.model.explain(contacts[:1]).to_frame().iloc[0]
    main = why.abs().idxmax()
    assert contacts["reason_1"].iloc[0].startswith(f"{main} = ")
    assert contacts["reason_1"].iloc[0].endswith(f": {100 * why[main]:+.0f} points")
    fitted.model.save("m")
    X[:500].to_csv("new.csv", index=False)
    milift("decide m new.csv --value 10 --cost 1 --max-contacts 9 --reasons 2 --out list.csv")
    assert set(pd.read_csv("list.csv")["reason_2"]) <= set(contacts["reason_2"])
    assert "not for one person's" in milift("predict m new.csv --interval --out a.csv").stderr
    written = pd.read_csv(Path("a.csv"))[["uplift_low", "uplift_high"]].to_numpy().T
    np.testing.assert_allclose(written, fitted.model.predict_interval(X[:500]))


def test_intervals_hold_the_mean_effect_of_those_who_score_alike(fitted):
    new, _, _, effect = campaign(20_000, 1)
    low, high = fitted.model.predict_interval(new)
    slices = pd.qcut(fitted.model.predict(new), 50, duplicates="drop")
    target = pd.Series(effect).groupby(slices, observed=True).transform("mean")
    assert ((low <= target) & (target <= high)).mean() > 0.8
    assert np.median(high - low) < 0.15
    with pytest.raises(ValueError, match=r"fit it with Experiment\.fit"):
        mf.learners.TLearner().fit(X, Y, T).predict_interval(X)


def test_hillstrom_s_top_fifth_is_told_from_its_bottom(data_file):
    table = pd.read_csv(data_file("hillstrom.csv.gz")).drop(columns=["conversion", "spend"])
    arms = {"treatment": "segment", "control": "No E-Mail", "treated": "Womens E-Mail"}
    model = mf.Experiment(table, outcome="visit", **arms).fit(detail=False).model
    order = model.predict(table).argsort()
    low, high = model.predict_interval(table)
    assert low[order[-len(order) // 5 :]].mean() > high[order[: len(order) // 5]].mean()


def test_an_audit_by_a_column_that_is_no_feature(fitted):
    assert "sex" not in fitted.model.feature_names
    for label, rows in fitted.held_out.groupby("sex"):
        group, is_listed = fitted.report.audit["sex"][label], rows["uplift"] > 0.1
        assert group.offered.value == pytest.approx(is_listed.mean())
        assert group.gain.value == pytest.approx(
            (EFFECT[rows.index] * is_listed).mean(), abs=3 * group.gain.se
        )
    assert "offered, %" in str(fitted)
