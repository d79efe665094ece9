import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import milift_fast as mf
from tests.estimator.tables import quick
from tests.reference import designs
from tests.reference.designs import LinearLearner, confounded

MATRIX, Y, ARM = designs.confounded(np.random.default_rng(0), 4_000, 0.5)
X = pd.DataFrame(MATRIX).add_prefix("x")


class Failing(DummyRegressor):
    def fit(self, *_):
        raise RuntimeError("no licence")


class Blank(DummyRegressor):
    def fit(self, *_):
        return self

    def predict(self, X):
        return np.full(len(X), np.nan)


def test_estimated_propensities_remove_the_bias_and_state_what_they_assume():
    ate = mf.effects.cross_fit(X, Y, ARM, propensity="estimate").ate()
    assert ate.low < 0.5 < ate.high < Y[ARM == 1].mean() - Y[ARM == 0].mean()
    assert all(
        words in repr(ate)
        for words in ("nobody randomised", "propensities run", "robustness value")
    )


def test_a_report_and_a_fit_without_randomisation():
    assert mf.report(Y, X["x0"], ARM, X=X).verdict == "withheld"
    useful, useless = (
        mf.report(Y, X[name], ARM, X=X, propensity="estimate") for name in ("x3", "x0")
    )
    assert (useful.verdict, useless.verdict) == ("better", "unclear")
    assert useful.to_dict()["observational"]["sensitivity"]["robustness_value"] > 0.05
    model = mf.UpliftEstimator(random_state=0).fit(X, Y, ARM, propensity="estimate")
    assert model.predict(X).mean() == pytest.approx(0.5, abs=0.15)
    assert [finding.kind for finding in model.findings_] == ["observational"]


def test_no_overlap_names_the_column():
    for call in (mf.effects.cross_fit, quick().fit):
        with pytest.raises(ValueError, match=r"do not overlap.*'x2'"):
            call(X, Y, X["x2"] > 0.2, propensity="estimate")


def test_any_scikit_learn_models_and_pipelines_on_raw_tables():
    raw = X.assign(x1=np.where(X["x1"] > 0, "high", "low"))
    encoder = make_column_transformer((OneHotEncoder(), ["x1"]), remainder="passthrough")
    models = {"outcome_model": make_pipeline(encoder, LinearRegression())}
    ate = mf.effects.cross_fit(raw, Y, ARM, propensity_model=LogisticRegression(), **models).ate()
    assert ate.low < 0.5 < ate.high


@pytest.mark.parametrize(
    ("model", "message"), [(Failing(), "Failing failed on fold 1.*no licence"), (Blank(), "NaN")]
)
def test_a_model_that_fails_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        mf.effects.cross_fit(X, Y, ARM, outcome_model=model, propensity="estimate")
    with pytest.raises(ValueError, match=message):
        mf.cross_evaluate(model, X, Y, ARM)


def test_a_fold_that_lacks_an_arm():
    groups = np.where(ARM == 1, np.arange(4_000) % 3, np.arange(4_000) % 20 + 3)
    with pytest.raises(ValueError, match="lacks the treated arm, which has too few groups"):
        mf.cross_evaluate(designs.LinearLearner(), MATRIX, Y, ARM, groups=groups)


def test_cross_evaluation_scores_no_row_with_its_own_outcome():
    store, good, poor, arm, control, effect = designs.stores(np.random.default_rng(0), 60, 0, 1)
    x, y = np.c_[good, poor], control + arm * effect
    result = mf.cross_evaluate(designs.LinearLearner(), x, y, arm, groups=store)
    assert len(set(zip(store, result.fold, strict=True))) == 60
    own = result.fold == 2
    model = designs.LinearLearner().fit(x[~own], y[~own], arm[~own])
    np.testing.assert_allclose(result.uplift[own], model.predict(x[own]))
    report = mf.report(y, result, arm, groups=store)
    assert report.evaluations["model"].over_random == result.over_random
    assert report.verdict == "better"


def test_cross_evaluation_finds_no_effect_where_there_is_none():
    assert designs.cross_evaluated(200, 0)["over random"][0] < 0.05


def test_the_plots():
    effects = mf.effects.cross_fit(X, Y, ARM, propensity="estimate")
    curve, table = effects.toc(X["x3"]), effects.by_segment(X["x3"])
    with pytest.warns(mf.DataWarning, match="nobody randomised"):
        toc, segments = mf.plot.toc(curve), mf.plot.segments(table)
    np.testing.assert_array_equal(toc.lines[0].get_ydata(), curve.value)
    assert [label.get_text() for label in segments.get_yticklabels()] == list(table.label)
    assert len(mf.plot.overlap(effects.overlap()).patches) == 2
    assert mf.plot.balance(effects.overlap()).get_yticklabels()[0].get_text() == "x0"


def test_later_arguments_must_match_the_first():
    x, y, arm = confounded(np.random.default_rng(0), 400, 1)
    effects = mf.effects.from_predictions(pd.Series(y), arm, 0 * y, 0 * y)
    with pytest.raises(ValueError, match="index of priority differs"):
        effects.rate(pd.Series(x[:, 0])[::-1])
    result = mf.cross_evaluate(LinearLearner(), x, y, arm, groups=np.arange(400) // 4)
    with pytest.raises(ValueError, match="was given groups"):
        mf.report(y, result, arm)


def test_a_late_baseline_and_one_huge_value_are_found():
    y, score, before = np.random.default_rng(0).random((3, 2_000))
    arm = np.arange(2_000) % 2
    with pytest.warns(mf.DataWarning, match="baseline differs between the arms"):
        mf.evaluate(y + arm, score, arm, baseline=y + arm + before)
    report = mf.report(y, score, arm, value=np.r_[1e6, np.ones(1_999)], cost=0.1)
    assert "dominant_rows" in [finding.kind for finding in report.findings]
