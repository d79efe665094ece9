import pickle

import numpy as np
import pytest
from sklearn.linear_model import Lasso, Ridge

import milift_fast as mf
from milift_fast.learners import DRLearner, Stack, TLearner
from tests.estimator.tables import untidy
from tests.reference.designs import LinearLearner, confounded
from tests.reference.offers import offer_test

pytestmark = pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")


class Noise:
    """With causalml's order of arguments, and its shape of answer."""

    def fit(self, X, treatment, y):
        assert set(treatment) == {0, 1}

    def predict(self, X):
        return np.sin(1e4 * X[:, :1])


@pytest.mark.parametrize("loss", ["dr", "r"])
def test_the_better_model_gets_the_weight(loss):
    x, y, arm = confounded(np.random.default_rng(0), 3_000, 1)
    stack = Stack([Noise(), DRLearner(Ridge())], loss=loss).fit(x, y, arm, propensity="estimate")
    assert stack.weights_ == pytest.approx({"Noise": 0, "DRLearner": 1, "constant": 1}, abs=0.15)
    assert np.sqrt(np.mean((stack.predict(x) - 1 - x[:, 3]) ** 2)) < 0.2
    assert (stack.tables_[1].low[[0, 2]] > 0).all()
    assert "less the best" in str(stack)


def test_no_effect_is_found_where_there_is_none():
    random, sizes = np.random.default_rng(0), []
    for _ in range(40):
        x, y, arm = random.normal(size=(600, 4)), random.normal(size=600), np.arange(600) % 2
        stack = Stack([LinearLearner(), Noise()], outcome_model=Ridge()).fit(x, y, arm)
        sizes.append(np.abs(stack.predict(x)).mean())
    assert np.mean(np.array(sizes) > 0.01) <= 0.15


def test_the_default_takes_a_raw_table_and_pickles():
    table, y, treatment = untidy()
    stack = Stack(n_folds=2).fit(table, y, treatment, sample_weight=np.arange(len(y)) % 3)
    assert min(stack.weights_.values()) >= 0
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(stack)).predict(table), stack.predict(table)
    )


def test_models_of_two_arms_serve_several():
    econml = pytest.importorskip("econml.metalearners")
    test = offer_test(np.random.default_rng(0), 9_000, 3, 2, 5)
    members = {
        "ours": TLearner(Ridge()),
        "plain": LinearLearner(),
        "econml": econml.TLearner(models=Ridge()),
    }
    stack = Stack(members, control=0, outcome_model=Ridge()).fit(test.X, test.y, test.arm)
    assert np.corrcoef(stack.predict(test.X).T, test.effect.T).diagonal(2).min() > 0.7
    assert stack.tables_[2].loss[0] == pytest.approx(stack.tables_[2].loss[2])


def test_a_regressor_is_no_uplift_model():
    with pytest.raises(TypeError, match=r"learner 'Ridge' .* such as XLearner"):
        Stack([Ridge()]).fit(*confounded(np.random.default_rng(0), 200, 1))


def test_a_constant_member_gets_no_weight():
    data = mf.datasets.simulate_campaign(4_001)
    stack = Stack([TLearner(Lasso(1e6))], n_folds=3).fit(data.X, data.y, data.treatment)
    assert stack.weights_["TLearner"] == 0
    assert stack.predict(data.X).mean() == pytest.approx(data.effect.mean(), abs=0.025)
