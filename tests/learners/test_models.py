"""Learners as models of parts: their files, their records, and the core's trees."""

import dataclasses
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

import milift_fast as mf
from milift_fast._data import Encoder, Table, table_and_rows
from milift_fast._models import Formula, Inputs, Trees, evaluated, model_of, predictor_of
from milift_fast._models import model as model_module
from milift_fast.learners import (
    DRLearner,
    RLearner,
    SLearner,
    Stack,
    TLearner,
    XLearner,
    fit_model,
    named_learner,
)
from tests.estimator.tables import quick
from tests.reference.designs import LinearLearner

pytestmark = pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")

KINDS = SLearner, TLearner, XLearner, RLearner, DRLearner


def campaign(n_rows=1_200):
    """Older customers get an offer more often, and those on the plus plan respond to it."""
    random = np.random.default_rng(0)
    age, spend = random.normal(size=(2, n_rows))
    plan = random.choice(["basic", "plus"], n_rows)
    is_treated = random.random(n_rows) < np.where(age > 0, 0.8, 0.5)
    arm = np.where(is_treated, random.choice(["coupon", "gift"], n_rows), "none")
    y = random.random(n_rows) < 0.1 + 0.2 * (age > 0) + 0.5 * is_treated * (plan == "plus")
    spend = np.where(spend > 1, np.nan, np.exp(spend))
    return pd.DataFrame({"age": age, "plan": plan, "spend": spend}), y, arm


X, Y, ARM = campaign()
TREATED = ARM != "none"
RECORDS = X.astype(object).where(X.notna(), None).to_dict("records")
ENCODER = Encoder.learn(Table(X))
ENCODED = ENCODER.encode(Table(X))
PIPELINE = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(), ["plan"]), ("drop", ["spend"]), remainder="passthrough"
    ),
    PolynomialFeatures(),
    Ridge(),
)


@pytest.fixture(scope="module")
def stack():
    return Stack(control="none", n_folds=2).fit(X, Y, ARM)


@pytest.mark.parametrize("n_leaves", [2, 31])
def test_served_trees_equal_scikit_learn_s(n_leaves):
    options = {"max_leaf_nodes": n_leaves, "max_iter": 20, "min_samples_leaf": 2}
    regressor = HistGradientBoostingRegressor(**options).fit(ENCODED, Y)
    classifier = HistGradientBoostingClassifier(**options).fit(ENCODED, Y)
    trees = Trees.of_scikit_learn(regressor, ENCODER)
    on_thresholds = np.tile(trees.value[:, None], ENCODER.width)
    for x in (ENCODED, on_thresholds):
        np.testing.assert_array_equal(trees.kernel.predict(x), regressor.predict(x))
    chances = Trees.of_scikit_learn(classifier, ENCODER).kernel.predict(ENCODED)
    np.testing.assert_allclose(chances, classifier.predict_proba(ENCODED)[:, 1], rtol=1e-14)


@pytest.mark.parametrize("flag", [0, 1])
def test_trees_with_a_held_flag_equal_scikit_learn_s(flag):
    fitted = HistGradientBoostingRegressor(max_iter=20).fit(np.c_[ENCODED, TREATED], Y)
    trees = Trees.of_scikit_learn(fitted, ENCODER, last_values=[flag])
    expected = fitted.predict(np.c_[ENCODED, np.full(len(Y), flag)])
    np.testing.assert_array_equal(trees.kernel.predict(ENCODED), expected)


def test_formulas_multiply_out():
    fitted = HistGradientBoostingRegressor(max_iter=5).fit(ENCODED, Y)
    part = Formula.of(Trees.of_scikit_learn(fitted, ENCODER))
    formula = (Formula(2.0) - part) * (part.scaled(3) + Formula(5.0))
    value = fitted.predict(ENCODED)
    found = evaluated([formula], Inputs(Table(X), ENCODER))[:, 0]
    np.testing.assert_allclose(found, (2 - value) * (3 * value + 5))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_observed", [False, True])
def test_every_default_learner_saves_and_serves(tmp_path, kind, is_observed):
    if is_observed:
        design = {"propensity": "estimate", "sample_weight": np.arange(len(Y)) % 3}
        learner = kind(control="none").fit(X, Y, ARM, **design)
    else:
        learner = kind().fit(X, 10.0 * Y, TREATED)
    learner.save(tmp_path / "model")
    predictor = mf.load(tmp_path / "model")
    uplift = learner.predict(X)
    assert np.ptp(uplift) > 0.1
    np.testing.assert_array_equal(predictor.predict(X), uplift)
    for model in (learner, predictor):
        assert [model.predict_one(record) for record in RECORDS[:30]] == uplift[:30].tolist()
        assert [finding.column for finding in model.drift(X.assign(age=X["age"] + 3))] == ["age"]
    assert list(predictor.arms) == learner.arms_
    assert model_of(predictor).findings == learner.findings_
    with pytest.raises(ValueError, match=f"holds a {kind.__name__}.* open it with mf.load"):
        mf.UpliftEstimator.load(tmp_path / "model")


def test_only_models_of_outcomes_give_outcomes():
    predictor = TLearner().fit(X, Y, TREATED).to_predictor()
    treated, control = predictor.predict_outcomes(X)
    np.testing.assert_array_equal(treated - control, predictor.predict(X))
    assert control[~TREATED].mean() == pytest.approx(Y[~TREATED].mean(), abs=0.03)
    with pytest.raises(TypeError, match="XLearner has no outcome for each arm"):
        XLearner().fit(X, Y, TREATED).to_predictor().predict_outcomes(X)


def test_too_few_rows_for_trees_give_a_constant():
    predictor = TLearner().fit(X[:30], Y[:30], TREATED[:30]).to_predictor()
    difference = Y[:30][TREATED[:30]].mean() - Y[:30][~TREATED[:30]].mean()
    assert predictor.predict_one(RECORDS[0]) == predictor.predict(X)[0] == pytest.approx(difference)
    with pytest.raises(ValueError, match="lacks 'age'"):
        predictor.predict_one({"plan": "plus", "spend": 1})


def test_a_saved_stack_needs_only_numpy_safetensors_and_the_core(stack, tmp_path):
    stack.save(tmp_path / "model")
    code = """
import pickle, sys

installed = {"milift_fast", "numpy", "safetensors", *sys.stdlib_module_names}

class Slim:
    @staticmethod
    def find_spec(name, *_):
        if name.partition(".")[0] not in installed:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Slim)
import milift_fast as mf
model, records = mf.load(sys.argv[1]), pickle.load(sys.stdin.buffer)
assert not model.drift(records)
one_by_one = [model.predict_one(record) for record in records]
pickle.dump([model.predict(records), one_by_one], sys.stdout.buffer)
"""
    command = [sys.executable, "-c", code, tmp_path / "model"]
    in_a_table, one_by_one = pickle.loads(
        subprocess.check_output(command, input=pickle.dumps(RECORDS))
    )
    assert np.ptp(stack.predict(X)) > 0.1
    np.testing.assert_allclose(in_a_table, stack.predict(X), rtol=0, atol=1e-6)
    np.testing.assert_array_equal(one_by_one, in_a_table)


def test_a_stack_s_records_stay_in_the_core_and_its_tables_go_in_batches(stack, monkeypatch):
    whole = stack.predict(X)
    monkeypatch.setattr(model_module, "_PREDICTION_CELLS", 5_000)
    np.testing.assert_array_equal(stack.predict(X), whole)
    monkeypatch.delattr(Encoder, "encode")
    assert stack.predict_one(RECORDS[0]) == whole[0].tolist()


def test_a_stack_s_importance_shuffles_every_part_s_inputs(stack):
    importance = stack.permutation_importance(X, Y, ARM, n_repeats=1)
    random = np.random.default_rng(0)
    for name in X:
        shuffled = X.assign(**{name: X[name].to_numpy()[random.permutation(len(X))]})
        lost = stack.score(X, Y, ARM) - stack.score(shuffled, Y, ARM)
        assert importance.value[importance.feature.index(name)] == pytest.approx(lost, abs=1e-12)


def test_a_stack_of_our_own_learners_saves(tmp_path):
    members = [TLearner(random_state=None), quick(architecture="tarnet")]
    stack = Stack(members, n_folds=2, random_state=np.random.RandomState(0)).fit(X, Y, TREATED)
    stack.save(tmp_path / "model")
    np.testing.assert_array_equal(mf.load(tmp_path / "model").predict(X), stack.predict(X))
    assert model_of(stack).needs_torch
    assert members[0].random_state is None


@pytest.mark.parametrize(
    "learner",
    [
        SLearner(PIPELINE),
        XLearner(HistGradientBoostingRegressor(max_iter=5)),
        Stack([TLearner(PIPELINE)]),
    ],
)
def test_a_user_s_model_pickles_and_does_not_save(tmp_path, learner):
    learner = clone(learner).fit(X, Y, TREATED)
    stored = pickle.dumps((learner, learner.to_predictor()))
    words = {str(argument) for _, argument, _ in pickletools.genops(stored)}
    assert not [word for word in words if word.startswith("milift_fast") and "._" in word]
    for copy in pickle.loads(stored):
        np.testing.assert_array_equal(copy.predict(X), learner.predict(X))
        assert copy.predict_one(RECORDS[0]) == pytest.approx(learner.predict(X)[0])
        assert copy.predict(X[:0]).shape == (0,)
        with pytest.raises(TypeError, match="save it with pickle"):
            copy.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    np.testing.assert_allclose(model_of(learner).uplift(Table(X)), learner.predict(X))
    assert learner.permutation_importance(X, Y, TREATED, n_repeats=1).feature[0] == "plan"


@pytest.mark.parametrize("name", ["network", "s", "t", "x", "r", "dr", "stack"])
def test_fit_model_equals_fit_and_leaves_the_learner_alone(name):
    learner = named_learner(name, seed=3)
    if name == "stack":
        learner.set_params(n_folds=2)
    propensity = np.where(X["age"] > 0, 0.4, 0.25)[:, None].repeat(2, 1)
    before = pickle.dumps(learner)
    model = fit_model(learner, table_and_rows(X, Y, ARM, propensity=propensity, control="none"))
    assert pickle.dumps(learner) == before
    assert (model.arms, model.is_binary, model.needs_torch) == (("coupon", "gift"), True, False)
    learner.set_params(control="none").fit(X, Y, ARM, propensity=propensity)
    provenance = {"options": {"lower_is_better": True}}
    predictor = predictor_of(dataclasses.replace(model, provenance=provenance))
    np.testing.assert_array_equal(predictor.predict(X), learner.predict(X))
    assert predictor.lower_is_better


def test_a_pipeline_that_was_fitted_on_a_table_reads_every_frame_as_that_table():
    coded = X.assign(plan=pd.Categorical(np.where(X["plan"] == "plus", 7, 3)))
    predictor = predictor_of(fit_model(TLearner(PIPELINE), table_and_rows(coded, Y, TREATED)))
    expected = TLearner(PIPELINE).fit(X, Y, TREATED).predict(X)
    for frame in (coded, coded.astype({"plan": int}).iloc[:, ::-1]):
        np.testing.assert_allclose(predictor.predict(frame), expected, atol=1e-9)


def test_fit_model_takes_another_library_s_uplift_model():
    x = X[["age"]].to_numpy()
    model = fit_model(LinearLearner(), table_and_rows(x, Y, TREATED))
    expected = LinearLearner().fit(x, Y, TREATED.astype(int)).predict(x)
    np.testing.assert_allclose(model.uplift(Table(x)), expected)


def test_mistakes_name_the_remedy():
    experiment = table_and_rows(X, Y, TREATED)
    with pytest.raises(ValueError, match="Stack needs all rows in memory"):
        fit_model(Stack(), lambda: [experiment])
    with pytest.raises(ValueError, match="XLearner writes no checkpoint"):
        fit_model(XLearner(), experiment, checkpoint="unused")
    with pytest.raises(ValueError, match="XLearner fits in one process"):
        fit_model(XLearner(), experiment, distributed=True)
    with pytest.raises(TypeError, match="Wrap a regressor"):
        fit_model(Ridge(), experiment)
    with pytest.raises(ValueError, match="learner is 'forest'; use one of 'auto'"):
        named_learner("forest", seed=0)
    with pytest.raises(TypeError, match=r"model is a Ridge; pass what mf\.load returns"):
        model_of(Ridge())
    with pytest.raises(TypeError, match="Stack is not fitted"):
        model_of(Stack())
