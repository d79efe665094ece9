"""Other libraries' uplift models, through each door that takes one."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression, Ridge

import milift_fast as mf
from milift_fast.learners import Stack

pytestmark = pytest.mark.filterwarnings("ignore")

RANDOM = np.random.default_rng(0)
X = np.c_[RANDOM.integers(2, size=1_500), RANDOM.normal(size=1_500)]
ARM = RANDOM.integers(2, size=len(X))
Y = (RANDOM.random(len(X)) < 0.1 + 0.5 * ARM * X[:, 0]).astype(int)
LABELS = np.where(ARM, "mail", "none")  # the control sorts last
RIDGE = Ridge()
LOGISTIC = LogisticRegression()
NAMED = {"control_name": "none"}
TREE = NAMED | {"max_depth": 2, "random_state": 0}
BOTH = {"outcome_learner": LOGISTIC, "effect_learner": RIDGE} | NAMED
DML = {"model_y": RIDGE, "model_t": LOGISTIC, "discrete_treatment": True}
MODELS = {
    "causalml.inference.meta": {
        "BaseTRegressor": {"learner": RIDGE} | NAMED,
        "BaseTClassifier": {"learner": LOGISTIC} | NAMED,
        "BaseSRegressor": {"learner": RIDGE} | NAMED,
        "BaseSClassifier": {"learner": LOGISTIC} | NAMED,
        "BaseXRegressor": {"learner": RIDGE} | NAMED,
        "BaseXClassifier": BOTH,
        "BaseRRegressor": {"learner": RIDGE} | NAMED,
        "BaseRClassifier": BOTH,
        "BaseDRRegressor": {"learner": RIDGE} | NAMED,
        "BaseDRClassifier": {"learner": LOGISTIC, "treatment_effect_learner": RIDGE} | NAMED,
    },
    "causalml.inference.tree": {
        "UpliftTreeClassifier": TREE,
        "UpliftRandomForestClassifier": TREE | {"n_estimators": 4, "n_jobs": 1},
        "CausalTreeRegressor": TREE,
        "CausalRandomForestRegressor": TREE | {"n_estimators": 4, "n_jobs": 1},
    },
    "econml.metalearners": {
        "TLearner": {"models": RIDGE, "categories": ["none", "mail"]},
        "SLearner": {"overall_model": RIDGE},
        "XLearner": {"models": RIDGE},
    },
    "econml.dml": {"LinearDML": DML, "CausalForestDML": DML | {"n_estimators": 8, "n_jobs": 1}},
    "econml.dr": {"LinearDRLearner": {"model_regression": RIDGE, "model_propensity": LOGISTIC}},
    "sklift.models": {
        "SoloModel": {"estimator": LOGISTIC},
        "ClassTransformation": {"estimator": LOGISTIC},
        "TwoModels": {"estimator_trmnt": LOGISTIC, "estimator_ctrl": LogisticRegression()},
    },
}


def made(module, name, **changes):
    return getattr(pytest.importorskip(module), name)(**MODELS[module][name] | changes)


def lift(uplift):
    return uplift[X[:, 0] == 1].mean() - uplift[X[:, 0] == 0].mean()


@pytest.mark.parametrize(
    ("module", "name"), [(key, name) for key in MODELS for name in MODELS[key]]
)
def test_a_library_s_model_finds_the_effect(module, name):
    names_its_control = {"control_name", "categories"} & set(MODELS[module][name])
    treatment = LABELS if names_its_control else ARM
    model = made(module, name)
    with parallel_config(backend="threading"):  # causalml would start processes
        result = mf.cross_evaluate(model, X, Y, treatment, n_folds=2, propensity=0.5)
    uplift = result.uplift
    assert uplift.mean() == pytest.approx(0.25, abs=0.06)
    if name.startswith("Causal") and module.startswith("causalml"):
        held_out = result.fold == 0
        model = made(module, name, control_name=0)  # its honest split follows the labels
        model.fit(X[~held_out], treatment=ARM[~held_out], y=Y[~held_out])
        np.testing.assert_allclose(uplift[held_out], model.predict(X[held_out]).ravel())
    elif not name.startswith(("BaseS", "SLearner", "Solo")):  # which have no interaction
        assert lift(uplift) == pytest.approx(0.5, abs=0.13)


@pytest.mark.parametrize("name", ["BaseTRegressor", "UpliftTreeClassifier"])
def test_a_stack_and_an_experiment_take_the_same_models(name):
    model = made("causalml.inference." + ("meta" if "Base" in name else "tree"), name)
    stack = Stack([model], "none", outcome_model=RIDGE, n_folds=2).fit(X, Y, LABELS)
    table = pd.DataFrame({"member": X[:, 0], "age": X[:, 1], "y": Y, "arm": LABELS})
    test = mf.Experiment(table, outcome="y", treatment="arm", control="none")
    for uplift in (stack.predict(X), test.fit(learner=model).model.predict(table)):
        assert lift(uplift) == pytest.approx(0.5, abs=0.13)
    assert model.control_name == "none"
    with pytest.raises(ValueError, match="control_name makes 'none' the control"):
        Stack([model], "mail").fit(X, Y, LABELS)


def test_what_would_be_misread_is_refused():
    with pytest.raises(TypeError, match="Wrap a regressor"):
        mf.cross_evaluate(RIDGE, X, Y, ARM)
    with pytest.raises(TypeError, match="econml's OrthoIV"):
        mf.cross_evaluate(pytest.importorskip("econml.iv.dml").OrthoIV(), X, Y, ARM)
    with pytest.raises(ValueError, match="any amount above 0"):
        mf.cross_evaluate(made("causalml.inference.tree", "UpliftTreeClassifier"), X, Y * 3, LABELS)
    balanced = LogisticRegression(class_weight="balanced")
    model = made("causalml.inference.meta", "BaseTClassifier", learner=balanced)
    with pytest.raises(ValueError, match="class_weight"):
        mf.cross_evaluate(model, X, Y, LABELS)
