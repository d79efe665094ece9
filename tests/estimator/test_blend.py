"""The default model's other parts, on effects that its network alone learns badly."""

import dataclasses
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import milift_fast as mf
from milift_fast._blend.weights import average_effect
from milift_fast._network import Parameters


def campaign(effect_of, n_rows=4_000, noise=1.0, n_treated=1):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n_rows, 4))).add_prefix("x")
    effect = np.asarray(effect_of(X, random), float)
    arm = random.integers(n_treated + 1, size=n_rows)
    return X, X["x3"] + (arm > 0) * effect + random.normal(0, noise, n_rows), arm, effect


def error(uplift, effect):
    return np.sqrt(np.mean((uplift.T - effect) ** 2))


def fitted(X, y, arm, **options):
    return mf.UpliftEstimator(random_state=0, **options).fit(X, y, arm)


def stores(spelt):
    def effect_of(X, random):
        store = np.arange(len(X)) % 150
        X["store"] = spelt(store)
        return random.normal(0, 2, 150)[store]

    return effect_of


EFFECTS = {
    "box": ("trees", lambda X, _: 3 * ((X.x0 > 0) & (X.x1 < 0.5) & (X.x2 > -0.5))),
    "interaction": ("trees", lambda X, _: np.sign(X.x0 * X.x1)),
    "labels": ("lookups", stores(lambda store: [f"store {number}" for number in store])),
    "codes": ("lookups", stores(lambda store: 7 * store + 1_000)),
}


@pytest.fixture(scope="module", params=EFFECTS)
def case(request):
    part, effect_of = EFFECTS[request.param]
    X, y, arm, effect = campaign(effect_of, 6_000)
    return part, fitted(X, y, arm), (X, y, arm), effect


def test_the_part_that_suits_an_effect_takes_it(case):
    part, model, rows, effect = case
    assert model.shares_of_parts_[part] > 0.5
    alone = fitted(*rows, architecture="ensemble", mil_weight=0)
    assert error(model.predict(rows[0]), effect) < 0.7 * error(alone.predict(rows[0]), effect)


def test_every_way_to_predict_agrees(case, tmp_path):
    _, model, (X, _, _), _ = case
    X = X[:50]
    uplift = model.predict(X)
    model.save(tmp_path / "model")
    predictor = mf.load(tmp_path / "model")
    assert [predictor.predict_one(row) for row in X.to_dict("records")] == uplift.tolist()
    np.testing.assert_allclose(np.subtract(*predictor.predict_outcomes(X)), uplift, atol=1e-9)
    for copy in (pickle.loads(pickle.dumps(model)), mf.UpliftEstimator.load(tmp_path / "model")):
        assert copy.network_ is not None
        np.testing.assert_array_equal(copy.predict(X.to_numpy()), uplift)


def test_an_unseen_or_missing_store_gets_no_store_s_effect():
    for spelt, unseen in ((lambda store: store.astype(str) + "x", "new"), (lambda s: 2 * s, 151)):
        X, y, arm, _ = campaign(stores(spelt), 6_000)
        model = fitted(X, y, arm)
        customers = pd.DataFrame({"store": [unseen, None]}).assign(x0=0, x1=0, x2=0, x3=0)
        assert np.abs(model.predict(customers) - model.predict(X).mean()).max() < 0.6


def test_the_importance_of_a_looked_up_column():
    X, y, arm, _ = campaign(EFFECTS["codes"][1], 6_000)
    assert fitted(X, y, arm).permutation_importance(X, y, arm).feature[0] == "store"


def test_a_log_link_is_chosen_for_one_arm_of_a_small_test():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 8))
    arm = random.integers(2, size=600)
    outcomes = np.exp(1 + 0.25 * X.sum(1)), 5 + X[:, 0]
    y = np.choose(arm, outcomes) + random.normal(0, 0.5, 600)
    model = fitted(X, y, arm)
    assert error(model.predict(X), outcomes[1] - outcomes[0]) < 0.3


def test_like_arms_share_their_effect():
    X, y, arm, effect = campaign(lambda X, _: 0.5 + 0.3 * X.x0, 9_000, n_treated=8)
    blend, alone = (
        fitted(X, y, arm, control=0, architecture=name) for name in ("auto", "ensemble")
    )
    assert error(blend.predict(X), effect) < 0.85 * error(alone.predict(X), effect)


def test_with_no_effect_the_list_is_empty():
    X, y, arm, _ = campaign(lambda X, _: 0 * X.x0)
    assert not mf.policy.choose(fitted(X, y, arm).predict(X), value=1, cost=0.1).any()


def test_an_average_effect_is_shrunk_smoothly():
    estimates = np.linspace(0, 6, 601)
    shrunk = np.array([average_effect(estimate, 1.0, 0.5) for estimate in estimates])
    assert 0 < np.diff(shrunk).min() <= np.diff(shrunk).max() < 0.02
    assert shrunk[100] < 0.35
    assert shrunk[400] > 3.98


def test_rows_from_disk_get_the_other_parts_too():
    X, y, arm, effect = campaign(EFFECTS["labels"][1], 6_000)
    model = mf.UpliftEstimator(random_state=0).fit_batches(lambda: [(X, y, arm)])
    assert error(model.predict(X), effect) < 0.5


@pytest.mark.parametrize("learner", [mf.learners.TLearner(Ridge()), mf.learners.TLearner()])
def test_no_learner_drops_labels_past_the_64th(learner):
    store = np.repeat(np.arange(70), np.where(np.arange(70) < 64, 100, 90))
    effect = np.where(store < 64, 0, 3)
    random = np.random.default_rng(0)
    arm = random.integers(2, size=len(store))
    X = pd.DataFrame({"store": [f"store {number}" for number in store]})
    learner.fit(X, arm * effect + random.normal(0, 0.3, len(store)), arm)
    uplift = learner.predict(X)
    assert uplift[store >= 64].mean() - uplift[store < 64].mean() > 1.5


def test_a_task_s_defaults_are_the_estimator_s():
    defaults = inspect.signature(mf.UpliftEstimator).parameters
    assert dataclasses.asdict(Parameters()) == {name: defaults[name].default for name in defaults}


def test_the_saved_model_learns_from_every_row_and_is_still_judged_honestly(tmp_path):
    X, y, arm, effect = campaign(EFFECTS["labels"][1], 3_600)  # 24 rows a store
    test = mf.Experiment(X.assign(y=y, arm=arm), outcome="y", treatment="arm")
    whole = test.fit(detail=False, out=tmp_path / "model")
    part = test.fit(detail=False, refit=False)
    assert error(whole.model.predict(X), effect) < 0.7 * error(part.model.predict(X), effect)
    again = test.evaluate(tmp_path / "model", detail=False)
    assert again.evaluations == whole.report.evaluations == part.report.evaluations
    seen = mf.Experiment(whole.held_out).evaluate(whole.model, detail=False)
    assert seen.verdict == "withheld"
