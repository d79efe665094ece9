import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures
from sklearn.svm import LinearSVC

import milift_fast as mf
from milift_fast.learners import DRLearner, RLearner, SLearner, TLearner, XLearner
from tests.estimator.tables import quick, untidy
from tests.reference.designs import confounded
from tests.reference.offers import offer_test

pytestmark = pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")

KINDS = SLearner, TLearner, XLearner, RLearner, DRLearner
X, Y, ARM = confounded(np.random.default_rng(0), 1_500, 1)
CURVED, LOGISTIC = make_pipeline(PolynomialFeatures(), Ridge()), LogisticRegression(tol=1e-10)


class EachArm(BaseEstimator):
    """EconML's DR-learner passes the arm as the last column."""

    def fit(self, x, y):
        self.each_ = [
            clone(CURVED).fit(x[x[:, -1] == arm, :-1], y[x[:, -1] == arm]) for arm in (0, 1)
        ]
        return self

    def predict(self, x):
        return np.choose(x[:, -1].astype(int), [own.predict(x[:, :-1]) for own in self.each_])


@pytest.mark.parametrize("kind", KINDS)
def test_equal_to_econml(kind):
    meta, dml, dr = (
        pytest.importorskip(f"econml.{name}") for name in ("metalearners", "dml", "dr")
    )
    ours = kind(CURVED, **({} if kind in KINDS[:2] else {"propensity_model": LOGISTIC})).fit(
        X, Y, ARM
    )
    fold = getattr(ours, "fold_", ARM)
    cv = [(np.flatnonzero(fold != own), np.flatnonzero(fold == own)) for own in range(5)]
    final = {"model_final": Ridge(), "cv": cv}
    theirs = {
        SLearner: lambda: meta.SLearner(overall_model=CURVED),
        TLearner: lambda: meta.TLearner(models=CURVED),
        XLearner: lambda: meta.XLearner(models=CURVED, propensity_model=LOGISTIC),
        RLearner: lambda: dml.NonParamDML(
            model_y=CURVED, model_t=LOGISTIC, discrete_treatment=True, **final
        ),
        DRLearner: lambda: dr.DRLearner(
            model_propensity=LOGISTIC, model_regression=EachArm(), **final
        ),
    }[kind]()
    if kind in KINDS[3:]:
        ours.set_params(effect_model=Ridge()).fit(X, Y, ARM)
    np.testing.assert_allclose(
        ours.predict(X), theirs.fit(Y, ARM, X=X).effect(X), rtol=0, atol=1e-8
    )


@pytest.mark.parametrize("kind", [RLearner, DRLearner])
def test_a_confounded_effect_is_recovered(kind):
    x, y, arm = confounded(np.random.default_rng(1), 6_000, 1)
    uplift = kind().fit(x, y, arm, propensity="estimate").predict(x)
    assert y[arm == 1].mean() - y[arm == 0].mean() > 1.5
    assert uplift.mean() == pytest.approx(1, abs=0.12)
    assert np.corrcoef(uplift, x[:, 3])[0, 1] > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_raw_tables_weights_groups_and_pickles(kind):
    table, y, treatment = untidy()
    design = {"sample_weight": np.arange(len(y)) % 3, "groups": np.arange(len(y)) // 4}
    model = clone(kind()).fit(table, y, treatment, propensity=0.5, **design)
    reordered = table[table.columns[::-1]]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(reordered), model.predict(table)
    )
    assert model.predict(table[:0]).shape == (0,)
    assert model.score(table, y, treatment) == mf.auuc(y, model.predict(table), treatment)


@pytest.mark.parametrize("kind", KINDS)
def test_several_arms(kind):
    test = offer_test(np.random.default_rng(0), 12_000, 3, 2, 5)
    model = kind(control="c").fit(test.X, test.y, np.array(["c", "a", "b"])[test.arm])
    assert model.arms_ == ["a", "b"]
    assert np.corrcoef(model.predict(test.X).T, test.effect.T).diagonal(2).min() > 0.7


@pytest.mark.parametrize("kind", KINDS)
def test_chances_that_no_feature_explains(kind):
    random = np.random.default_rng(0)
    chance = random.choice([0.2, 0.8], 8_000)
    arm, x = random.random(8_000) < chance, random.normal(size=(8_000, 2))
    uplift = (
        kind(Ridge())
        .fit(x, 2 * chance + random.normal(size=8_000), arm, propensity=chance)
        .predict(x)
    )
    assert abs(uplift.mean()) < 0.1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_reads_the_raw_table_and_importance_shuffles_it(frame):
    table = frame({"plan": np.where(X[:, 3] > 0, "plus", "basic"), "age": X[:, 2]})
    encoding = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    pipeline = make_pipeline(encoding, PolynomialFeatures(), Ridge())
    model = SLearner(pipeline).fit(table, Y, ARM)
    assert model.permutation_importance(table, Y, ARM).feature[0] == "plan"
    with pytest.raises(ValueError, match="drops the arms' flags"):
        model.set_params(model__columntransformer__remainder="drop").fit(table, Y, ARM)


def test_model_selection_and_reports():
    search = GridSearchCV(TLearner(Ridge()), {"model__alpha": [1e9, 1]}, cv=2)
    with sklearn.config_context(enable_metadata_routing=True):
        assert np.isfinite(search.fit(X, Y, treatment=ARM).cv_results_["mean_test_score"]).all()
    result = mf.cross_evaluate(XLearner(Ridge()), X, Y, ARM, propensity="estimate")
    assert mf.report(Y, result, ARM, X=X, propensity="estimate").verdict == "better"


@pytest.mark.parametrize("model", [TLearner(Ridge()), quick()])
def test_a_search_without_routing_fails_with_the_remedy(model):
    search = GridSearchCV(model, {"random_state": [0, 1]}, cv=2, error_score="raise")
    with pytest.raises(TypeError, match="enable_metadata_routing=True"):
        search.fit(X, Y, treatment=ARM)
    with pytest.raises(TypeError, match="treatment is missing"):
        clone(model).fit(X, Y, ARM).score(X, Y)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (
            RLearner(KNeighborsRegressor()),
            Y,
            "effect_model KNeighborsRegressor .* no sample_weight",
        ),
        (TLearner(LinearSVC()), Y > 0, "model LinearSVC has no predict_proba"),
        (DRLearner(outcome_model=LOGISTIC), Y, "outcome_model LogisticRegression is a classifier"),
        (XLearner(effect_model=LOGISTIC), Y > 0, "effect_model LogisticRegression is a classifier"),
        (
            RLearner(propensity_model=Ridge()),
            Y,
            r"propensity_model is Ridge\(\); pass a classifier",
        ),
        (SLearner(Ridge), Y, "as an object"),
    ],
)
def test_errors_name_the_model_and_its_role(model, y, message):
    with pytest.raises(TypeError, match=message):
        model.fit(X, y, ARM)


def test_a_pipeline_s_columns_are_matched_by_name():
    table = pd.DataFrame(X).add_prefix("x")
    model = TLearner(CURVED).fit(table, Y, ARM)
    np.testing.assert_array_equal(
        model.predict(table.iloc[:, ::-1].assign(id="a")), model.predict(table)
    )


def test_a_model_of_counts_does_not_learn_effects():
    counts = np.random.default_rng(0).poisson(3 - ARM)
    uplift = XLearner(PoissonRegressor()).fit(X, counts, ARM).predict(X)
    assert uplift.mean() == pytest.approx(-1, abs=0.25)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_control_in_which_nobody_responds():
    uplift = TLearner(LogisticRegressionCV(Cs=2)).fit(X, (Y > 1) * ARM, ARM).predict(X)
    assert uplift[ARM == 1].mean() == pytest.approx((Y > 1)[ARM == 1].mean(), abs=0.01)


@pytest.mark.parametrize("kind", KINDS[2:])
def test_poor_overlap_is_a_finding(kind):
    model = kind(Ridge(), propensity_model=LOGISTIC).fit(X, Y, X[:, 0] + X[:, 1] > 0)
    assert "overlap" in [finding.kind for finding in model.findings_]
