"""What a user's model must predict in each role, and the form of the table that it gets."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_matrix, csr_array
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingRegressor,
)
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import milift_fast as mf
from milift_fast.learners import DRLearner, RLearner, SLearner, Stack, TLearner, XLearner

pytestmark = pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2_000, 3))
ARM = RANDOM.integers(2, size=len(X))
BOUGHT = RANDOM.random(len(X)) < 0.1 + 0.1 * ARM
SPEND = RANDOM.lognormal(size=len(X)) * (1 + ARM)
Y = X[:, 1] + ARM * X[:, 0] + RANDOM.normal(size=len(X))
WEIGHT = RANDOM.integers(1, 4, len(X))
BALANCED = LogisticRegression(class_weight="balanced")
MEDIAN = HistGradientBoostingRegressor(loss="absolute_error", max_iter=10)
KINDS = SLearner, TLearner, XLearner, RLearner, DRLearner


@pytest.mark.parametrize("kind", KINDS)
def test_a_learner_refuses_what_predicts_no_means(kind):
    with pytest.raises(ValueError, match="class_weight"):
        kind(BALANCED).fit(X, BOUGHT, ARM)
    for model in (MEDIAN, HuberRegressor()):
        with pytest.raises(ValueError, match="median"):
            kind(model).fit(X, SPEND, ARM)


def test_so_does_every_other_role():
    with pytest.raises(ValueError, match=r"propensity_model.*class_weight"):
        mf.effects.cross_fit(X, Y, BOUGHT, propensity_model=BALANCED)
    with pytest.raises(ValueError, match=r"outcome_model.*class_weight"):
        Stack([TLearner(Ridge())], outcome_model=BALANCED).fit(X, BOUGHT, ARM)
    for kind in (mf.cost.DirectDecision, mf.cost.MetaCost):
        with pytest.raises(ValueError, match="class_weight"):
            kind(1, probability_model=BALANCED, amount_model=Ridge()).fit(X, BOUGHT, SPEND)
        with pytest.raises(ValueError, match="median"):
            kind(1, probability_model=LogisticRegression(), amount_model=MEDIAN).fit(X, ARM, SPEND)


@pytest.mark.parametrize("n_rows", [120, 2_000])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RandomForestClassifier(10, random_state=0), BOUGHT),
        (HistGradientBoostingClassifier(max_iter=40, learning_rate=0.5), BOUGHT),
        (KNeighborsClassifier(), BOUGHT),
        (RandomForestRegressor(10, random_state=0), SPEND),
        (HuberRegressor(), Y),
    ],
)
def test_sound_models_are_left_as_they_are(model, y, n_rows):
    x = X[:n_rows]
    outcomes = []
    for arm in (0, 1):
        model.fit(x[ARM[:n_rows] == arm], y[:n_rows][ARM[:n_rows] == arm])
        outcomes.append(model.predict_proba(x)[:, 1] if y is BOUGHT else model.predict(x))
    uplift = TLearner(model).fit(x, y[:n_rows], ARM[:n_rows]).predict(x)
    np.testing.assert_allclose(uplift, outcomes[1] - outcomes[0], atol=1e-3)


def test_the_remedy_for_class_weights_works():
    uplift = TLearner(CalibratedClassifierCV(BALANCED)).fit(X, BOUGHT, ARM).predict(X)
    assert uplift.mean() == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    ("module", "name", "settings"),
    [
        ("sklearn.ensemble", "HistGradientBoostingRegressor", {"monotonic_cst": [1, 0, 0]}),
        ("sklearn.tree", "DecisionTreeRegressor", {"criterion": "poisson", "max_depth": 6}),
        ("sklearn.linear_model", "Ridge", {"positive": True}),
        ("lightgbm", "LGBMRegressor", {"monotone_constraints": [1, 0, 0], "verbose": -1}),
        ("xgboost", "XGBRegressor", {"monotone_constraints": "(1,0,0)", "n_estimators": 20}),
        ("xgboost", "XGBRegressor", {"objective": "count:poisson", "n_estimators": 30}),
    ],
)
def test_an_outcome_s_settings_do_not_bind_the_effect(module, name, settings):
    model = getattr(pytest.importorskip(module), name)(**settings)
    y = 20 + (3 - ARM) * X[:, 0] + X[:, 2] / 2
    uplift = XLearner(model).fit(X, y, ARM).predict(X)
    assert np.polyfit(X[:, 0], uplift, 1)[0] == pytest.approx(-1, abs=0.3)


@pytest.mark.parametrize("kind", [SLearner, TLearner])
@pytest.mark.parametrize(
    ("module", "name", "settings"),
    [
        (
            "sklearn.ensemble",
            "HistGradientBoostingRegressor",
            {"categorical_features": ["region"], "max_iter": 30},
        ),
        ("lightgbm", "LGBMRegressor", {"n_estimators": 30, "verbose": -1}),
        ("xgboost", "XGBRegressor", {"n_estimators": 10, "enable_categorical": True}),
    ],
)
def test_models_that_read_categories_get_them(kind, module, name, settings):
    model = getattr(pytest.importorskip(module), name)(**settings)
    region = np.resize(["north", "south", "west"], len(X))
    table = pd.DataFrame({"spend [$]": X[:, 0], "region": pd.Categorical(region)})
    y = ARM * (region == "south") + X[:, 2] / 10
    piped = make_pipeline(model), table.rename(columns={"spend [$]": "spend"})
    for its_model, rows in ((model, table), piped):
        learner = pickle.loads(pickle.dumps(kind(its_model).fit(rows, y, ARM)))
        one_by_one = [learner.predict_one(record) for record in rows[:3].to_dict("records")]
        assert one_by_one == pytest.approx([0, 1, 0], abs=0.2)
        assert one_by_one == pytest.approx(learner.predict(rows.iloc[:3, ::-1]))


@pytest.mark.parametrize("sparse", [coo_matrix, csr_array])
def test_a_sparse_matrix_is_its_dense_one(sparse):
    dense = X * (X > 0)
    piped = make_pipeline(MaxAbsScaler(), Ridge())
    for result in (
        lambda x: SLearner(piped).fit(x, Y, ARM).predict(x),
        lambda x: mf.cross_evaluate(TLearner(Ridge()), x, Y, ARM, n_folds=2).uplift,
        lambda x: mf.effects.cross_fit(x, Y, ARM, outcome_model=piped).ate().value,
        lambda x: decider().fit(x, BOUGHT, SPEND).expected_revenue(x),
    ):
        np.testing.assert_allclose(result(sparse(dense)), result(dense))


@pytest.mark.parametrize(
    "wrapped",
    [
        TransformedTargetRegressor,
        make_pipeline,
        lambda model: VotingRegressor([("only", model)]),
        lambda model: GridSearchCV(TransformedTargetRegressor(model), {}, cv=2),
    ],
)
def test_a_wrapped_pipeline_that_drops_the_arm_is_refused(wrapped):
    pipeline = make_pipeline(make_column_transformer(("passthrough", [0, 1])), Ridge())
    with pytest.raises(ValueError, match="drops the arms' flags"):
        SLearner(wrapped(pipeline)).fit(X, Y, ARM)


def decider():
    return mf.cost.DirectDecision(
        1, probability_model=LogisticRegression(), amount_model=Ridge(), random_state=0
    )


def stack(seed=0):
    return Stack([TLearner(Ridge()), SLearner()], n_folds=2, random_state=seed)


def effect(y, weight):
    models = {"outcome_model": Ridge(), "propensity_model": LogisticRegression()}
    return mf.effects.cross_fit(X, y, ARM, sample_weight=weight, **models).ate().value


RESULTS = {
    "trees": lambda y, weight: TLearner().fit(X, y, ARM, sample_weight=weight).predict(X),
    "r": lambda y, weight: RLearner(Ridge()).fit(X, y, ARM, sample_weight=weight).predict(X),
    "stack": lambda y, weight: stack().fit(X, y, ARM, sample_weight=weight).predict(X),
    "cross_fit": effect,
    "cross_evaluate": lambda y, weight: (
        mf.cross_evaluate(TLearner(Ridge()), X, y, ARM, sample_weight=weight, n_folds=2).uplift
    ),
    "cost": lambda y, weight: decider().fit(X, BOUGHT, abs(y), weight).expected_revenue(X),
}


@pytest.mark.parametrize("name", RESULTS)
def test_the_scale_of_weights_and_the_outcome_s_unit_do_not_matter(name):
    result = RESULTS[name]
    expected = result(Y, WEIGHT)
    np.testing.assert_allclose(result(Y, WEIGHT / WEIGHT.sum()), expected, atol=0.02)
    np.testing.assert_allclose(result(Y * 1e-6, WEIGHT) * 1e6, expected, atol=0.02)


def test_nor_do_order_spelling_level_or_the_type_of_the_seed():
    table = pd.DataFrame(X).add_prefix("f").assign(plan=np.where(BOUGHT, "a", "b"))
    learner = XLearner(Ridge())
    expected = learner.fit(table, Y, ARM).predict(table)
    other = table.assign(plan=np.where(BOUGHT, "z", "y"))
    learner.set_params(control="none", random_state=np.int64(0))
    learner.fit(other.iloc[::-1, ::-1], Y[::-1] + 100, np.where(ARM, "mail", "none")[::-1])
    np.testing.assert_allclose(learner.predict(other), expected, atol=1e-4)
    plain, typed = (stack(seed).fit(X, Y, ARM).to_predictor() for seed in (3, np.int64(3)))
    np.testing.assert_array_equal(typed.predict(X), plain.predict(X))


def test_pandas_output_changes_nothing():
    def uplift():
        return Stack(n_folds=2).fit(X[:300], Y[:300], ARM[:300]).predict(X)

    with config_context(transform_output="pandas"):
        found = uplift()
    np.testing.assert_allclose(found, uplift())
